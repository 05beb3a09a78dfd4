package loaderset

import (
	"bytes"
	"compress/gzip"
	"debug/pe"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/loadersim"
	. "github.com/firesteel/firesteel/internal/testkit"
	"github.com/firesteel/firesteel/ipxe"
)

type efi = loadersim.EFI

var (
	plain   = efi{}.String()
	arm     = efi{Machine: pe.IMAGE_FILE_MACHINE_ARM64}.String()
	shim    = efi{Signed: true, Shim: "debian"}.String()
	netGRUB = efi{Signed: true, Modules: []string{"efinet", "tftp", "linux"}}.String()
	biosNBP = "\xea\x05\x00\xc0\x07"
)

// site has defaults of its own, so that nothing depends on this host's packages.
func site(t *testing.T, files map[string]string) *ipxe.Loaders {
	folder := t.TempDir()
	WriteTree(t, folder, map[string]string{"b.kpxe": biosNBP, "u.efi": plain, "a.efi": arm})
	WriteTree(t, folder, files)
	return ipxe.NewLoaders(folder, map[api.Firmware]string{api.BIOS: "b.kpxe", api.UEFI: "u.efi", api.UEFIARM64: "a.efi"})
}

func TestLoadersAreListedOnceUnderTheirFirmware(t *testing.T) {
	loaders := site(t, map[string]string{
		"deb/shimx64.efi": shim, "deb/grubx64.efi": netGRUB, "old/shimx64.efi": shim, "old/grubx64.efi": netGRUB,
		"board.efi": arm, "autoexec.ipxe": "#!ipxe\n", ".upload-1": "half", ".git/HEAD": "ref", "risc.efi": efi{Machine: pe.IMAGE_FILE_MACHINE_RISCV64}.String(),
	})
	var got strings.Builder
	for _, l := range List(loaders, []string{"deb/shimx64.efi", "u.efi", "", "uefi=deb/shimx64.efi", "gone.kpxe"}) {
		fmt.Fprintln(&got, l.Firmware, l.Name, l.Use, l.Source, l.Signed, l.Problem != "", "<"+l.Shim)
	}
	Equal(t, "list", got.String(), `bios b.kpxe default folder false false <
bios gone.kpxe named missing false true <
uefi u.efi default folder false false <
uefi deb/shimx64.efi named folder true false <
uefi deb/grubx64.efi named folder true false <deb/shimx64.efi
uefi old/shimx64.efi none folder true false <
uefi old/grubx64.efi none folder true false <old/shimx64.efi
uefi-arm64 a.efi default folder false false <
uefi-arm64 board.efi none folder false false <
 autoexec.ipxe none folder false false <
 risc.efi none folder false false <
`)
}

func TestEachMistakeIsToldOnceWithItsRemedy(t *testing.T) {
	signed, ipxeShim := efi{Signed: true}.String(), efi{Signed: true, Shim: "ipxe"}.String()
	type files = map[string]string
	for want, c := range map[string]struct {
		files files
		named []string
	}{
		"a.efi is built for uefi, so uefi-arm64 cannot":  {files: files{"a.efi": plain}},
		"b.kpxe is built for uefi, so bios cannot":       {files: files{"b.kpxe": plain}},
		"u.efi is built for another architecture":        {files: files{"u.efi": efi{Machine: pe.IMAGE_FILE_MACHINE_I386}.String()}},
		"x-arm64.efi is built for uefi,":                 {files: files{"x-arm64.efi": plain}},
		"u.efi is built for uefi, so uefi-arm64 cannot":  {named: []string{"uefi-arm64=u.efi"}},
		"u.efi is not an EFI program":                    {files: files{"u.efi": biosNBP}},
		"x.efi is a web page":                            {files: files{"x.efi": "<!DOCTYPE html><title>404</title>"}},
		"b.kpxe is text":                                 {files: files{"b.kpxe": "Not Found"}},
		"u.efi is empty":                                 {files: files{"u.efi": ""}},
		"u.efi is an archive":                            {files: files{"u.efi": string(loadersim.Archive(nil))}},
		"u.efi is cut short":                             {files: files{"u.efi": plain[:len(plain)-1]}},
		"x.efi is cut short":                             {files: files{"x.efi": signed[:len(signed)-1]}},
		"goes on to load grubx64.efi, which is missing":  {files: files{"shimx64.efi": shim}},
		"goes on to load snponly.efi, which is missing":  {files: files{"snponly-shim.efi": ipxeShim}}, // the packaged one is not signed
		"grubx64.efi is not signed":                      {files: files{"shimx64.efi": shim, "grubx64.efi": efi{Modules: []string{"tftp"}}.String()}},
		"grubx64.efi is a GRUB for disks":                {files: files{"shimx64.efi": shim, "grubx64.efi": efi{Signed: true, Modules: []string{"efinet", "luks"}}.String()}},
		"x.efi is built for uefi-arm64, so uefi cannot":  {files: files{"x-shim.efi": ipxeShim, "x.efi": arm}},
		"shimx64.efi is a shim that is not signed":       {files: files{"shimx64.efi": efi{Shim: "debian"}.String(), "grubx64.efi": netGRUB}},
		"shimx64.efi is iPXE's shim":                     {files: files{"shimx64.efi": ipxeShim, "grubx64.efi": netGRUB}},
		"x-shim.efi is a distribution's shim":            {files: files{"x-shim.efi": shim, "x.efi": signed}},
		"x.efi is missing: put the file in":              {named: []string{"x.efi"}},
		"ipxe-shim.efi is missing: run `firesteel loade": {files: files{"ipxe.efi": signed}, named: []string{"ipxe-shim.efi"}},
	} {
		list := slices.DeleteFunc(List(site(t, c.files), c.named), func(l api.Loader) bool { return l.Problem == "" })
		if len(list) != 1 || !strings.Contains(list[0].Problem, want) {
			t.Errorf("want only %q, got %+v", want, list)
		}
	}
}

func TestAShimsHelpersAreNotTakenForShims(t *testing.T) {
	for _, name := range []string{"debian/mmx64.efi", "fbx64.efi", "MokManager.efi"} {
		Equal(t, name, Problem(site(t, nil), File{name, []byte(shim)}), "")
	}
}

func TestALinkOutOfTheFolderIsToldAndNotRead(t *testing.T) {
	loaders, outside := site(t, nil), filepath.Join(t.TempDir(), "x.efi")
	WriteFile(t, outside, plain)
	Must(t, os.Symlink(outside, filepath.Join(loaders.Folder(), "x.efi")))
	link := List(loaders, nil)[2]
	Contains(t, link.Problem, "x.efi cannot be read: it leads outside the folder")
	Equal(t, "bytes", link.Bytes, 0)
}

func FuzzReadProgram(f *testing.F) {
	f.Add(shim)
	f.Add(netGRUB)
	unzipped, err := gzip.NewReader(bytes.NewReader(loadersim.Archive(map[string]string{"ipxeboot/a": "a", "ipxeboot/x86_64/undionly.kpxe": loadersim.Link + "../a"})))
	Must(f, err)
	tar, err := io.ReadAll(unzipped)
	Must(f, err)
	f.Add(string(tar))
	f.Fuzz(func(t *testing.T, content string) {
		// The same bytes as a release. They are zipped here, or few would get past the checksum.
		var release bytes.Buffer
		zipper, _ := gzip.NewWriterLevel(&release, gzip.NoCompression)
		_, _ = io.WriteString(zipper, content) // Close tells
		Must(t, zipper.Close())
		if entries, err := readArchive(release.Bytes()); err == nil {
			for name, target := range entries.links {
				Equal(t, "the link stays inside", fs.ValidPath(name) && fs.ValidPath(target), true)
				_, _ = entries.content(name)
			}
		}
		p, err := readProgram(io.NewSectionReader(strings.NewReader(content), 0, int64(len(content))))
		if p.signed && (err != nil || !strings.HasPrefix(content, "MZ")) {
			t.Errorf("what is no program is called signed: %v", err)
		}
	})
}
