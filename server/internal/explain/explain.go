// Package explain says what a machine would get and why, where its last boot stopped, and the likely cause.
package explain

import (
	"net/netip"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/profiles"
	"github.com/firesteel/firesteel/server/internal/clusters"
	"github.com/firesteel/firesteel/server/internal/decision"
	"github.com/firesteel/firesteel/server/internal/discovery"
	"github.com/firesteel/firesteel/server/internal/fence"
	"github.com/firesteel/firesteel/server/internal/inventory"
	"github.com/firesteel/firesteel/server/internal/matchbox/web"
	"github.com/firesteel/firesteel/server/internal/releases"
	"github.com/firesteel/firesteel/server/internal/render"
	"github.com/firesteel/firesteel/server/internal/timeline"
)

// Explainer explains from one daemon's timeline and settings.
type Explainer struct {
	Timeline   *timeline.Timeline
	Site       render.Site
	Discovered *discovery.List
	Matchbox   decision.Matchbox
	Folder     *web.Site // nil without a Matchbox folder
	Releases   *releases.Keeper
	Clusters   *clusters.Keeper
	Fence      *fence.Fence
	// DHCPObstacle, if set, says what keeps DHCP from answering, or is "".
	DHCPObstacle func() string
	// CutOff, if set, says why the store of several daemons cannot be used, or is nil.
	CutOff func() error
	// URL gives the boot files' address for a request that arrived on local.
	URL                       func(local netip.Addr) string
	Interfaces                []string
	DHCPOff, TFTPOff, HTTPOff bool

	stoppedBoots stoppedBoots
}

// Explain explains mac, with the boots of all ports of its machine.
func (e *Explainer) Explain(view *inventory.View, mac api.MAC) api.Explanation {
	d, query := e.Decide(view, mac)
	explanation := e.decided(view, d, mac)
	if e.Folder != nil && !d.Holds() {
		if explanation.Matchbox = e.choice(query); d.Group != nil {
			explanation.Profile, explanation.Problems = d.Group.Profile, e.folderProblems(d.Group, query)
		}
	}
	boots := splitBoots(e.Timeline.Of(explanation.MACs))
	if len(boots) > 0 {
		found := e.diagnose(boots)
		explanation.Summary, explanation.Cause = found.summary, found.cause
		e.Timeline.Sort(boots[len(boots)-1])
		events := timeline.Public(boots[len(boots)-1])
		explanation.LastBoot = &api.LastBoot{Progress: e.progress(found, explanation.MACs), Events: events}
		if e.Timeline.Busy(explanation.MACs) {
			explanation.Summary, explanation.Cause = "it is downloading a file", ""
		}
	} else {
		explanation.Summary, explanation.Cause = "no boot has been seen", e.whyUnheard(view, explanation.MACs)
	}
	e.addRefusal(&explanation, boots)
	// The attempt's own reason is known, where the boot's is a guess. A boot after the failure has its own.
	if boot := explanation.LastBoot; d.State.Phase == api.PhaseFailed && (boot == nil || boot.Events[0].Time.Before(d.State.Since.Add(time.Millisecond))) {
		if explanation.Cause = d.State.Reason; boot != nil && boot.State == api.BootRunning {
			boot.State = api.BootStopped
		}
	}
	if d.Action == api.ActionIgnore && !d.Matchbox {
		explanation.Cause = e.whyUnknown(view, mac)
	}
	return explanation
}

// Decide is the decision as the boot routes would make it now, with the query that a Matchbox folder would get.
func (e *Explainer) Decide(view *inventory.View, mac api.MAC) (decision.Decision, web.Query) {
	d := decision.Decide(view, e.Discovered, mac, time.Now())
	if e.CutOff != nil && e.CutOff() != nil {
		d = d.Unconfirmed()
	}
	return e.WithFolder(d, mac)
}

// decided is the part of an explanation that says what the machine would get.
func (e *Explainer) decided(view *inventory.View, d decision.Decision, mac api.MAC) api.Explanation {
	explanation := api.Explanation{MACs: []api.MAC{mac}, Phase: d.State.Phase, Action: d.Action, Reasons: d.Reasons()}
	profile, subject := d.Profile, d.Subject
	if d.Machine != nil {
		explanation.Machine, explanation.MACs = d.Machine.Name, d.Machine.MACs
		if profile == nil { // the problems are then those that `provision` would meet
			profile, subject = view.ProfileOf(d.Machine), d.Machine
		}
	} else if e.Discovered.Get(mac) != nil {
		explanation.Phase = api.PhaseDiscovered
	}
	if profile != nil {
		if explanation.Problems = e.problems(view, profile, subject); profile != profiles.Agent {
			explanation.Profile = profile.Spec().Name
		}
		switch files, ok := e.Releases.Status(profile, view.Arch(subject)); {
		case !ok, files.State == api.CacheReady:
		case files.State == api.CacheFailed:
			explanation.Problems = append(explanation.Problems, releases.Describe(files))
		default:
			explanation.Reasons = append(explanation.Reasons, releases.Describe(files))
		}
	}
	if e.DHCPObstacle != nil {
		if obstacle := e.DHCPObstacle(); obstacle != "" {
			explanation.Problems = append(explanation.Problems, obstacle)
		}
	}
	if e.CutOff != nil {
		if err := e.CutOff(); err != nil {
			explanation.Problems = append(explanation.Problems, err.Error()+"; this is from the daemon's last view")
		}
	}
	if node := e.Clusters.Explain(view, d.Machine, d.State); node != "" {
		explanation.Reasons = append(explanation.Reasons, node)
	}
	if d.State.Warning != "" {
		explanation.Reasons = append(explanation.Reasons, d.State.Warning)
	}
	return explanation
}

// LastBoot says where a machine's last boot stopped and why, or is "" if it has not been heard since the given time.
func (e *Explainer) LastBoot(machine *api.Machine, since time.Time) string {
	boots := splitBoots(e.Timeline.Of(machine.MACs))
	if refusal, found := e.refusalSince(boots, machine.MACs); found && refusal.Sure && refusal.Time.After(since) {
		return describeRefusal(refusal)
	}
	if len(boots) == 0 {
		return ""
	}
	switch found := e.diagnose(boots); {
	case found.event.Time.Before(since):
		return ""
	case found.cause == "":
		return found.summary
	default:
		return found.summary + ": " + found.cause
	}
}

// Progress tells how far the last boot of a machine with these MACs came, or is nil.
func (e *Explainer) Progress(macs []api.MAC) *api.Progress {
	boots := splitBoots(e.Timeline.Of(macs))
	if len(boots) == 0 {
		return nil
	}
	return new(e.progress(e.diagnose(boots), macs))
}

// Running is the revision that a machine was installed with or, if it runs in RAM, last booted. It may be nil.
func (e *Explainer) Running(view *inventory.View, machine *api.Machine) *api.Running {
	switch state := view.State(machine.Name); {
	case state.InService() && state.Installed != nil && state.Installed.Profile != "":
		return view.Running(machine, state.Installed.Profile, state.Installed.Revision, state.Installed.Time)
	case state.Phase != api.PhaseAvailable || state.Released:
		return nil
	}
	script := boot(e.Timeline.Of(machine.MACs)).lastStep(api.StepScript)
	if script == nil || script.Profile == "" {
		return nil
	}
	return view.Running(machine, script.Profile, script.Revision, script.Time)
}

func (e *Explainer) progress(d diagnosis, macs []api.MAC) api.Progress {
	progress := api.Progress{State: api.BootStopped, Step: d.event.Step, Time: d.event.Time}
	switch {
	case e.Timeline.Busy(macs):
		progress.State = api.BootRunning
	case d.cause == "":
		progress.State = api.BootComplete
	case time.Since(d.event.Time) < d.patience:
		progress.State = api.BootRunning
	}
	return progress
}

func (e *Explainer) problems(view *inventory.View, profile *profiles.Profile, machine *api.Machine) []string {
	var problems []string
	report, err := e.Site.NewChecker().Check(profile, machine, view)
	if err != nil {
		problems = append(problems, err.Error())
	}
	for _, problem := range report.Problems {
		problems = append(problems, problem.Error())
	}
	if report.Flaw != nil {
		problems = append(problems, report.Flaw.Error())
	}
	if e.HTTPOff {
		problems = append(problems, "this daemon runs with --http off, and serves no script")
	}
	return problems
}
