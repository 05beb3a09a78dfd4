package hardware

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/firesteel/firesteel/api"
)

// notADisk matches optical and floppy drives, disks on the network, and an eMMC's special areas.
var notADisk = regexp.MustCompile(`^((sr|fd|nbd|rbd)\d+|mmcblk\d+(boot\d+|rpmb|gp\d+))$`)

// Disks lists the drives.
func (r Root) Disks() []api.Disk {
	var disks []api.Disk
	for _, folder := range r.glob("sys/block/*") {
		name, device := filepath.Base(folder), filepath.Join(folder, "device")
		size := readNumber(folder, "size") * 512
		// Loop, RAM, RAID and mapped devices have no hardware behind them. One path to an NVMe namespace is hidden.
		if size == 0 || !exists(device) || notADisk.MatchString(name) || read(folder, "hidden") == "1" {
			continue
		}
		ataModel, ataSerial := ataIdentity(readFile(filepath.Join(device, "vpd_pg89")))
		disk := api.Disk{
			Path: "/dev/" + strings.ReplaceAll(name, "!", "/"), SizeBytes: size,
			Model:      cmp.Or(ataModel, read(device, "model"), read(device, "name")),
			Serial:     cmp.Or(ataSerial, unitSerial(readFile(filepath.Join(device, "vpd_pg80"))), read(folder, "serial"), read(device, "serial")),
			WWN:        cmp.Or(read(folder, "wwid"), scsiWWN(read(device, "wwid"))),
			Rotational: read(folder, "queue/rotational") == "1",
			Removable:  read(folder, "removable") == "1" || read(device, "type") == "SD",
		}
		if usb := r.usbDevice(folder); usb != "" {
			disk.Removable, disk.Serial = true, cmp.Or(disk.Serial, read(usb, "serial"))
		}
		disks = append(disks, disk)
	}
	return disks
}

// ataIdentity reads the drive's own IDENTIFY data from SCSI's page 0x89. SCSI's model has only 16 of its 40 characters.
func ataIdentity(page []byte) (model, serial string) {
	const identifyAt = 60
	if len(page) < identifyAt+512 || page[1] != 0x89 {
		return "", ""
	}
	text := func(firstWord, words int) string {
		data := slices.Clone(page[identifyAt+2*firstWord:][:2*words])
		for word := range slices.Chunk(data, 2) {
			slices.Reverse(word)
		}
		return clean(string(data))
	}
	return text(27, 20), text(10, 10)
}

// unitSerial reads SCSI's page 0x80.
func unitSerial(page []byte) string {
	if len(page) < 4 || page[1] != 0x80 {
		return ""
	}
	return clean(string(page[4:min(len(page), 4+int(page[2])<<8+int(page[3]))]))
}

// scsiWWN spells the kernel's identifier as lsblk does. For a drive that has no WWN, the kernel gives some other text.
func scsiWWN(id string) string {
	if digits, ok := strings.CutPrefix(id, "naa."); ok {
		return "0x" + digits
	} else if strings.HasPrefix(id, "eui.") {
		return id
	}
	return ""
}

// The PCI classes of RAID, SATA, SAS and NVMe controllers.
var storageClass = regexp.MustCompile(`^0x010[4678]`)

// Unready names all that may hide a disk: what is Starting, what has died, and a controller without a driver.
func (r Root) Unready() []string {
	names := r.Starting()
	for _, folder := range r.glob("sys/class/nvme/*") {
		if state := read(folder, "state"); state == "dead" || strings.HasPrefix(state, "deleting") {
			names = append(names, filepath.Base(folder))
		}
	}
	// The kernel lists a drive that never spun up with no size.
	for _, folder := range r.glob("sys/block/sd*") {
		if readNumber(folder, "size") == 0 && read(folder, "removable") != "1" && r.usbDevice(folder) == "" {
			names = append(names, "/dev/"+filepath.Base(folder))
		}
	}
	for _, folder := range r.glob("sys/bus/pci/devices/*") {
		if storageClass.MatchString(read(folder, "class")) && !exists(filepath.Join(folder, "driver")) {
			names = append(names, "the controller "+filepath.Base(folder)+" (no driver has taken it)")
		}
	}
	return names
}

// Starting names the controllers and drives that the kernel knows of, and whose disks are still to come.
func (r Root) Starting() []string {
	var names []string
	for _, folder := range r.glob("sys/class/nvme/*") {
		if slices.Contains([]string{"new", "resetting", "connecting"}, read(folder, "state")) {
			names = append(names, filepath.Base(folder))
		}
	}
	// The driver is bound before it waits for a drive to spin up. A member of a RAID volume is never bound.
	for _, folder := range r.glob("sys/bus/scsi/drivers/sd/*:*") {
		if !exists(filepath.Join(folder, "block")) && !r.onUSB(folder) {
			names = append(names, "SCSI device "+filepath.Base(folder))
		}
	}
	return names
}
