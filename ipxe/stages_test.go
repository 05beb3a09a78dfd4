package ipxe

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/firesteel/firesteel/api"
	. "github.com/firesteel/firesteel/internal/testkit"
)

func TestWhatAShimLoadsNext(t *testing.T) {
	for name, want := range map[string]string{
		"shimx64.efi": "grubx64.efi true", "ubuntu/shimx64.efi.signed": "ubuntu/grubx64.efi true", "shim.efi": "grubx64.efi true",
		"shimaa64.efi": "grubaa64.efi true", "d/bootnetaa64.efi": "d/grubaa64.efi true", "arm64/shim.efi": "arm64/grubaa64.efi true",
		"sb/snponly-shim.efi": "sb/snponly.efi false", "ipxe-shimaa64.efi": "ipxe.efi false", "grubx64.efi": " true", "shimmer.efi": " false", "shim/ipxe.efi": " false", "": " false",
	} {
		Equal(t, name, fmt.Sprint(SecondStage(name), " ", LeadsToGRUB(name)), want)
	}
}

func TestTheSitesDefaultLoaders(t *testing.T) {
	chosen, err := ParseDefaults([]string{"d/shimx64.efi", " d/shimaa64.efi", "bios = own.bin", "uefi=d/shimx64.efi"})
	Must(t, err)
	Equal(t, "the choice", fmt.Sprint(chosen), "map[bios:own.bin uefi:d/shimx64.efi uefi-arm64:d/shimaa64.efi]")
	Equal(t, "the default", NewLoaders(t.TempDir(), chosen).Default(api.UEFI), "d/shimx64.efi")
	for given, want := range map[string]string{
		"own.bin": "say which firmware", "a.ipxe": "say which firmware", "efi=a.efi": "say which firmware", "/srv/a.efi": "a relative path", "../a.efi": "a relative path",
		"uefi=": "a relative path", "a.efi,b.efi": "a.efi and b.efi are both for uefi",
	} {
		_, err := ParseDefaults(strings.Split(given, ","))
		Fails(t, err, want)
	}
}

func TestAProfilesLoaderSuitsEachFirmware(t *testing.T) {
	loaders := &Loaders{folder: t.TempDir(), root: t.TempDir()}
	for name, want := range map[string]string{
		"":                        "undionly.kpxe snponly.efi snponly-arm64.efi",
		"d/shimx64.efi":           "undionly.kpxe d/shimx64.efi d/shimaa64.efi",
		"d/shimaa64.efi":          "undionly.kpxe d/shimx64.efi d/shimaa64.efi",
		"ipxe.efi":                "undionly.kpxe ipxe.efi ipxe-arm64.efi",
		"snponly-arm64-shim.efi":  "undionly.kpxe snponly-shim.efi snponly-arm64-shim.efi",
		"ipxe.pxe":                "ipxe.pxe snponly.efi snponly-arm64.efi",
		"own.efi":                 "undionly.kpxe own.efi own.efi",
		"own-aarch64.efi":         "undionly.kpxe snponly.efi own-aarch64.efi",
		"linux64/shimx64.efi":     "undionly.kpxe linux64/shimx64.efi linux64/shimaa64.efi",
		"BOOTX64.EFI":             "undionly.kpxe BOOTX64.EFI BOOTAA64.EFI",
		"ipxe-x86_64.efi":         "undionly.kpxe ipxe-x86_64.efi snponly-arm64.efi",
		"x86_64-sb/ipxe-shim.efi": "undionly.kpxe x86_64-sb/ipxe-shim.efi arm64-sb/ipxe-shim.efi",
		"amd64/shimx64.efi":       "undionly.kpxe amd64/shimx64.efi arm64/shimaa64.efi",
		"own.bin":                 "own.bin own.bin own.bin",
	} {
		Equal(t, name, loaders.Suited(name, api.BIOS)+" "+loaders.Suited(name, api.UEFI)+" "+loaders.Suited(name, api.UEFIARM64), want)
	}
	Equal(t, "for firmware without a default", loaders.Suited("ia32.efi", "arch-6"), "ia32.efi")
}

func TestAShimNeedsItsOwnSecondStage(t *testing.T) {
	loaders := &Loaders{folder: t.TempDir(), root: t.TempDir()}
	WriteFile(t, filepath.Join(loaders.root, "usr/lib/ipxe/snponly.efi"), "unsigned")
	WriteFile(t, filepath.Join(loaders.folder, "snponly-shim.efi"), "shim")
	WriteFile(t, filepath.Join(loaders.folder, "shimx64.efi"), "shim")
	Fails(t, loaders.Check("snponly-shim.efi"), "snponly.efi, which is missing", "iPXE's signed build")
	Fails(t, loaders.Check("shimx64.efi"), "grubx64.efi, which is missing", "network build")
	WriteFile(t, filepath.Join(loaders.folder, "debian/shimx64.efi"), "shim")
	Fails(t, loaders.Check("debain/shimx64.efi"), `did you mean "debian/shimx64.efi"?`)
	WriteFile(t, filepath.Join(loaders.folder, "grubx64.efi"), "grub")
	Must(t, loaders.Check("shimx64.efi"))
}
