package loaderset

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"regexp"
	"strings"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/ipxe"
)

// judge fills in what a loader's content tells. A Firmware that is already set is the one that must run it.
func judge(loader *api.Loader, content *io.SectionReader) {
	p, err := readProgram(content)
	loader.Bytes, loader.Signed = content.Size(), p.signed
	kind := foreignKind(content)
	meant := cmp.Or(loader.Firmware, firmwareInName(loader.Name))
	if errors.Is(err, errNotEFI) {
		meant = cmp.Or(meant, firmwareByName(loader.Name))
	}
	loader.Firmware = cmp.Or(meant, p.firmware)
	var problem string
	switch {
	case errors.Is(err, errNotEFI) && meant == "": // a script, a font, or the loader of some other firmware
	case errors.Is(err, errNotEFI) && kind != "":
		problem = fmt.Sprintf("is %s, and not a program; get the file again", kind)
	case errors.Is(err, errNotEFI) && meant == api.BIOS: // such a program has no header
	case err != nil:
		problem = fmt.Sprintf("%v; get a whole build for %s", err, cmp.Or(loader.Firmware, api.UEFI))
	case meant != "" && p.firmware != meant:
		problem = fmt.Sprintf("is built for %s, so %s cannot run it; get the build for %s", cmp.Or(p.firmware, "another architecture"), meant, meant)
	default:
		problem = misfit(loader, p)
	}
	if problem != "" {
		loader.Problem = loader.Name + " " + problem
	}
}

// MokManager and the fallback carry the shim's own SBAT lines.
var shimHelper = regexp.MustCompile(`(?i)^((mm|fb)(x64|aa64|ia32)|MokManager|fallback)\.efi$`)

// misfit says why a sound program cannot play the part that its name gives it.
func misfit(loader *api.Loader, p program) string {
	second := ipxe.SecondStage(loader.Name)
	switch {
	case p.diskGRUB:
		return "is a GRUB for disks, which lacks the tftp module; use the network build, which Debian and Ubuntu call " +
			map[bool]string{false: "grubnetx64.efi.signed", true: "grubnetaa64.efi.signed"}[p.firmware == api.UEFIARM64]
	case loader.Shim != "" && !p.signed:
		return fmt.Sprintf("is not signed, so under Secure Boot %s refuses it; use the signed build from the shim's maker", loader.Shim)
	case !p.shim, shimHelper.MatchString(path.Base(loader.Name)):
		return ""
	case !p.signed:
		return "is a shim that is not signed, so Secure Boot refuses it; use the signed one, which Debian and Ubuntu end in .signed"
	case p.ipxeShim && (second == "" || ipxe.LeadsToGRUB(loader.Name)):
		return "is iPXE's shim, which starts only iPXE; call it X-shim.efi, with iPXE's signed X.efi beside it"
	case !p.ipxeShim && (second == "" || !ipxe.LeadsToGRUB(loader.Name)):
		return "is a distribution's shim, which starts GRUB; call it shimx64.efi or shimaa64.efi, so that it is served as one"
	}
	return ""
}

// foreignKind names what a failed download, or a package that was not unpacked, leaves in place of a program.
func foreignKind(content *io.SectionReader) string {
	start, _ := io.ReadAll(io.NewSectionReader(content, 0, 512))
	switch kind := http.DetectContentType(start); {
	case len(start) == 0:
		return "empty"
	case strings.HasPrefix(kind, "text/html"):
		return "a web page"
	case strings.HasPrefix(kind, "text/"):
		return "text"
	case kind == "application/x-gzip", kind == "application/zip":
		return "an archive"
	}
	return ""
}

// firmwareByName is the firmware that --loader would take name for, or "".
func firmwareByName(name string) api.Firmware {
	chosen, _ := ipxe.ParseDefaults([]string{name}) // an error says that the name does not tell
	for firmware := range chosen {
		return firmware
	}
	return ""
}

// firmwareInName is like firmwareByName, but does not guess: a plain ipxe.efi may be of any architecture.
func firmwareInName(name string) api.Firmware {
	firmware := firmwareByName(name)
	if firmware == api.UEFI && !strings.Contains(strings.ToLower(path.Base(name)), "x64") {
		return ""
	}
	return firmware
}
