package render

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/profiles"
)

// Checker renders all that machines would get. It looks at each file once, so it is for one short use.
// It is safe for concurrent use.
type Checker struct {
	site                           Site
	examine, lookFor, loader, flaw func(name string) string
}

// Report is what a check found, short of an error.
type Report struct {
	Warnings []*profiles.Fault
	Problems []*profiles.Fault // they would stop a boot: OtherArch, and files that may yet be put in place
	// Flaw is the warning of a loader that looks unfit, or nil. It is no problem, since it may boot all the same.
	Flaw *profiles.Fault
	// OtherArch is why the profile does not render for one of the two architectures, or nil.
	OtherArch *profiles.Fault
}

// NewChecker returns a Checker.
func (s Site) NewChecker() *Checker {
	s.URL = sync.OnceValue(s.URL)
	return &Checker{site: s, examine: oncePerName(s.Examine), lookFor: oncePerName(s.lookFor), loader: oncePerName(s.loaderProblem), flaw: oncePerName(s.LoaderFlaw)}
}

// Input is that of the checker's site.
func (c *Checker) Input(machine *api.Machine, vault Vault) profiles.Input {
	return c.site.Input(machine, vault)
}

func oncePerName(look func(name string) string) func(name string) string {
	var problems sync.Map
	return func(name string) string {
		problem, known := problems.Load(name)
		if !known {
			problem = look(name)
			problems.Store(name, problem)
		}
		return problem.(string)
	}
}

// Check renders profile for machine. Unless its firmware tells a machine's architecture, a profile
// that depends on that must render for amd64, or call fail for that and render for arm64.
func (c *Checker) Check(profile *profiles.Profile, machine *api.Machine, vault Vault) (Report, error) {
	in := c.site.Input(machine, vault)
	report, err := c.CheckAs(profile, in)
	fault, _ := errors.AsType[*profiles.Fault](err)
	if machine.Firmware != "" || !profile.VariesByArch(machine) || (err != nil && (fault == nil || !fault.Declined)) {
		return report, err
	}
	in.Arch = api.ARM64
	armReport, armErr := c.CheckAs(profile, in)
	armFault, _ := errors.AsType[*profiles.Fault](armErr)
	switch {
	case errors.Is(armErr, profiles.ErrTime) || errors.Is(armErr, profiles.ErrLimit):
		return report, armErr
	case fault != nil && armErr == nil:
		return armReport.without(api.AMD64, fault), nil
	case err == nil && armFault != nil:
		return report.without(api.ARM64, armFault), nil
	}
	return report, err
}

func (r Report) without(arch api.Arch, fault *profiles.Fault) Report {
	fault.Message = fmt.Sprintf("cannot boot on %s: %s", arch, fault.Message)
	r.OtherArch, r.Problems = fault, append(r.Problems, fault)
	return r
}

// CheckAs renders all that profile gives for in.
func (c *Checker) CheckAs(profile *profiles.Profile, in profiles.Input) (Report, error) {
	script, err := BootScript(profile, in, IPXE)
	if err != nil {
		return Report{}, err
	}
	config, warnings, err := profile.Ignition(in)
	if err != nil && !errors.Is(err, profiles.ErrNoConfig) {
		return Report{}, err
	}
	report := Report{
		Warnings: slices.Concat(script.Warnings, warnings, profile.Warnings(in.Machine)),
		Problems: c.fileProblems(profile, in, script, config),
	}
	c.checkLoader(&report, profile, in)
	if warnings, err = checkOtherFiles(profile, in); err != nil {
		return Report{}, err
	}
	for _, warning := range warnings { // those about system come with both configs
		if !slices.ContainsFunc(report.Warnings, func(known *profiles.Fault) bool { return known.Error() == warning.Error() }) {
			report.Warnings = append(report.Warnings, warning)
		}
	}
	if install := profile.Spec().Install; install == nil || install.Image == "" {
		return report, nil
	}
	image, err := profile.Image(in)
	if err != nil {
		return Report{}, err
	}
	if image.Asset != "" {
		if problem := c.examine(image.Asset); problem != "" {
			report.Problems = append(report.Problems, &profiles.Fault{Field: "install.image", Message: problem})
		}
	}
	return report, nil
}

// checkOtherFiles renders what is served beside the script and the Ignition config.
func checkOtherFiles(profile *profiles.Profile, in profiles.Input) (warnings []*profiles.Fault, err error) {
	if profile.HasCloudInit(in.Machine) {
		if _, warnings, err = profile.CloudInit(in); err != nil {
			return nil, err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(profile.Spec().Templates)) {
		if _, err := profile.Template(in, name); err != nil {
			return nil, err
		}
	}
	for _, name := range profile.InstallerFiles() {
		_, more, err := profile.InstallerFile(in, name)
		if warnings = append(warnings, more...); err != nil {
			return nil, err
		}
	}
	return warnings, nil
}

func (c *Checker) fileProblems(profile *profiles.Profile, in profiles.Input, script Script, config profiles.Config) []*profiles.Fault {
	var problems []*profiles.Fault
	seen := map[string]bool{} // names, and problems, which two files may share
	need := func(field string, names []string, look func(name string) string) {
		for _, name := range names {
			if strings.HasPrefix(name, CachePrefix) { // that is downloaded when it is needed
				continue
			}
			if problem := look(name); problem != "" && !seen[name] && !seen[problem] {
				seen[problem] = true
				problems = append(problems, &profiles.Fault{Field: field, Message: problem})
			}
			seen[name] = true
		}
	}
	need(fieldOr(profile, "boot.kernel"), script.Plan.Kernels, c.examine)
	need(fieldOr(profile, "boot.initrd"), script.Plan.Initrds, c.examine)
	if !profile.ReadsSecrets(in.Machine) { // which a name could be made from
		need("boot.shim", script.shims, c.examine)
		need(fieldOr(profile, "boot.args"), linkedAssets(script.Text, in.Server), c.lookFor)
		need("ignition", linkedAssets(config.JSON, in.Server), c.lookFor)
	}
	return problems
}
