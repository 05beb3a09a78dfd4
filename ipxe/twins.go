package ipxe

import (
	"iter"
	"path"
	"regexp"
	"strings"

	"github.com/firesteel/firesteel/api"
)

// Suited is the loader called name, where by that name it may be for firmware. One for the other architecture gives
// way to its twin, and any other, or none, to the default.
func (l *Loaders) Suited(name string, firmware api.Firmware) string {
	meant := firmwareByName(name)
	switch {
	case name == "":
	case meant == "" || meant == firmware || preferred[firmware] == nil:
		return name
	case meant == api.BIOS || firmware == api.BIOS:
	default:
		if twin := twinOf(name, firmware); twin != name {
			return twin
		}
		if firmware == api.UEFIARM64 && !namesX86.MatchString(path.Base(name)) { // its name tells no architecture
			return name
		}
	}
	return l.Default(firmware)
}

var namesX86 = regexp.MustCompile(`(?i)x64|x86|amd64`)

type twins []struct{ x86, arm64 string }

var (
	twinFolders = twins{{"x86_64", "arm64"}, {"x86_64-sb", "arm64-sb"}, {"amd64", "arm64"}}
	twinFiles   = twins{
		{"x64.", "aa64."}, {"X64.", "AA64."}, {"snponly.efi", "snponly-arm64.efi"}, {"ipxe.efi", "ipxe-arm64.efi"},
		{"snponly-shim", "snponly-arm64-shim"}, {"ipxe-shim", "ipxe-arm64-shim"},
	}
)

// twinOf is name for the other architecture, or name itself if it has no twin. iPXE's release has a folder for each
// architecture, with the same names in both.
func twinOf(name string, firmware api.Firmware) string {
	folder, base := path.Split(name)
	twinFolder := "/" + folder
	for from, to := range twinFolders.towards(firmware) {
		twinFolder = strings.Replace(twinFolder, "/"+from+"/", "/"+to+"/", 1)
	}
	for from, to := range twinFiles.towards(firmware) {
		if strings.Contains(base, from) && (twinFolder[1:] == folder || strings.HasSuffix(from, "64.")) {
			return twinFolder[1:] + strings.Replace(base, from, to, 1)
		}
	}
	return twinFolder[1:] + base
}

func (t twins) towards(firmware api.Firmware) iter.Seq2[string, string] {
	return func(yield func(from, to string) bool) {
		for _, twin := range t {
			from, to := twin.x86, twin.arm64
			if firmware == api.UEFI {
				from, to = to, from
			}
			if !yield(from, to) {
				return
			}
		}
	}
}
