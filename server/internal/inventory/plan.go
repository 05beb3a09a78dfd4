package inventory

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/manifest"
	"github.com/firesteel/firesteel/internal/sheet"
	"github.com/firesteel/firesteel/profiles"
	"github.com/firesteel/firesteel/server/internal/pki"
	"github.com/firesteel/firesteel/server/internal/render"
)

// work is one write, with what has been rendered for it so far.
type work struct {
	Write
	checker        *render.Checker
	config         Config
	profiles       map[pinnedProfile]*profiles.Profile
	lookups        map[*api.Profile]*lookup
	machines       map[*api.Machine]mergedMachine
	rows           map[*manifest.Document]mergedRow
	keys           map[*api.Cluster]*pki.Keys
	recipes        map[string]*recipe // by ID
	checked        map[pairing]render.Report
	secretsVersion uint64 // that checked holds for
	announced      []api.Touched
}

func newWork(w Write, config Config) *work {
	return &work{
		Write: w, config: config, checker: config.Site.NewChecker(), lookups: map[*api.Profile]*lookup{},
		profiles: map[pinnedProfile]*profiles.Profile{}, machines: map[*api.Machine]mergedMachine{},
		keys: map[*api.Cluster]*pki.Keys{}, recipes: map[string]*recipe{}, rows: map[*manifest.Document]mergedRow{},
	}
}

// edit changes one resource. One side is nil for a new or a deleted one.
type edit struct {
	before, after *Entry
	document      *manifest.Document
}

// machineIn returns the machine in entry, or nil.
func machineIn(entry *Entry) *api.Machine {
	if entry == nil {
		return nil
	}
	machine, _ := entry.Resource.(*api.Machine)
	return machine
}

// plan is a write worked out against one view.
type plan struct {
	*work
	base, next   *View
	published    *View // next, once it is stored
	edits        []edit
	draft        *Draft                        // of next
	retirements  map[string]*Entry             // by record key; nil for one to drop
	documents    map[string]*manifest.Document // by record key
	editedSecret *manifest.Document            // the last one
	result       api.Result
	faults       []api.Finding
	warnings     manifest.Warnings
}

func (w *work) plan(ctx context.Context, base *View) (plan, error) {
	p := plan{work: w, base: base, next: base.draft(), documents: make(map[string]*manifest.Document, len(w.Apply))}
	p.result = api.Result{DryRun: w.DryRun, Changes: make([]api.Change, 0, len(w.Apply))}
	p.draft = newDraft(base, p.next)
	if w.Require != nil {
		if err := w.Require(base); err != nil {
			return p, err
		}
	}
	if w.Delete != nil {
		if err := p.addDelete(w.Delete); err != nil {
			return p, err
		}
	}
	for _, document := range w.Apply {
		p.addDocument(document)
	}
	p.fillNext()
	if err := p.followGroups(); err != nil {
		return p, err
	}
	p.checkPasswords()
	p.checkGroups()
	p.checkInstallers()
	if len(p.faults) == 0 {
		if err := p.verify(ctx); err != nil {
			return p, err
		}
	}
	switch {
	case len(p.faults) > 0 && w.Delete != nil:
		return p, Refuse(http.StatusConflict, fmt.Sprintf("%s %q is in use, and was not deleted", w.Delete.Kind.Singular(), w.Delete.Name), p.faults...)
	case len(p.faults) > 0:
		return p, Invalid(p.faults)
	}
	err := p.moveStates()
	p.listWarnings()
	return p, err
}

func (p *plan) moveStates() error {
	p.followEdits(time.Now())
	if p.Move != nil {
		if err := p.Move(p.draft); err != nil {
			return err
		}
	}
	if p.checkNodeNames(); len(p.faults) > 0 {
		return Invalid(p.faults)
	}
	if p.edited(api.KindPool, api.KindCluster) {
		p.draft.dropRecipes()
	}
	p.warnOfExposure()
	return nil
}

// Refuse is the error by which a request is turned down.
func Refuse(status int, detail string, findings ...api.Finding) *api.Problem {
	return &api.Problem{Title: http.StatusText(status), Status: status, Detail: detail, Errors: findings}
}

// Invalid is the refusal of a write for the given faults.
func Invalid(faults []api.Finding) *api.Problem {
	detail := "nothing was changed"
	if len(faults) >= manifest.MaxFindings {
		faults, detail = faults[:manifest.MaxFindings], fmt.Sprintf("stopped after %d errors; nothing was changed", manifest.MaxFindings)
	}
	return Refuse(http.StatusUnprocessableEntity, detail, faults...)
}

func (p *plan) fail(document *manifest.Document, field, format string, args ...any) {
	p.faults = append(p.faults, document.Finding(field, 0, fmt.Sprintf(format, args...)))
}

func (p *plan) warn(document *manifest.Document, field, format string, args ...any) {
	weight := sheet.Doubt
	if field == "protected" || field == "install" { // both stand between a machine and an erased disk
		weight = sheet.Loss
	}
	p.warnings.Add(sheet.Warning{Finding: document.Finding(field, 0, fmt.Sprintf(format, args...)), Weight: weight})
}

// listWarnings joins those of the documents with those of the later checks, which stop looking at the limit.
func (p *plan) listWarnings() {
	for _, finding := range p.result.Warnings {
		p.warnings.Add(sheet.Warning{Finding: finding, Weight: sheet.Doubt})
	}
	p.result.Warnings = p.warnings.List(len(p.result.Warnings) >= manifest.MaxFindings)
}

func (p *plan) addDelete(meta *api.Meta) error {
	before := p.base.Get(meta.Kind, meta.Name)
	if before == nil {
		return Refuse(http.StatusNotFound, p.base.NotFound(meta.Kind, meta.Name))
	}
	if machine := machineIn(before); machine != nil {
		if err := p.checkUnused(machine); err != nil {
			return err
		}
	}
	var users []string
	if meta.Kind == api.KindProfile {
		users = append(p.base.poolsWith(meta.Name), p.base.usersOf(meta.Name)...)
	}
	if len(users) > 0 {
		return Refuse(http.StatusConflict, fmt.Sprintf("profile %q is in use by %s; give them another profile, or delete them first", meta.Name, someOf(users)))
	}
	gone := []*Entry{before}
	if meta.Kind == api.KindCluster {
		for _, pool := range p.base.PoolsOf(meta.Name) {
			gone = append(gone, p.base.Get(api.KindPool, pool.Name))
		}
	}
	for _, entry := range gone {
		meta := entry.Resource.Metadata()
		p.edits = append(p.edits, edit{before: entry})
		p.result.Changes = append(p.result.Changes, api.Change{Kind: meta.Kind, Name: meta.Name, Outcome: api.Deleted, Revision: entry.Revision})
	}
	return nil
}

const namesShown = 5

func someOf(names []string) string {
	if len(names) > namesShown {
		return strings.Join(names[:namesShown], ", ") + " and others"
	}
	return strings.Join(names, ", ")
}

// fillNext takes out all old entries before it puts in the new, so that two machines can swap MACs.
func (p *plan) fillNext() {
	for _, e := range p.edits {
		if e.before != nil {
			p.next.remove(e.before)
		}
	}
	var machines []edit
	for _, e := range p.edits {
		if e.after == nil {
			continue
		}
		if machine, ok := e.after.Resource.(*api.Machine); ok {
			machines = append(machines, e)
			for i, mac := range machine.MACs {
				if owner := p.next.Owner(mac); owner != nil {
					p.fail(e.document, fmt.Sprintf("macs[%d]", i), "%s already belongs to machine %q", mac, owner.Name)
				}
			}
			if owner := p.next.ReservedFor(machine.Address); owner != nil {
				p.fail(e.document, "address", "%s is already reserved for machine %q", machine.Address, owner.Name)
			}
			if owner := p.next.bmcOwner(machine); owner != nil {
				p.fail(e.document, "bmc.url", "this BMC already belongs to machine %q; two can share one only with different ports or system IDs", owner.Name)
			}
		}
		p.next.put(e.after)
	}
	for _, e := range machines {
		if name := e.after.Resource.(*api.Machine).Profile; name != "" && p.next.Profile(name) == nil && len(p.faults) < manifest.MaxFindings {
			p.fail(e.document, "profile", "%s", p.next.NotFound(api.KindProfile, name))
		}
	}
}
