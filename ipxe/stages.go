package ipxe

import (
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/firesteel/firesteel/api"
)

var (
	distributionShim = regexp.MustCompile(`(?i)^(shim|bootnet)(x64|aa64)?\b`) // the second is its name in Debian's installer
	ipxeShim         = regexp.MustCompile(`^(.+)-shim(x64|aa64)?\.efi$`)      // it goes by its own name
)

// SecondStage names the file that the loader called name goes on to load from beside itself, if that loader is
// a shim by its name. For any other it is "".
func SecondStage(name string) string {
	folder, base := path.Split(name)
	switch own := ipxeShim.FindStringSubmatch(base); {
	case own != nil:
		return folder + own[1] + ".efi"
	case !distributionShim.MatchString(base):
		return ""
	case firmwareByName(name) == api.UEFIARM64:
		return folder + "grubaa64.efi"
	}
	return folder + "grubx64.efi"
}

// LeadsToGRUB reports whether the loader called name is, by its name, GRUB or a shim that starts GRUB.
func LeadsToGRUB(name string) bool {
	if second := SecondStage(name); second != "" {
		name = second
	}
	return strings.HasPrefix(strings.ToLower(path.Base(name)), "grub")
}

// firmwareByName is "" where the name does not tell.
func firmwareByName(name string) api.Firmware {
	name = strings.ToLower(strings.TrimSuffix(name, ".signed"))
	switch extension := path.Ext(name); {
	case extension == ".0", strings.HasSuffix(extension, "pxe") && extension != ".ipxe":
		return api.BIOS
	case extension != ".efi":
		return ""
	case strings.Contains(name, "aa64"), strings.Contains(name, "arm64"), strings.Contains(name, "aarch64"):
		return api.UEFIARM64
	}
	return api.UEFI
}

// ParseDefaults reads a site's choice of loaders, each written [FIRMWARE=]PATH.
func ParseDefaults(given []string) (map[api.Firmware]string, error) {
	chosen := map[api.Firmware]string{}
	for _, text := range given {
		kind, name, explicit := strings.Cut(text, "=")
		firmware := api.Firmware(strings.TrimSpace(kind))
		if name = strings.TrimSpace(name); !explicit {
			name = strings.TrimSpace(text)
			firmware = firmwareByName(name)
		}
		if err := api.CheckLoaderName(name); err != nil {
			return nil, err
		}
		switch {
		case preferred[firmware] == nil:
			return nil, fmt.Errorf("%.140q: say which firmware it is for, as bios=, uefi= or uefi-arm64=%s", text, name)
		case chosen[firmware] != "" && chosen[firmware] != name:
			return nil, fmt.Errorf("%s and %s are both for %s, which has one default; name the other in a profile's or a machine's loader field", chosen[firmware], name, firmware)
		}
		chosen[firmware] = name
	}
	return chosen, nil
}
