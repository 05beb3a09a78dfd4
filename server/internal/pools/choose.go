package pools

import (
	"cmp"
	"container/heap"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/selector"
	"github.com/firesteel/firesteel/server/internal/discovery"
	"github.com/firesteel/firesteel/server/internal/inventory"
)

// chooser judges machines for one pool, or for one owner.
type chooser struct {
	pool      *api.Pool // nil for an owner
	anyOf     []selector.Selector
	preferred []weighted
	spreadBy  string
	// namesHardware is set where a machine may match only once its hardware was read.
	namesHardware bool
}

type weighted struct {
	selector.Selector
	weight int
}

func newChooser(pool *api.Pool) chooser {
	c := chooserOf([]api.Selector{pool.Selector}, pool.Prefer)
	c.pool, c.spreadBy = pool, pool.SpreadBy
	return c
}

// chooserOf takes selectors that were validated.
func chooserOf(anyOf []api.Selector, prefer []api.Preference) (c chooser) {
	for _, text := range anyOf {
		parsed, _ := selector.Parse(string(text))
		c.anyOf, c.namesHardware = append(c.anyOf, parsed), c.namesHardware || strings.Contains(string(text), discovery.LabelPrefix)
	}
	for _, preference := range prefer {
		parsed, _ := selector.Parse(string(preference.Selector))
		c.preferred = append(c.preferred, weighted{parsed, max(preference.Weight, 1)})
	}
	return c
}

func (c chooser) matches(m member) bool {
	labels := m.labels()
	return len(c.anyOf) == 0 || slices.ContainsFunc(c.anyOf, func(s selector.Selector) bool { return s.Matches(labels) })
}

func (m member) labels() map[string]string { return discovery.Labels(m.machine.Labels, m.Hardware) }

func (m member) isSpare() bool {
	return m.IsClaimable() && m.machine.Profile == "" && !m.machine.Protected
}

// matching lists the machines among some that the selector matches.
func (c chooser) matching(view *inventory.View, among iter.Seq[*api.Machine], keep func(member) bool) (found []member) {
	for machine := range among {
		if m := (member{machine, view.State(machine.Name)}); keep(m) && c.matches(m) {
			found = append(found, m)
		}
	}
	return found
}

func (c chooser) score(labels map[string]string) (sum int) {
	for _, preferred := range c.preferred {
		if preferred.Matches(labels) {
			sum += preferred.weight
		}
	}
	return sum
}

// rated is a machine that may be picked. The lower its rank, and then its group's load, its cost and the time that it was freed, the sooner.
type rated struct {
	member
	group      string
	rank, cost int
	freed      time.Time
}

// best picks up to count of the spare machines for a pool that has members: from the group with the fewest, the most preferred.
func (c chooser) best(spares, members []member, count int) []member {
	load := map[string]int{}
	for _, m := range members {
		load[m.labels()[c.spreadBy]]++
	}
	choices := make([]rated, len(spares))
	for i, m := range spares {
		labels := m.labels()
		choices[i] = rated{member: m, group: labels[c.spreadBy], cost: -c.score(labels)}
		if c.pool == nil { // an owner that gives up on a machine which hangs must not get it straight back
			choices[i].freed = m.Since
		}
	}
	return pick(choices, load, count, 1)
}

// worst picks up to count of some members to release, by rank: from the group with the most, the least preferred.
func (c chooser) worst(some, members []member, count int, rank func(member) int) []member {
	load := map[string]int{}
	for _, m := range members {
		load[m.labels()[c.spreadBy]]--
	}
	choices := make([]rated, len(some))
	for i, m := range some {
		labels := m.labels()
		choices[i] = rated{member: m, group: labels[c.spreadBy], rank: rank(m), cost: c.score(labels)}
	}
	return pick(choices, load, count, -1)
}

// pick breaks ties by name, in the given direction. Each pick adds to its group's load.
func pick(choices []rated, load map[string]int, count, direction int) (picked []member) {
	compare := func(a, b rated) int {
		return cmp.Or(a.rank-b.rank, load[a.group]-load[b.group], a.cost-b.cost, a.freed.Compare(b.freed), direction*strings.Compare(a.machine.Name, b.machine.Name))
	}
	byGroup := map[string][]rated{}
	for _, choice := range slices.SortedFunc(slices.Values(choices), compare) {
		byGroup[choice.group] = append(byGroup[choice.group], choice)
	}
	queue := &groups{compare: compare}
	for _, group := range byGroup {
		heap.Push(queue, group)
	}
	for len(picked) < count && queue.Len() > 0 {
		group := heap.Pop(queue).([]rated)
		picked = append(picked, group[0].member)
		if load[group[0].group]++; len(group) > 1 {
			heap.Push(queue, group[1:])
		}
	}
	return picked
}

// groups is a heap of sorted lists, by their first.
type groups struct {
	lists   [][]rated
	compare func(a, b rated) int
}

func (g *groups) Len() int           { return len(g.lists) }
func (g *groups) Less(i, j int) bool { return g.compare(g.lists[i][0], g.lists[j][0]) < 0 }
func (g *groups) Swap(i, j int)      { g.lists[i], g.lists[j] = g.lists[j], g.lists[i] }
func (g *groups) Push(list any)      { g.lists = append(g.lists, list.([]rated)) }

func (g *groups) Pop() any {
	last := g.lists[len(g.lists)-1]
	g.lists = g.lists[:len(g.lists)-1]
	return last
}
