package profiles

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/catalogue"
	"github.com/firesteel/firesteel/profiles/internal/firstboot"
	"github.com/firesteel/firesteel/profiles/internal/netconfig"
)

// The settings are bootstrap, system and network. Each of their texts is rendered alone, and the configs are
// built from the results as data.

var fileContent = regexp.MustCompile(`\.files\[\d+\]\.content$`)

func newSetting(field, text string, verbatim bool) *source {
	if !fileContent.MatchString(field) { // a file may need its line ends
		text = unpasted(text)
	}
	s := newSource(field, text, verbatim)
	if s.check = checkBy((*rendering).renderSetting); strings.HasSuffix(field, ".hostname") || strings.HasPrefix(field, "network.") {
		s.reach = shown
	}
	return s
}

func machineSetting(machine *api.Machine, field, text string) *source {
	s := newSetting(field, text, machine.Verbatim)
	s.inMachine = true
	return s
}

func (p *Profile) addSettings() {
	p.settings = map[string]*source{}
	add := func(field, text string) string {
		p.settings[field] = newSetting(field, text, p.spec.Verbatim)
		p.sources = append(p.sources, p.settings[field])
		return text
	}
	mapTexts(p.spec.Bootstrap, "bootstrap", add)
	mapTexts(p.spec.System, "system", add)
	mapTexts(p.spec.Network, "network", add)
}

func (r *rendering) renderSetting(s *source) (string, *Fault) {
	if strings.Contains(s.field, ".commands[") {
		return r.renderCommand(s)
	}
	output, fault := r.execute(s)
	switch {
	case fault != nil, fileContent.MatchString(s.field):
		return output.String(), fault
	case strings.HasSuffix(s.field, ".content"): // of a unit, or a drop-in
		return output.String(), checkLineValues(s, output)
	}
	return strings.TrimSpace(output.String()), nil
}

// renderSettings renders each text in value, which is the field root of the profile or of the machine.
func renderSettings[T any](r *rendering, value *T, root string, inMachine bool) (*T, *Fault) {
	var fault *Fault
	rendered := mapTexts(value, root, func(field, text string) string {
		if fault != nil {
			return ""
		}
		s := r.settings[field]
		if inMachine {
			s = machineSetting(r.Machine, field, text)
		}
		if text, fault = r.renderSetting(s); r.unknown != nil && (fault != nil || s.variesByMachine()) {
			r.unknown[field], fault = true, nil
		}
		return text
	})
	return rendered, fault
}

func (r *rendering) renderSystem(value *api.System, root string, inMachine bool) (api.System, *Fault) {
	system, fault := renderSettings(r, value, root, inMachine)
	if system == nil || fault != nil {
		return api.System{}, fault
	}
	// One entry may give all the lines of an authorized_keys file.
	system.SSHKeys = slices.DeleteFunc(strings.Split(strings.Join(system.SSHKeys, "\n"), "\n"), func(line string) bool {
		return strings.TrimSpace(line) == "" || strings.HasPrefix(line, "#")
	})
	for i, key := range system.SSHKeys {
		system.SSHKeys[i] = strings.TrimSpace(key)
	}
	asFault := func(problem firstboot.Problem) *Fault {
		return &Fault{InMachine: inMachine, Field: root + "." + problem.Field, Message: problem.Message}
	}
	warnings, problem := firstboot.Check(*system)
	if problem != nil {
		return *system, asFault(*problem)
	}
	for _, warning := range append(warnings, r.unwritable(system.Files)...) {
		r.warnings = append(r.warnings, asFault(warning))
	}
	return *system, nil
}

// unwritable finds the files at which the first boot would stop, by when the disk is erased.
func (r *rendering) unwritable(files []api.File) (problems []firstboot.Problem) {
	for i := 0; r.os != nil && i < len(files); i++ {
		if at := slices.IndexFunc(r.os.ReadOnly, func(folder string) bool { return strings.HasPrefix(files[i].Path, folder+"/") }); at >= 0 {
			problems = append(problems, firstboot.Problem{Field: fmt.Sprintf("files[%d].path", i),
				Message: fmt.Sprintf("%s is read-only on %s, so the system will not boot; use /opt or /etc", r.os.ReadOnly[at], r.os.Name)})
		}
	}
	return problems
}

// checkSystems finds the faults in bootstrap and system that no machine's values could mend.
func (r *rendering) checkSystems() *Fault {
	r.unknown = map[string]bool{}
	_, first := r.renderSystem(r.spec.Bootstrap, "bootstrap", false)
	_, second := r.renderSystem(r.spec.System, "system", false)
	isDoubtful := func(fault *Fault) bool {
		entry := fault.Field[:max(strings.IndexByte(fault.Field, ']'), 0)] // as system.files[2
		for field := range r.unknown {
			if field == fault.Field || (entry != "" && strings.HasPrefix(field, entry+"]") && !fileContent.MatchString(field)) {
				return true
			}
		}
		return false
	}
	r.warnings = slices.DeleteFunc(r.warnings, isDoubtful)
	for _, fault := range []*Fault{first, second} {
		if fault != nil && !isDoubtful(fault) {
			return fault
		}
	}
	return nil
}

func (r *rendering) renderPlan() (plan firstboot.Plan, fault *Fault) {
	if plan.Cluster, fault = r.renderNode(); fault != nil {
		return plan, fault
	}
	if plan.Bootstrap, fault = r.renderSystem(r.spec.Bootstrap, "bootstrap", false); fault != nil {
		return plan, fault
	}
	if plan.Profile, fault = r.renderSystem(r.spec.System, "system", false); fault != nil {
		return plan, fault
	}
	if plan.Machine, fault = r.renderSystem(r.Machine.System, "system", true); fault != nil {
		return plan, fault
	}
	if r.configIsForDisk() {
		plan.ReportURL, plan.OtherReportURLs = r.reportURL(), r.otherReportURLs()
	}
	plan.Hostname, fault = r.renderHostname()
	return plan, fault
}

// renderHostname touches no other setting, since those may need the ticket.
func (r *rendering) renderHostname() (string, *Fault) {
	for i, system := range []*api.System{r.Machine.System, r.spec.System, r.spec.Bootstrap} {
		if system == nil {
			continue
		}
		alone, fault := r.renderSystem(&api.System{Hostname: system.Hostname}, []string{"system", "system", "bootstrap"}[i], i == 0)
		if alone.Hostname != "" || fault != nil {
			return alone.Hostname, fault
		}
	}
	name, err := firstboot.Hostname(r.Machine.Name)
	if err != nil {
		return "", &Fault{InMachine: true, Field: "name", Message: err.Error()}
	}
	return name, nil
}

func (r *rendering) renderNetwork() (*netconfig.Config, *Fault) {
	profile, first := renderSettings(r, r.spec.Network, "network", false)
	machine, second := renderSettings(r, r.Machine.Network, "network", true)
	if fault := cmp.Or(first, second); fault != nil {
		return nil, fault
	}
	config, problem := netconfig.New(profile, machine, r.MAC, r.Machine.MACs)
	if problem != nil {
		return nil, &Fault{InMachine: problem.InMachine, Field: strings.TrimSuffix("network."+problem.Field, "."), Message: problem.Message}
	}
	return config, nil
}

// ignitionNetwork is in both formats where the OS is not known: each system passes over the other's files.
func (r *rendering) ignitionNetwork() ([]api.File, *Fault) {
	if !r.hasNetwork(r.Machine) {
		return nil, nil
	}
	switch network, fault := r.renderNetwork(); {
	case fault != nil:
		return nil, fault
	case r.os != nil && r.os.Network == catalogue.Networkd:
		return network.Networkd(), nil
	case r.os != nil && r.os.Network == catalogue.NetworkManager:
		return network.NetworkManager(), nil
	default:
		return append(network.Networkd(), network.NetworkManager()...), nil
	}
}
