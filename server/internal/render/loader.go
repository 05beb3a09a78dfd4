package render

import (
	"cmp"
	"errors"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/ipxe"
	"github.com/firesteel/firesteel/profiles"
	"github.com/firesteel/firesteel/server/internal/grub"
)

// Loader is the program that reads a boot script.
type Loader int

// The loaders.
const (
	IPXE Loader = iota
	GRUB
)

func (l Loader) String() string {
	if l == GRUB {
		return "GRUB"
	}
	return "iPXE"
}

// LocalScript sends machine to its own disk.
func (l Loader) LocalScript(machine *api.Machine) string {
	if l == GRUB {
		return grub.LocalConfig(machine.LocalBoot)
	}
	return ipxe.LocalScript(machine.LocalBoot)
}

// checkLoader adds what would stop the loader that the machine is given. One whose firmware is not on record is
// taken for UEFI, and only warned where the site's default would fail it.
func (c *Checker) checkLoader(report *Report, profile *profiles.Profile, in profiles.Input) {
	named := cmp.Or(in.Machine.Loader, profile.Spec().Loader)
	name, firmware := named, in.Machine.Firmware
	if firmware == "" && in.Arch == api.ARM64 {
		firmware = api.UEFIARM64
	}
	if in.Machine.Loader == "" && (firmware != "" || named == "") {
		name = c.site.Loaders.Suited(named, cmp.Or(firmware, api.UEFI))
	}
	if named != "" {
		if problem := c.loader(name); problem != "" {
			report.Problems = append(report.Problems, &profiles.Fault{InMachine: in.Machine.Loader != "", Field: "loader", Message: problem})
		} else if flaw := c.flaw(name); flaw != "" {
			report.Flaw = &profiles.Fault{InMachine: in.Machine.Loader != "", Field: "loader", Message: flaw}
			report.Warnings = append(report.Warnings, report.Flaw)
		}
	}
	if !ipxe.LeadsToGRUB(name) {
		return
	}
	script, err := BootScript(profile, in, GRUB)
	fault, _ := errors.AsType[*profiles.Fault](err)
	switch {
	case fault != nil && named == "" && in.Machine.Firmware == "":
		fault.Message = "under UEFI, whose default loader is " + name + ": " + fault.Message
		report.Warnings = append(report.Warnings, fault)
	case fault != nil:
		report.Problems = append(report.Problems, fault)
	case script.Plan.Unseen:
		report.Warnings = append(report.Warnings, &profiles.Fault{Field: "boot", Message: "Debian 12's signed GRUB has no HTTP to fetch from another server; put the files in assets/"})
	}
}
