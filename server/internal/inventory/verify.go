package inventory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/manifest"
	"github.com/firesteel/firesteel/profiles"
	"github.com/firesteel/firesteel/server/internal/render"
)

// pairing is a machine and its profile, as they would be after the write.
type pairing struct {
	machine *api.Machine
	profile *profiles.Profile
}

// verify renders for every machine that the write touches, and checks by itself what no machine uses.
func (p *plan) verify(ctx context.Context) error {
	touched := p.touched()
	failures, err := p.renderAll(ctx, touched)
	if err != nil {
		return err
	}
	var faults, warnings collector
	for _, earlier := range p.result.Warnings {
		warnings.add(&earlier)
	}
	inUse := map[*api.Profile]bool{}
	for i, pair := range touched {
		if !inUse[pair.profile.Spec()] {
			warnings.add(p.locate(pair, p.sharedAddress(pair.profile.Spec())))
		}
		inUse[pair.profile.Spec()] = true
		faults.add(p.locate(pair, failures[i]))
		for _, warning := range slices.Concat(p.checked[pair].Warnings, p.checked[pair].Problems) {
			warnings.add(p.locate(pair, warning))
		}
	}
	for _, e := range p.edits {
		if e.after == nil || len(faults.findings) >= manifest.MaxFindings {
			continue
		}
		if machine, ok := e.after.Resource.(*api.Machine); ok && p.next.ProfileName(machine) == "" {
			faults.add(at(e.document, profiles.CheckMachine(machine)))
		}
		if profile := e.after.profile; profile != nil && !inUse[profile.Spec()] {
			found, err := profile.Check()
			faults.add(at(e.document, err))
			for _, warning := range found {
				warnings.add(at(e.document, warning))
			}
			if errors.Is(err, profiles.ErrTime) {
				break
			}
		}
	}
	p.faults, p.result.Warnings, p.result.Rendered = faults.list(), warnings.list(), len(touched)
	return nil
}

func (p *plan) touched() []pairing {
	edited := make(map[api.Resource]bool, len(p.edits))
	var machines []*api.Machine
	secretsEdited := p.next.secretsVersion != p.base.secretsVersion
	sharedEdited := secretsEdited || p.edited(api.KindPool, api.KindCluster)
	for _, e := range p.edits {
		if e.after == nil {
			continue
		}
		edited[e.after.Resource] = true
		if machine, ok := e.after.Resource.(*api.Machine); ok {
			machines = append(machines, machine)
		}
		sharedEdited = sharedEdited || (e.after.profile != nil && e.before != nil)
	}
	candidates := slices.Values(machines)
	if sharedEdited {
		candidates = p.next.Machines()
	}
	var touched []pairing
	for machine := range candidates {
		profile, pool := p.next.ProfileOf(machine), p.next.PoolOf(machine)
		poolEdited := pool != nil && (edited[pool] || edited[p.next.Cluster(pool.Cluster)])
		if profile != nil && (edited[machine] || edited[profile.Spec()] || poolEdited || (secretsEdited && profile.ReadsSecrets(machine))) {
			touched = append(touched, pairing{machine, profile})
		}
	}
	return touched
}

// renderAll checks each pairing that has not passed yet, on all cores. It gives up early when enough have failed.
func (p *plan) renderAll(ctx context.Context, touched []pairing) ([]error, error) {
	if p.checked == nil || p.secretsVersion != p.base.secretsVersion {
		p.checked, p.secretsVersion = make(map[pairing]render.Report, len(touched)), p.base.secretsVersion
	}
	failures := make([]error, len(touched))
	reports := make([]*render.Report, len(touched))
	var next, failed atomic.Int64
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), len(touched)) {
		workers.Go(func() {
			for failed.Load() < manifest.MaxFindings && ctx.Err() == nil {
				i := int(next.Add(1)) - 1
				if i >= len(touched) {
					return
				}
				if _, done := p.checked[touched[i]]; done {
					continue
				}
				report, err := p.check(touched[i])
				switch failures[i] = err; {
				case err == nil:
					reports[i] = &report
				case errors.Is(err, profiles.ErrTime) || errors.Is(err, profiles.ErrLimit):
					failed.Add(manifest.MaxFindings) // each further try would take as long
				default:
					failed.Add(1)
				}
			}
		})
	}
	workers.Wait()
	for i, report := range reports {
		if report != nil {
			p.checked[touched[i]] = *report
		}
	}
	return failures, ctx.Err()
}

// check also refuses to lose, by accident, an architecture that the machine's profile was written for.
func (p *plan) check(pair pairing) (render.Report, error) {
	report, err := p.checker.Check(pair.profile, pair.machine, p.next)
	if report.OtherArch == nil || report.OtherArch.Declined {
		return report, err
	}
	machine := p.base.FindMachine(pair.machine.Name)
	if machine == nil {
		return report, nil
	}
	if profile := p.base.ProfileOf(machine); profile != nil && profile.VariesByArch(machine) {
		if before, err := p.checker.Check(profile, machine, p.base); err == nil && before.OtherArch == nil {
			report.OtherArch.Message += "; it could until now, so call fail for that architecture if this is meant"
			return report, report.OtherArch
		}
	}
	return report, nil
}

func asFault(err error) *profiles.Fault {
	if fault, ok := errors.AsType[*profiles.Fault](err); ok || err == nil {
		return fault
	}
	return &profiles.Fault{Message: err.Error()}
}

// at puts err in document. It returns nil for no error.
func at(document *manifest.Document, err error) *api.Finding {
	fault := asFault(err)
	if fault == nil {
		return nil
	}
	return new(document.Finding(fault.Field, fault.Line, fault.Message))
}

// locate puts err in the document that has the field. Where that was stored earlier, it points to the
// document that brought the fault about.
func (p *plan) locate(pair pairing, err error) *api.Finding {
	fault := asFault(err)
	if fault == nil {
		return nil
	}
	owner, other, machine := &pair.profile.Spec().Meta, &pair.machine.Meta, pair.machine.Name
	if fault.InMachine {
		owner, other, machine = other, owner, ""
	} else if fault.InCluster {
		owner = &p.next.Cluster(p.next.State(machine).Member.Cluster).Meta
	}
	finding := &api.Finding{Kind: owner.Kind, Name: owner.Name, Field: fault.Field, Message: fault.Message}
	if document := p.documents[recordKey(owner)]; document != nil {
		finding = at(document, fault)
	} else {
		if fault.Line > 0 {
			finding.Message = fmt.Sprintf("line %d of the stored text: %s", fault.Line, fault.Message)
		}
		if cause := cmp.Or(p.documents[recordKey(other)], p.editedSecret); cause != nil {
			start := cause.Finding("", 0, "")
			finding.File, finding.Line, finding.Column = start.File, start.Line, start.Column
		}
	}
	finding.Machine = machine
	return finding
}

// collector reports a finding once, however many machines share it.
type collector struct {
	findings []api.Finding
	others   [][]string // for each finding, the further machines
}

func (c *collector) add(finding *api.Finding) {
	if finding == nil {
		return
	}
	for i, known := range c.findings {
		if known.Machine != finding.Machine && known.Kind == finding.Kind && known.Name == finding.Name &&
			known.Field == finding.Field && known.Message == finding.Message {
			if len(c.others[i]) <= namesShown && !slices.Contains(c.others[i], finding.Machine) {
				c.others[i] = append(c.others[i], finding.Machine)
			}
			return
		}
	}
	if len(c.findings) < manifest.MaxFindings {
		c.findings, c.others = append(c.findings, *finding), append(c.others, nil)
	}
}

func (c *collector) list() []api.Finding {
	for i, others := range c.others {
		if len(others) > 0 {
			c.findings[i].Message += " (also for " + someOf(others) + ")"
		}
	}
	return c.findings
}
