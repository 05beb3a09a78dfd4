//go:build linux

package lab

import (
	"cmp"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"time"
)

const (
	ovmfCode  = "/usr/share/OVMF/OVMF_CODE_4M"
	ovmfVars  = "/usr/share/OVMF/OVMF_VARS_4M"
	aavmfCode = "/usr/share/AAVMF/AAVMF_CODE"
	aavmfVars = "/usr/share/AAVMF/AAVMF_VARS"

	firstPortSlot = 8 // on the PCI bus; fixed, since a UEFI boot option names it
)

// BootLimit is how long a guest may take on a slow, busy machine.
const BootLimit = 5 * time.Minute

// Guest is a virtual PC that boots from its ports, in order, and then from its disks.
type Guest struct {
	// With UEFI, OVMF's own PXE loads iPXE by TFTP. Without, SeaBIOS starts the card's ROM, which is iPXE.
	UEFI bool
	// These are for UEFI. Secure Boot trusts Microsoft's keys, as a server does from the factory. ARM64 needs it,
	// since only that firmware comes with a store of variables.
	SecureBoot, HTTPBoot, ARM64 bool

	Ports []Port
	Disks []Disk
	MiB   int      // of memory; the default is 768
	Args  []string // more for QEMU
}

// Port is a guest's network card.
type Port struct {
	MAC      string
	Isolated bool // it has a link, and nothing on it
}

// PowerOn starts guest. The process's output is its serial console. Emulation needs no KVM.
func (l *Lab) PowerOn(guest Guest) (*Process, error) {
	b, err := l.newBoard(guest)
	if err != nil {
		return nil, err
	}
	command, err := b.command(false)
	if err != nil {
		return nil, err
	}
	return l.Site.Start(command)
}

// board is what a guest keeps while it is off: its cables and its firmware's variables.
type board struct {
	Guest
	taps      []string
	variables variableStore
}

func (l *Lab) newBoard(guest Guest) (*board, error) {
	b := &board{Guest: guest}
	for _, port := range guest.Ports {
		tap := l.newPort()
		setUp := []string{"tuntap add " + tap + " mode tap", "link set " + tap + " up"}
		if !port.Isolated {
			setUp = append(setUp, "link set "+tap+" master br0")
		}
		if err := l.Site.IP(setUp...); err != nil {
			return nil, err
		}
		b.taps = append(b.taps, tap)
	}
	if !guest.UEFI {
		return b, nil
	}
	b.variables = variableStore(filepath.Join(l.Dir, l.newPort()+".fd"))
	return b, b.variables.create(guest)
}

// flash is the path of the guest's kind of a firmware file.
func (g Guest) flash(name string) string {
	if g.SecureBoot {
		return name + ".ms.fd"
	}
	return name + ".fd"
}

// machine is the program that emulates the guest, its arguments for the board, and the firmware for UEFI.
func (g Guest) machine() (program string, args []string, code string) {
	switch {
	case g.ARM64:
		return "qemu-system-aarch64", []string{"-machine", "virt", "-cpu", "cortex-a57"}, g.flash(aavmfCode)
	case g.SecureBoot:
		return "qemu-system-x86_64", []string{"-machine", "q35,smm=on", "-global", "driver=cfi.pflash01,property=secure,value=on"}, g.flash(ovmfCode)
	}
	return "qemu-system-x86_64", []string{"-machine", "q35"}, g.flash(ovmfCode)
}

// command is QEMU for one boot. It ends where the guest would restart.
func (b *board) command(diskFirst bool) (*exec.Cmd, error) {
	program, args, code := b.machine()
	args = append(args, "-accel", "tcg", "-m", fmt.Sprint(cmp.Or(b.MiB, 768)), "-nographic", "-monitor", "none", "-serial", "stdio", "-no-reboot",
		"-device", "virtio-rng-pci")
	portOptions, diskOptions := b.biosOrder(diskFirst)
	if b.UEFI {
		// With any bootindex, OVMF would replace the order in its variables.
		portOptions, diskOptions = slices.Repeat([]string{",romfile="}, len(b.Ports)), make([]string, len(b.Disks))
		args = append(args, "-drive", "if=pflash,format=raw,readonly=on,file="+code, "-drive", "if=pflash,format=raw,cache=unsafe,file="+string(b.variables))
		if diskFirst {
			if err := b.variables.bootDiskNext(); err != nil {
				return nil, err
			}
		}
	}
	for i, port := range b.Ports {
		args = append(args, "-netdev", fmt.Sprintf("tap,id=%s,ifname=%[1]s,script=no,downscript=no", b.taps[i]),
			"-device", fmt.Sprintf("virtio-net-pci,netdev=%s,mac=%s,addr=%x%s", b.taps[i], port.MAC, firstPortSlot+i, portOptions[i]))
	}
	if len(b.Ports) == 0 {
		args = append(args, "-nic", "none") // QEMU would add one of its own
	}
	for i, disk := range b.Disks {
		args = append(args, "-drive", fmt.Sprintf("if=none,id=disk%d,format=raw,cache=unsafe,file=%s", i, disk.Path),
			"-device", fmt.Sprintf("virtio-blk-pci,drive=disk%d,serial=%s%s", i, disk.Serial, diskOptions[i]))
	}
	return exec.Command(program, append(args, b.Args...)...), nil
}

// biosOrder is the option that gives each port and each disk its place in SeaBIOS's boot order.
func (b *board) biosOrder(diskFirst bool) (ports, disks []string) {
	firstPort, firstDisk := 1, 1+len(b.Ports)
	if diskFirst {
		firstPort, firstDisk = 1+len(b.Disks), 1
	}
	ports, disks = make([]string, len(b.Ports)), make([]string, len(b.Disks))
	for i := range ports {
		ports[i] = fmt.Sprint(",bootindex=", firstPort+i)
	}
	for i, disk := range b.Disks {
		if disk.hasBootSector() { // SeaBIOS tries only one disk, where a server goes on to the next
			disks[i] = fmt.Sprint(",bootindex=", firstDisk+i)
		}
	}
	return ports, disks
}

var terminalCodes = regexp.MustCompile("\x1b(\\[[0-9;=?]*[A-Za-z]|c)|\r")

// Readable takes the terminal codes out of a console's output.
func Readable(console string) string { return terminalCodes.ReplaceAllString(console, "") }
