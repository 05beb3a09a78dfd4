package loaderset

import (
	"bytes"
	"debug/elf"
	"debug/pe"
	"encoding/binary"
	"errors"
	"io"

	"github.com/firesteel/firesteel/api"
)

// program is what the headers of an EFI program tell.
type program struct {
	firmware api.Firmware // "" for an architecture that has no name here
	signed   bool
	shim     bool
	ipxeShim bool // it trusts only iPXE's key, and finds its second stage by its own name
	diskGRUB bool
}

var (
	errNotEFI   = errors.New("is not an EFI program")
	errCutShort = errors.New("is cut short")
)

var firmwareOfMachine = map[uint16]api.Firmware{pe.IMAGE_FILE_MACHINE_AMD64: api.UEFI, pe.IMAGE_FILE_MACHINE_ARM64: api.UEFIARM64}

// readProgram does not use pe.NewFile, which refuses files that firmware runs: those of architectures that it
// does not know, and those whose symbols were cut off.
func readProgram(file *io.SectionReader) (program, error) {
	var dos struct {
		Magic [2]byte
		_     [58]byte
		Next  uint32
	}
	var coff struct {
		Magic [4]byte
		pe.FileHeader
	}
	if !read(file, 0, &dos) || string(dos.Magic[:]) != "MZ" || !read(file, int64(dos.Next), &coff) || string(coff.Magic[:]) != "PE\x00\x00" {
		return program{}, errNotEFI
	}
	optional := int64(dos.Next) + int64(binary.Size(coff))
	subsystem, signature := readOptional(file, optional)
	sections := make([]pe.SectionHeader32, coff.NumberOfSections)
	p := program{firmware: firmwareOfMachine[coff.Machine], signed: signature.Size > 0}
	switch {
	case !read(file, optional+int64(coff.SizeOfOptionalHeader), sections), int64(signature.VirtualAddress)+int64(signature.Size) > file.Size():
		return program{firmware: p.firmware}, errCutShort
	case subsystem != pe.IMAGE_SUBSYSTEM_EFI_APPLICATION:
		return program{}, errNotEFI
	}
	for _, header := range sections {
		if header.SizeOfRawData > 0 && int64(header.PointerToRawData)+int64(header.SizeOfRawData) > file.Size() {
			return program{firmware: p.firmware}, errCutShort
		}
		section := io.NewSectionReader(file, int64(header.PointerToRawData), int64(header.SizeOfRawData))
		switch string(bytes.TrimRight(header.Name[:], "\x00")) {
		case ".sbat": // a line for each part of the program, for revocation
			lines, _ := io.ReadAll(io.LimitReader(section, 4096))
			p.shim, p.ipxeShim = bytes.Contains(lines, []byte("\nshim,")), bytes.Contains(lines, []byte("\nshim.ipxe,"))
		case "mods":
			modules := grubModules(section)
			p.diskGRUB = len(modules) > 0 && !modules["tftp"]
		}
	}
	return p, nil
}

// readOptional returns the signature's place in the file, which is not a virtual address.
func readOptional(file *io.SectionReader, at int64) (subsystem uint16, signature pe.DataDirectory) {
	const entry, wideMagic = pe.IMAGE_DIRECTORY_ENTRY_SECURITY, 0x20b
	var wide pe.OptionalHeader64
	var narrow pe.OptionalHeader32
	var entries uint32
	if read(file, at, &wide) && wide.Magic == wideMagic {
		subsystem, entries, signature = wide.Subsystem, wide.NumberOfRvaAndSizes, wide.DataDirectory[entry]
	} else if read(file, at, &narrow) {
		subsystem, entries, signature = narrow.Subsystem, narrow.NumberOfRvaAndSizes, narrow.DataDirectory[entry]
	}
	if entries <= entry {
		return subsystem, pe.DataDirectory{}
	}
	return subsystem, signature
}

// grubModules names the modules that are built into a 64-bit GRUB. Under Secure Boot it can load no others.
func grubModules(section *io.SectionReader) map[string]bool {
	const elfModule, maxModules = 0, 1000
	var table struct {
		Magic      [4]byte
		_          uint32
		First, End int64
	}
	if !read(section, 0, &table) || string(table.Magic[:]) != "mimg" {
		return nil
	}
	names := map[string]bool{}
	var header struct{ Type, Size uint32 }
	for i, at := 0, table.First; i < maxModules && at < table.End && read(section, at, &header) && header.Size >= 8; i, at = i+1, at+int64(header.Size) {
		if header.Type != elfModule {
			continue
		}
		module, err := elf.NewFile(io.NewSectionReader(section, at+8, int64(header.Size)-8))
		if err != nil || module.Section(".modname") == nil {
			return nil
		}
		name, _ := io.ReadAll(io.LimitReader(module.Section(".modname").Open(), 64))
		names[string(bytes.TrimRight(name, "\x00"))] = true
	}
	return names
}

func read(file *io.SectionReader, at int64, into any) bool {
	return at >= 0 && binary.Read(io.NewSectionReader(file, at, file.Size()), binary.LittleEndian, into) == nil
}
