package webui

import (
	"net/http"
	"slices"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/server/internal/listing"
)

const (
	pageSize = 100
	// bootStopped stands beside the phases in the filter.
	bootStopped = "boot-stopped"
)

type fleetView struct {
	Filter   filter
	Problem  string // with the filter
	Empty    bool   // there is no machine at all
	Tiles    []tile
	Machines []*api.Machine

	First, Last, Found int
	Previous, Next     string
}

// tile counts the machines of one phase that the rest of the filter finds.
type tile struct {
	Value, Name string
	Count       int
}

func (v *visit) fleet() error {
	f, err := readFilter(v.r.URL.Query())
	p := page[*fleetView]{Title: "Fleet", Section: "fleet", Live: true, Data: &fleetView{Filter: f}}
	if err != nil {
		p.Status, p.Data.Problem = http.StatusBadRequest, err.Error()
		p.Data.Tiles = tiles(nil)
	} else {
		v.survey(p.Data)
	}
	show(v, "fleet", p)
	return nil
}

func (s *site) survey(fleet *fleetView) {
	view, f := s.Lister.Inventory.View(), fleet.Filter
	stopped, counts := s.Lister.Explainer.Stopped(view), map[string]int{}
	var found []listing.Item
	var toRead []*api.Machine
	fleet.Empty = true
	for item := range s.Lister.After(view, api.KindMachine, "") {
		if fleet.Empty = false; !f.finds(item) {
			continue
		}
		if f.Power != "" { // the filter is only as good as what is known of those that it leaves out
			if toRead = append(toRead, item.Resource.(*api.Machine)); !f.takesPower(s.Lister.Driver.LastPower(item.Name())) {
				continue
			}
		}
		groups := []string{"", string(item.State.Phase)}
		if stopped[item.Name()] != "" {
			groups = append(groups, bootStopped)
		}
		for _, group := range groups {
			counts[group]++
		}
		if slices.Contains(groups, f.Phase) {
			found = append(found, item)
		}
	}
	fleet.Tiles = tiles(counts)
	var shown []*api.Machine
	for _, item := range fleet.turnToPage(found) {
		fleet.Machines, shown = append(fleet.Machines, s.Lister.Show(item).(*api.Machine)), append(shown, item.Resource.(*api.Machine))
	}
	s.Lister.Driver.RefreshPower(append(shown, toRead...))
}

func tiles(counts map[string]int) []tile {
	all := []tile{{"", "all", counts[""]}}
	for _, phase := range []api.Phase{api.PhaseDiscovered, api.PhaseAvailable, api.PhaseProvisioning, api.PhaseProvisioned, api.PhaseReleasing, api.PhaseFailed} {
		all = append(all, tile{string(phase), string(phase), counts[string(phase)]})
	}
	return append(all, tile{bootStopped, "boot stopped", counts[bootStopped]})
}

// turnToPage returns the page that the filter asks for, or the nearest that there is.
func (fleet *fleetView) turnToPage(found []listing.Item) []listing.Item {
	page := max(1, min(fleet.Filter.Page, (len(found)+pageSize-1)/pageSize))
	fleet.First, fleet.Last, fleet.Found = (page-1)*pageSize+1, min(page*pageSize, len(found)), len(found)
	if page > 1 {
		fleet.Previous = fleet.Filter.link(page - 1)
	}
	if fleet.Last < len(found) {
		fleet.Next = fleet.Filter.link(page + 1)
	}
	return found[fleet.First-1 : fleet.Last]
}
