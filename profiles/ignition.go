package profiles

import (
	"cmp"
	"slices"
)

// Config is an Ignition config.
type Config struct {
	JSON    string
	Version string // of its spec, such as 3.3.0
}

// Ignition renders the profile's settings and config with the machine's merged over them, and also returns
// warnings. Its errors are of type *Fault, or ErrNoConfig.
func (p *Profile) Ignition(in Input) (Config, []*Fault, error) {
	if !p.HasIgnition(in.Machine) && p.misfit(in) == nil {
		return Config{}, nil, p.lacks("Ignition", "ignition", in.Machine)
	}
	return render(p, in, (*rendering).renderIgnition)
}

// part is one source as Ignition JSON.
type part struct {
	source *source
	json   []byte // nil for nothing
	spec   int    // an index of specs
	ours   bool   // it is generated, in the oldest spec
}

func (r *rendering) renderIgnition() (Config, *Fault) {
	under, over := part{source: builtIn("system", ""), ours: true}, part{source: builtIn("system", ""), ours: true}
	over.source.inMachine = true
	report := r.configIsForDisk()
	if r.hasSettings(r.Machine) {
		plan, fault := r.renderPlan()
		if fault == nil {
			plan.Files, fault = r.ignitionNetwork()
		}
		if fault != nil {
			return Config{}, fault
		}
		under.json, over.json = plan.Ignition()
		report = report && !plan.Reports()
	}
	own, fault := r.translateEach(append(slices.Clip(r.clusterSnippets), r.ignition)...)
	if fault != nil {
		return Config{}, fault
	}
	owners, fault := r.translateOwners()
	if own = append(own, owners...); fault != nil {
		return Config{}, fault
	}
	sources := snippets(r.Machine)
	machine, fault := r.translateEach(sources...)
	if fault != nil {
		return Config{}, fault
	}
	if under.json == nil && len(own)+len(machine) == 0 {
		return Config{}, cmp.Or(append([]*source{r.ignition}, sources...)...).fault(0, "comes out empty")
	}
	reporter := part{source: under.source, ours: true}
	if report { // it goes underneath, so that the config can change the unit
		reporter.json = r.reportUnit()
	}
	return r.merge(slices.Concat([]part{reporter, under}, own, []part{over}, machine))
}

// translateEach leaves out a source that is nil, or comes out empty.
func (r *rendering) translateEach(sources ...*source) (parts []part, _ *Fault) {
	for _, s := range sources {
		if s == nil {
			continue
		}
		next, fault := r.translate(s)
		if fault != nil {
			return nil, fault
		}
		if next.json != nil {
			parts = append(parts, next)
		}
	}
	return parts, nil
}

// merge puts each part over those before it.
func (r *rendering) merge(parts []part) (Config, *Fault) {
	merged := part{ours: true}
	for _, next := range parts {
		if next.json == nil {
			continue
		}
		if merged.json == nil {
			merged = next
			continue
		}
		if next.spec > merged.spec && !merged.ours && r.newestSpec() == "" {
			r.warnings = append(r.warnings, next.source.fault(0,
				"raises the config from Ignition spec %s to %s, which an older image refuses; maxIgnitionVersion on the profile guards against that",
				specs[merged.spec].version, specs[next.spec].version))
		}
		var err error
		merged.spec, merged.ours = max(merged.spec, next.spec), merged.ours && next.ours
		if merged.json, err = specs[merged.spec].merge(merged.json, next.json); err != nil {
			return Config{}, next.source.fault(0, "is valid alone, but not when merged over what comes before it: %v", err)
		}
	}
	return Config{JSON: string(merged.json), Version: specs[merged.spec].version}, nil
}
