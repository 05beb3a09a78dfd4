package inventory

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/profiles"
	"github.com/firesteel/firesteel/server/internal/render"
)

// Checkup renders every profile for its machines, and looks for the files that come out.
func (i *Inventory) Checkup(ctx context.Context) (api.Checkup, error) {
	view, checker := i.View(), i.NewChecker()
	var problems, unused collector
	used := map[string]bool{}
	for machine := range view.Machines() {
		if err := ctx.Err(); err != nil {
			return api.Checkup{}, err
		}
		profile := view.ProfileOf(machine)
		if profile == nil {
			continue
		}
		used[profile.Spec().Name] = true
		report, err := checker.Check(profile, machine, view)
		if err != nil {
			report.Problems = append(report.Problems, asFault(err))
		}
		for _, fault := range report.Problems {
			if fault != report.OtherArch { // a profile may be meant for one architecture
				problems.add(findingOf(fault, profile, machine.Name))
			}
		}
		if errors.Is(err, profiles.ErrTime) { // each further try would take as long
			break
		}
	}
	for profile := range view.Profiles() {
		if !used[profile.Spec().Name] {
			for _, fault := range view.problemsForAnyone(checker, profile) {
				unused.add(findingOf(fault, profile, ""))
			}
		}
	}
	return api.Checkup{
		Machines: view.Count(api.KindMachine), Profiles: view.Count(api.KindProfile),
		Loaders: i.NamedLoaders(), Problems: problems.list(), Unused: unused.list(),
	}, nil
}

// NamedLoaders lists the loaders that machines and profiles call for. Where a machine's firmware is known, its entry is
// FIRMWARE=PATH, and is the file that it is given: that may be the twin of its profile's, or the default.
func (i *Inventory) NamedLoaders() []string {
	view, named, used := i.View(), map[string]bool{}, map[string]bool{}
	for machine := range view.Machines() {
		firmware, ofProfile := machine.Firmware, ""
		if view.Arch(machine) == api.ARM64 {
			firmware = api.UEFIARM64
		}
		if profile := view.ProfileOf(machine); profile != nil && machine.Loader == "" {
			ofProfile, used[profile.Spec().Name] = profile.Spec().Loader, true
		}
		if firmware == "" {
			named[cmp.Or(machine.Loader, ofProfile)] = true
		} else {
			named[string(firmware)+"="+cmp.Or(machine.Loader, i.config.Site.Loaders.Suited(ofProfile, firmware))] = true
		}
	}
	for profile := range view.Profiles() {
		if !used[profile.Spec().Name] {
			named[profile.Spec().Loader] = true
		}
	}
	delete(named, "")
	return slices.Sorted(maps.Keys(named))
}

func findingOf(fault *profiles.Fault, profile *profiles.Profile, machine string) *api.Finding {
	if fault.InMachine {
		return &api.Finding{Kind: api.KindMachine, Name: machine, Field: fault.Field, Message: fault.Message}
	}
	return &api.Finding{Kind: api.KindProfile, Name: profile.Spec().Name, Field: fault.Field, Machine: machine, Message: fault.Message}
}

// problemsForAnyone is what two made-up machines have in common, which leaves out a file that is named after its machine.
// A profile that needs a real machine's labels or variables has none.
func (v *View) problemsForAnyone(checker *render.Checker, profile *profiles.Profile) []*profiles.Fault {
	check := func(name string, mac api.MAC) render.Report {
		report, _ := checker.Check(profile, &api.Machine{Meta: api.Meta{Kind: api.KindMachine, Name: name}, MACs: []api.MAC{mac}}, v)
		return report
	}
	first, second := check("stand-in-1", api.MAC{2, 0, 0, 0, 0, 1}), check("stand-in-2", api.MAC{2, 0, 0, 0, 0, 2})
	return slices.DeleteFunc(first.Problems, func(fault *profiles.Fault) bool {
		return fault == first.OtherArch || !slices.ContainsFunc(second.Problems, func(other *profiles.Fault) bool { return other.Message == fault.Message })
	})
}
