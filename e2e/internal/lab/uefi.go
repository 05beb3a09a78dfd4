//go:build linux

package lab

import (
	"encoding/binary"
	"fmt"
	"net"
	"os"
	"slices"
	"unicode/utf16"
)

// variableStore is the path of a guest's UEFI variables, in OVMF's flash format.
type variableStore string

const (
	diskOption = 0 // Boot0000; the ports follow it

	globalVariableGUID = "\x61\xdf\xe4\x8b\xca\x93\xd2\x11\xaa\x0d\x00\xe0\x98\x03\x2b\x8c"
	recordStart        = 0x55aa
)

var littleEndian = binary.LittleEndian

// create writes a store whose boot order is PXE, or HTTP boot, over IPv4 on each port, and then the disks. OVMF adds its
// own options after these. Left to itself it puts HTTP boot before the disks, and waits minutes for it.
func (s variableStore) create(guest Guest) error {
	template := ovmfVars
	if guest.ARM64 {
		template = aavmfVars
	}
	if err := CopyFile(guest.flash(template), string(s), 0o600); err != nil {
		return err
	}
	var order []byte
	for i, port := range guest.Ports {
		mac, err := net.ParseMAC(port.MAC)
		if err != nil {
			return err
		}
		number := uint16(diskOption + 1 + i)
		path := pxePath(byte(firstPortSlot+i), mac)
		if guest.HTTPBoot {
			path = append(path, pathNode(3, 24, nil)...) // Uri(), by DHCP
		}
		if err := s.addBootOption(number, "Network", path); err != nil {
			return err
		}
		order = littleEndian.AppendUint16(order, number)
	}
	// The firmware looks for a bare file path on every disk.
	if err := s.addBootOption(diskOption, "Disk", pathNode(4, 4, ucs2(`\EFI\BOOT\BOOTX64.EFI`))); err != nil {
		return err
	}
	return s.add("BootOrder", littleEndian.AppendUint16(order, diskOption))
}

// bootDiskNext puts the disks first for one boot: the firmware deletes BootNext as it reads it.
func (s variableStore) bootDiskNext() error {
	return s.add("BootNext", littleEndian.AppendUint16(nil, diskOption))
}

func pxePath(slot byte, mac net.HardwareAddr) []byte {
	var ethernet [33]byte
	copy(ethernet[:], mac)
	ethernet[32] = 1
	return slices.Concat(
		pathNode(2, 1, []byte{0xd0, 0x41, 0x03, 0x0a, 0, 0, 0, 0}), // PciRoot(0)
		pathNode(1, 1, []byte{0, slot}),                            // Pci(slot,0)
		pathNode(3, 11, ethernet[:]),                               // MAC(mac,1)
		pathNode(3, 12, make([]byte, 23)),                          // IPv4, by DHCP
	)
}

func pathNode(kind, subtype byte, data []byte) []byte {
	return append(littleEndian.AppendUint16([]byte{kind, subtype}, uint16(4+len(data))), data...)
}

func ucs2(text string) (encoded []byte) {
	for _, char := range utf16.Encode([]rune(text + "\x00")) {
		encoded = littleEndian.AppendUint16(encoded, char)
	}
	return encoded
}

func (s variableStore) addBootOption(number uint16, title string, path []byte) error {
	const active = 1
	path = append(path, pathNode(0x7f, 0xff, nil)...) // the end
	header := littleEndian.AppendUint16(littleEndian.AppendUint32(nil, active), uint16(len(path)))
	return s.add(fmt.Sprintf("Boot%04X", number), slices.Concat(header, ucs2(title), path))
}

// recordHeader is EDK II's AUTHENTICATED_VARIABLE_HEADER. The name and the data follow it.
type recordHeader struct {
	Start              uint16
	State, _           byte
	Attributes         uint32
	_                  [28]byte // for signed variables
	NameSize, DataSize uint32
	Vendor             [16]byte
}

// add appends a global variable to the store's log of records, and deletes any earlier value.
func (s variableStore) add(name string, data []byte) error {
	const (
		firstRecord            = 100 // after the headers of the volume and of the store
		added, deleted         = 0x3f, 0x3c
		persistentAndAtRuntime = 7
	)
	flash, err := os.ReadFile(string(s))
	if err != nil {
		return err
	}
	at, key := firstRecord, ucs2(name)
	for {
		var old recordHeader
		size, err := binary.Decode(flash[min(at, len(flash)):], littleEndian, &old)
		if err != nil {
			return fmt.Errorf("%s has no room for %s: %w", s, name, err)
		}
		if old.Start != recordStart {
			break
		}
		if string(old.Vendor[:]) == globalVariableGUID && slices.Equal(flash[at+size:][:len(key)], key) {
			flash[at+2] = deleted
		}
		at = (at + size + int(old.NameSize) + int(old.DataSize) + 3) &^ 3
	}
	size, err := binary.Encode(flash[at:], littleEndian, recordHeader{
		Start: recordStart, State: added, Attributes: persistentAndAtRuntime,
		NameSize: uint32(len(key)), DataSize: uint32(len(data)), Vendor: [16]byte([]byte(globalVariableGUID)),
	})
	if err != nil {
		return err
	}
	copy(flash[at+size:], append(key, data...))
	return os.WriteFile(string(s), flash, 0o600)
}
