// Package render joins a rendered profile to the script that boots it, checks the result, and caches it.
package render

import (
	"errors"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/firesteel/firesteel/internal/ipxesyntax"
	"github.com/firesteel/firesteel/ipxe"
	"github.com/firesteel/firesteel/profiles"
	"github.com/firesteel/firesteel/server/internal/grub"
)

// Plan is what a script leads a machine to fetch. It lets the timeline name each download, and tell what is missing.
type Plan struct {
	Kernels []string `json:"kernels,omitempty"` // names in assets/, or paths that start with CachePrefix
	Initrds []string `json:"initrds,omitempty"`
	// Unseen is set where a download goes elsewhere, or a hand-written script may take another way.
	Unseen bool `json:"unseen,omitempty"`
	Config bool `json:"config,omitempty"`
	Agent  bool `json:"agent,omitempty"` // the agent is to report
	// Installer is set where the installer of an OS is to report.
	Installer bool `json:"installer,omitempty"`
}

// CachePrefix starts the path of each file of the OS cache.
const CachePrefix = "/os/"

// Script is an iPXE script, or a GRUB config, for one machine.
type Script struct {
	Text     string
	Plan     Plan
	Warnings []*profiles.Fault

	shims []string // as the names in a Plan
}

func (s Script) files() []string { return slices.Concat(s.Plan.Kernels, s.Plan.Initrds, s.shims) }

// BootScript renders the script that boots profile. Only its Text can hold a Secret.
func BootScript(profile *profiles.Profile, in profiles.Input, loader Loader) (Script, error) {
	script, err := bootScript(profile, in, loader)
	script.Plan.Agent, script.Plan.Installer = profile.UsesAgent(), profile.UsesInstaller()
	if !profile.Spec().ExposeSecrets || !profile.ReadsSecrets(in.Machine) {
		return script, err
	}
	masked, maskedErr := bootScript(profile, in.Masked(), loader)
	switch {
	case isArgumentsFault(err) && isArgumentsFault(maskedErr):
		return Script{}, maskedErr
	case isArgumentsFault(err):
		return Script{}, &profiles.Fault{Field: "boot.args", Message: "a Secret's value does not fit here; the details are withheld, since they may show it"}
	case err == nil && maskedErr != nil: // a template may insist on the real value
		script.Plan = Plan{Unseen: true, Config: script.Plan.Config, Agent: script.Plan.Agent, Installer: script.Plan.Installer}
	case err == nil && !slices.Equal(script.files(), masked.files()):
		return Script{}, &profiles.Fault{Field: fieldOr(profile, "boot"), Message: "the name of a file in assets/ cannot come from a Secret, since events and the log show it"}
	}
	return script, err
}

// argumentsFault is found after profiles has kept Secrets out of its own messages.
type argumentsFault struct{ *profiles.Fault }

func (f argumentsFault) Unwrap() error { return f.Fault }

func isArgumentsFault(err error) bool {
	_, ok := errors.AsType[argumentsFault](err)
	return ok
}

func bootScript(profile *profiles.Profile, in profiles.Input, loader Loader) (Script, error) {
	if profile.Spec().Script != "" && loader == GRUB {
		return Script{}, &profiles.Fault{Field: "script", Message: "GRUB cannot run an iPXE script; use boot in its place, or an iPXE as the loader"}
	} else if profile.Spec().Script != "" {
		text, err := profile.Script(in)
		plan := planOf(text, in.Server)
		plan.Unseen = true
		plan.Config = (profile.HasIgnition(in.Machine) && strings.Contains(text, "/ignition?")) || (profile.HasCloudInit(in.Machine) && strings.Contains(text, "/nocloud/"))
		return Script{Text: text, Plan: plan}, err
	}
	boot, warnings, err := profile.Boot(in)
	if err != nil {
		return Script{}, err
	}
	// The MAC puts the download on the right timeline even where a whole rack shares one address.
	tag := func(address string) string {
		if _, ours := assetName(address, in.Server); ours && !strings.Contains(address, "?") {
			return address + "?mac=" + in.MAC.String()
		}
		return address
	}
	boot.Kernel, boot.Shim = tag(boot.Kernel), tag(boot.Shim)
	for i, address := range boot.Initrd {
		boot.Initrd[i] = tag(address)
	}
	var text string
	if loader == GRUB {
		text, err = grub.KernelConfig(boot, in.Server, in.Machine.LocalBoot)
	} else {
		text, err = ipxe.KernelScript(boot)
	}
	if err != nil {
		return Script{}, argumentsFault{&profiles.Fault{Field: "boot.args", Message: err.Error()}}
	}
	plan := planFor([]string{boot.Kernel}, boot.Initrd, in.Server)
	plan.Config = slices.ContainsFunc(boot.Args, func(arg string) bool {
		return strings.Contains(arg, ".config.url="+in.Server+"/ignition?") || strings.Contains(arg, "="+in.Server+"/nocloud/")
	})
	if profile.HasIgnition(in.Machine) && !profile.UsesAgent() && !profile.UsesInstaller() && !strings.Contains(text, "/ignition?") && !plan.Config {
		warnings = append(warnings, &profiles.Fault{Field: "boot.args", Message: "names another config, so the profile's and the machine's own go unused"})
	}
	return Script{Text: text, Plan: plan, Warnings: warnings, shims: planFor([]string{boot.Shim}, nil, in.Server).Kernels}, nil
}

// fieldOr is the given field of boot, or what the profile has in the place of boot.
func fieldOr(profile *profiles.Profile, field string) string {
	switch spec := profile.Spec(); {
	case spec.Script != "":
		return "script"
	case (spec.Boot == nil || spec.Boot.Kernel == "") && spec.Install != nil && field != "boot.args":
		return "install"
	}
	return field
}

// PlanOfForeign is the plan of a script that runs straight through, and is not of our making.
func PlanOfForeign(script, server string) Plan {
	plan := planOf(script, server)
	plan.Config = strings.Contains(script, "/ignition?")
	return plan
}

func planOf(script, server string) Plan {
	kernels, initrds := ipxesyntax.Downloads(script)
	return planFor(kernels, initrds, server)
}

func planFor(kernels, initrds []string, server string) Plan {
	var plan Plan
	ours := func(addresses []string) (names []string) {
		for _, address := range addresses {
			if name, ok := assetName(address, server); ok {
				names = append(names, name)
			} else {
				plan.Unseen = true
			}
		}
		return names
	}
	plan.Kernels = ours(kernels)
	plan.Initrds = ours(initrds)
	return plan
}

// linkedAssets lists the files in assets/ whose URLs stand in text.
func linkedAssets(text, server string) []string {
	var names []string
	for _, rest := range strings.Split(text, server+"/assets/")[1:] {
		end := strings.IndexAny(rest+" ", " \t\n\"'\\,;")
		if name, ok := assetName("/assets/"+rest[:end], server); ok && filepath.IsLocal(name) {
			names = append(names, name)
		}
	}
	return names
}

// assetName returns the file, in assets/ or in the cache, that a script's address stands for. iPXE resolves a relative
// address against the script's own.
func assetName(address, server string) (string, bool) {
	parsed, err := url.Parse(strings.TrimPrefix(address, server))
	if err != nil || parsed.Host != "" || strings.Contains(address, "${") {
		return "", false
	}
	if strings.HasPrefix(parsed.Path, CachePrefix) {
		return parsed.Path, true
	}
	return strings.CutPrefix(strings.TrimPrefix(parsed.Path, "/"), "assets/")
}
