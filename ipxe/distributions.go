package ipxe

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const alpineFolder = "usr/share/alpine-ipxe"

// packagedPaths has, for each name that we serve, where Debian, Fedora, Arch and Alpine keep that build.
var packagedPaths = map[string][]string{
	"undionly.kpxe":  {"usr/lib/ipxe/undionly.kpxe", "usr/share/ipxe/undionly.kpxe", alpineFolder + "/undionly.kpxe"},
	"undionly.kkpxe": {"usr/lib/ipxe/undionly.kkpxe", "usr/share/ipxe/undionly.kkpxe"},
	"ipxe.pxe":       {"usr/lib/ipxe/ipxe.pxe", "usr/share/ipxe/ipxe.pxe", alpineFolder + "/ipxe.pxe"},
	"snponly.efi":    {"usr/lib/ipxe/snponly.efi", "usr/share/ipxe/ipxe-snponly-x86_64.efi"},
	"ipxe.efi": {
		"usr/lib/ipxe/ipxe-amd64.efi", "usr/lib/ipxe/ipxe.efi", "usr/share/ipxe/ipxe-x86_64.efi",
		"usr/share/ipxe/x86_64/ipxe.efi", alpineFolder + "/ipxe.efi",
	},
	"snponly-arm64.efi": {"usr/share/ipxe/arm64-efi/snponly.efi", alpineFolder + "/snp.efi"},
	"ipxe-arm64.efi":    {"usr/lib/ipxe/ipxe-arm64.efi", "usr/share/ipxe/arm64-efi/ipxe.efi"},
}

type distribution struct{ x86, arm64 string }

// distributions says how to get each one's loaders, by the ID in its os-release file. Not all have an arm64 build.
var distributions = map[string]distribution{
	"debian": {"run `apt install ipxe`", ""},
	"fedora": {"run `dnf install ipxe-bootimgs-x86`", "run `dnf install ipxe-bootimgs-aarch64`"},
	"arch":   {"run `pacman -S ipxe`", ""},
	"alpine": {"run `apk add alpine-ipxe`", ""},
}

const fetchHint = "run `firesteel loaders fetch`"

// releasedShims are the names under which that command stores iPXE's shim.
var releasedShims = []string{"snponly-shim.efi", "ipxe-shim.efi", "snponly-arm64-shim.efi", "ipxe-arm64-shim.efi"}

// installHint says how to get the loader called name, or is "" for one that only the operator can know.
func (l *Loaders) installHint(name string) string {
	d := l.distribution()
	hint := d.x86
	if strings.Contains(name, "arm64") {
		hint = d.arm64
	}
	switch {
	case LeadsToGRUB(name):
		return "take it from the signed shim or GRUB package of the distribution that the machine boots, and run `firesteel loaders add`"
	case packagedPaths[name] == nil && !slices.Contains(releasedShims, name):
		return ""
	case name == "undionly.kkpxe": // the release has none
		return hint
	case hint == "", packagedPaths[name] == nil:
		return fetchHint
	}
	return hint + ", or " + fetchHint
}

func (l *Loaders) distribution() distribution {
	release, _ := os.ReadFile(filepath.Join(l.root, "etc/os-release"))
	for line := range strings.Lines(string(release)) {
		key, value, _ := strings.Cut(line, "=")
		for id := range strings.FieldsSeq(strings.Trim(value, "\"'\n")) {
			if d, known := distributions[id]; known && (key == "ID" || key == "ID_LIKE") {
				return d
			}
		}
	}
	return distribution{"install your distribution's iPXE package", ""}
}
