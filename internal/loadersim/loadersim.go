// Package loadersim makes, for tests, files with the headers of real loaders and none of their code.
package loadersim

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"debug/elf"
	"debug/pe"
	"encoding/binary"
	"maps"
	"slices"
	"strings"
)

// EFI describes a program.
type EFI struct {
	Machine uint16 // x86-64 if 0
	Signed  bool
	Shim    string   // the maker of a shim
	Modules []string // of a GRUB
	Code    string   // tells one program from another
}

// String returns the program's file.
func (e EFI) String() string {
	sections := map[string][]byte{".text": []byte("code " + e.Code)}
	if e.Shim != "" {
		sections[".sbat"] = []byte("sbat,1,SBAT Version\nshim,4,UEFI shim\nshim." + e.Shim + ",1\n")
	}
	if e.Modules != nil {
		sections["mods"] = grubModules(e.Modules)
	}
	optional := pe.OptionalHeader64{Magic: 0x20b, Subsystem: pe.IMAGE_SUBSYSTEM_EFI_APPLICATION, NumberOfRvaAndSizes: 16}
	coff := pe.FileHeader{Machine: e.Machine, NumberOfSections: uint16(len(sections)), SizeOfOptionalHeader: uint16(binary.Size(optional))}
	if e.Machine == 0 {
		coff.Machine = pe.IMAGE_FILE_MACHINE_AMD64
	}
	const headers = 1024
	var table []pe.SectionHeader32
	var rest []byte
	for _, name := range slices.Sorted(maps.Keys(sections)) {
		header := pe.SectionHeader32{PointerToRawData: uint32(headers + len(rest)), SizeOfRawData: uint32(len(sections[name]))}
		copy(header.Name[:], name)
		table, rest = append(table, header), append(rest, sections[name]...)
	}
	if e.Signed {
		optional.DataDirectory[pe.IMAGE_DIRECTORY_ENTRY_SECURITY] = pe.DataDirectory{VirtualAddress: uint32(headers + len(rest)), Size: 9}
		rest = append(rest, "signature"...)
	}
	start := pack([]byte("MZ"), [58]byte{}, uint32(64), []byte("PE\x00\x00"), coff, optional, table)
	return string(pack(start, make([]byte, headers-len(start)), rest))
}

func grubModules(names []string) []byte {
	var modules []byte
	for _, name := range names {
		const headers, sectionNames = 64 + 3*64, "\x00.modname\x00"
		object := pack(
			elf.Header64{Ident: [16]byte{0x7f, 'E', 'L', 'F', 2, 1, 1}, Version: 1, Shoff: 64, Shentsize: 64, Shnum: 3, Shstrndx: 1},
			[]elf.Section64{
				{},
				{Type: uint32(elf.SHT_STRTAB), Off: headers, Size: uint64(len(sectionNames))},
				{Name: 1, Type: uint32(elf.SHT_PROGBITS), Off: uint64(headers + len(sectionNames)), Size: uint64(len(name) + 1)},
			}, []byte(sectionNames+name+"\x00"))
		modules = pack(modules, uint32(0), uint32(8+len(object)), object)
	}
	modules = pack(modules, uint32(3), uint32(16), []byte("/grub\x00\x00\x00")) // its prefix
	return pack([]byte("mimg"), uint32(0), int64(24), int64(24+len(modules)), modules)
}

func pack(parts ...any) (data []byte) {
	for _, part := range parts {
		data, _ = binary.Append(data, binary.LittleEndian, part) // all have a fixed size
	}
	return data
}

// Link goes before a path to make an entry of Archive a symbolic link.
const Link = "-> "

// Release returns entries that are laid out as by the iPXE project's util/gensrvimg. Each program's Code is its path.
func Release() map[string]string {
	entries := map[string]string{"ipxeboot/sb": Link + "x86_64-sb"}
	for _, name := range []string{"undionly.kpxe", "ipxe.pxe"} {
		entries["ipxeboot/"+name] = Link + "x86_64/" + name
		entries["ipxeboot/x86_64/"+name] = "\xea\x08\x00\xc0\x07 x86_64/" + name
	}
	for folder, shim := range map[string]string{"x86_64": "shimx64.efi", "arm64": "shimaa64.efi"} {
		machine := map[string]uint16{"arm64": pe.IMAGE_FILE_MACHINE_ARM64}[folder]
		entries["ipxeboot/"+folder+"-sb/"+shim] = EFI{Machine: machine, Signed: true, Shim: "ipxe", Code: folder + "-sb/" + shim}.String()
		for _, program := range []string{"ipxe", "snponly"} {
			plain, signed := folder+"/"+program+".efi", folder+"-sb/"+program+".efi"
			entries["ipxeboot/"+program+".efi"] = Link + "x86_64/" + program + ".efi"
			entries["ipxeboot/"+plain] = EFI{Machine: machine, Code: plain}.String()
			entries["ipxeboot/"+signed] = EFI{Machine: machine, Signed: true, Code: signed}.String()
			entries["ipxeboot/"+folder+"-sb/"+program+"-shim.efi"] = Link + shim
		}
	}
	return entries
}

// Archive returns entries as a .tar.gz.
func Archive(entries map[string]string) []byte {
	var archive bytes.Buffer // which cannot fail
	zipped := gzip.NewWriter(&archive)
	writer := tar.NewWriter(zipped)
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		if target, isLink := strings.CutPrefix(entries[name], Link); isLink {
			_ = writer.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target})
		} else {
			_ = writer.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(entries[name]))})
			_, _ = writer.Write([]byte(entries[name]))
		}
	}
	writer.Close()
	zipped.Close()
	return archive.Bytes()
}
