package pools

import (
	"maps"
	"slices"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/suggest"
	"github.com/firesteel/firesteel/server/internal/discovery"
	"github.com/firesteel/firesteel/server/internal/inventory"
)

// warnOfLabels names those that a pool asks for and no machine has, since they may be mistyped.
func (p *Pass) warnOfLabels(c chooser) {
	known := map[string]bool{"": true}
	for machine := range p.Machines() {
		for key := range machine.Labels {
			known[key] = true
		}
	}
	wanted := append(c.anyOf[0].Keys(), c.pool.SpreadBy)
	for _, preferred := range c.preferred {
		wanted = append(wanted, preferred.Keys()...)
	}
	for _, key := range slices.Compact(slices.Sorted(slices.Values(wanted))) {
		if !known[key] && !discovery.IsLabel(key) && p.Count(api.KindMachine) > 0 {
			p.warn(c.pool, "no machine has the label %.80q%s", key, suggest.Hint(key, maps.Keys(known)))
		}
	}
}

// WarnOfOutdated tells of the machines that a write puts out of date.
func (p *Pass) WarnOfOutdated(before *inventory.View) {
	for pool := range p.Pools() {
		latest := p.Latest(pool)
		if earlier := before.Pool(pool.Name); earlier == nil || before.Latest(earlier) == latest {
			continue
		}
		if old := filter(membersOf(p.View, pool.Name), func(m member) bool { return m.isOutdated(p.View, latest) }); len(old) > 0 {
			p.warn(pool, "has %s out of date, and nothing is reinstalled until `firesteel rollout start %s`", machinesIn(len(old)), pool.Name)
		}
	}
}
