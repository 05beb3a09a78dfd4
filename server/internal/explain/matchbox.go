package explain

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/server/internal/decision"
	"github.com/firesteel/firesteel/server/internal/inventory"
	"github.com/firesteel/firesteel/server/internal/matchbox/folder"
	"github.com/firesteel/firesteel/server/internal/matchbox/web"
	"github.com/firesteel/firesteel/server/internal/render"
)

const maxListed = 20

// WithFolder extends d, the inventory's decision, by what the Matchbox folder would give mac if it booted now.
// The query is that of its last request for a script, since only iPXE knows its other labels.
func (e *Explainer) WithFolder(d decision.Decision, mac api.MAC) (decision.Decision, web.Query) {
	if e.Folder == nil {
		return d, web.Query{}
	}
	raw := "mac=" + mac.String()
	for _, event := range e.Timeline.Of([]api.MAC{mac}) {
		raw = cmp.Or(event.Query, raw)
	}
	query := web.ParseQuery(raw)
	invited := e.Matchbox.ForFirmware(d, mac)
	if !invited.Matchbox && !e.DHCPOff && raw == "mac="+mac.String() {
		return invited, query
	}
	if d = e.Matchbox.ForRequest(d, mac, query.Labels); d.Matchbox && !invited.Matchbox && !e.DHCPOff {
		d.Uninvited()
	}
	return d, query
}

// Port picks the MAC by which to explain machine: one that a Matchbox group takes, or else its first.
func (e *Explainer) Port(view *inventory.View, machine *api.Machine) api.MAC {
	for _, mac := range machine.MACs {
		if d, _ := e.WithFolder(decision.Decide(view, e.Discovered, mac, time.Now()), mac); d.Group != nil {
			return mac
		}
	}
	return machine.MACs[0]
}

// choice says how each group fares with query. The groups that come nearest to matching are listed first.
func (e *Explainer) choice(query web.Query) *api.MatchboxChoice {
	entries, broken := e.Folder.Folder.Groups()
	_, brokenProfiles := e.Folder.Folder.Profiles()
	winner := e.Folder.Folder.Select(query.Labels)
	choice := &api.MatchboxChoice{Labels: query.Labels, Groups: len(entries)}
	if winner != nil {
		choice.Group, choice.Profile = winner.File, winner.Profile
	}
	nearness := func(entry *folder.Entry) (shared int) {
		for key, value := range entry.Wants {
			if query.Labels[key] == value {
				shared++
			}
		}
		if entry.Matches(query.Labels) {
			shared += 1 << 20
		}
		return shared
	}
	entries = slices.DeleteFunc(entries, func(entry *folder.Entry) bool { return entry.File == choice.Group && winner != nil })
	slices.SortStableFunc(entries, func(a, b *folder.Entry) int { return cmp.Compare(nearness(b), nearness(a)) })
	for _, entry := range entries[:min(len(entries), maxListed)] {
		if winner != nil || !entry.Matches(query.Labels) { // unless it was written just now
			choice.Losers = append(choice.Losers, api.MatchboxLoser{Group: entry.File, Reason: entry.WhyLost(query.Labels, winner)})
		}
	}
	for i, err := range append(broken, brokenProfiles...) {
		if i == maxListed {
			choice.Broken = append(choice.Broken, fmt.Sprintf("and %d more", len(broken)+len(brokenProfiles)-i))
			break
		}
		choice.Broken = append(choice.Broken, err.Error())
	}
	return choice
}

// folderProblems finds what would stop a boot from group.
func (e *Explainer) folderProblems(group *folder.Entry, query web.Query) (problems []string) {
	script, err := e.Folder.Render(web.IPXE, group, query)
	if err != nil {
		return []string{err.Error()}
	}
	plan := render.PlanOfForeign(script, e.Site.URL())
	for _, name := range slices.Concat(plan.Kernels, plan.Initrds) {
		if problem := e.Site.Examine(name); problem != "" {
			problems = append(problems, problem)
		}
	}
	if _, err := e.Folder.Render(web.Ignition, group, query); err != nil && plan.Config {
		problems = append(problems, err.Error())
	}
	return problems
}
