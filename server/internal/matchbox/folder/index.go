package folder

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
)

// Labels is what a request says of its machine.
type Labels map[string]string

// IsMAC reports whether the label or selector entry called key holds a MAC.
func IsMAC(key string) bool { return strings.EqualFold(key, "mac") }

// NormalMAC spells a MAC as matching needs it.
func NormalMAC(text string) (string, bool) {
	mac, err := net.ParseMAC(text)
	return mac.String(), err == nil
}

// Entry is a group that can match. It never changes.
type Entry struct {
	Group
	File  string // its name in groups/, without .json
	Wants Labels // the selector, with MACs in their normal spelling
	keys  []string
	text  string // the selector as it breaks ties
}

func newEntry(file string, group *Group) (*Entry, error) {
	e := &Entry{Group: *group, File: file, Wants: maps.Clone(group.Selector), keys: slices.Sorted(maps.Keys(group.Selector))}
	pairs := make([]string, len(e.keys))
	for i, key := range e.keys {
		if IsMAC(key) {
			var ok bool
			if e.Wants[key], ok = NormalMAC(group.Selector[key]); !ok {
				return nil, fmt.Errorf("selector.%s: %.60q is not a MAC address, such as 52:54:00:ab:cd:ef", key, group.Selector[key])
			}
		}
		pairs[i] = key + "=" + e.Wants[key]
	}
	slices.Sort(pairs)
	e.text = strings.Join(pairs, ",")
	return e, nil
}

// SelectorText is the selector on one line.
func (e *Entry) SelectorText() string { return "{" + e.text + "}" }

// byRank sorts the winner first: the most selector entries, then the greatest text, then the first file.
func byRank(a, b *Entry) int {
	return cmp.Or(cmp.Compare(len(b.keys), len(a.keys)), strings.Compare(b.text, a.text), strings.Compare(a.File+extension, b.File+extension))
}

// WhyLost says why e is not the group for labels, where winner, which may be nil, is.
func (e *Entry) WhyLost(labels Labels, winner *Entry) string {
	for _, key := range e.keys {
		if given, ok := labels[key]; !ok && e.Wants[key] != "" {
			return fmt.Sprintf("it wants %s=%s, and the request has no %[1]s", key, e.Wants[key])
		} else if given != e.Wants[key] {
			return fmt.Sprintf("it wants %s=%s, and the request has %.100q", key, e.Wants[key], given)
		}
	}
	switch {
	case len(e.keys) < len(winner.keys):
		return fmt.Sprintf("it matches too, with %d selector entries to the winner's %d", len(e.keys), len(winner.keys))
	case e.text != winner.text:
		return fmt.Sprintf("it matches too, with as many entries, and %s sorts before the winner's %s", e.SelectorText(), winner.SelectorText())
	}
	return "it has the same selector, and the winner's file name comes first"
}

// Matches reports whether labels meet the whole selector. An absent label counts as an empty one.
func (e *Entry) Matches(labels Labels) bool {
	return !slices.ContainsFunc(e.keys, func(key string) bool { return labels[key] != e.Wants[key] })
}

// index finds the winner with one look-up for each set of keys that selectors use, however many groups there are.
type index struct {
	shapes map[string]*shape
	macs   map[string]int // how many selector entries name each
}

type shape struct {
	keys     []string
	byValues map[string][]*Entry // each list is in the order of rank
}

func newIndex() index { return index{shapes: map[string]*shape{}, macs: map[string]int{}} }

// join makes one text of parts that no other parts give.
func join(keys []string, part func(key string) string) string {
	var text []byte
	for _, key := range keys {
		text = append(append(strconv.AppendInt(text, int64(len(part(key))), 10), ':'), part(key)...)
	}
	return string(text)
}

func (l Labels) valuesOf(keys []string) string {
	return join(keys, func(key string) string { return l[key] })
}

func (e *Entry) shapeName() string { return join(e.keys, func(key string) string { return key }) }

func (x index) add(e *Entry) {
	s := x.shapes[e.shapeName()]
	if s == nil {
		s = &shape{keys: e.keys, byValues: map[string][]*Entry{}}
		x.shapes[e.shapeName()] = s
	}
	values := e.Wants.valuesOf(e.keys)
	at, _ := slices.BinarySearchFunc(s.byValues[values], e, byRank)
	s.byValues[values] = slices.Insert(s.byValues[values], at, e)
	x.countMACs(e, 1)
}

func (x index) remove(e *Entry) {
	s, values := x.shapes[e.shapeName()], e.Wants.valuesOf(e.keys)
	if s.byValues[values] = slices.DeleteFunc(s.byValues[values], func(other *Entry) bool { return other == e }); len(s.byValues[values]) == 0 {
		delete(s.byValues, values)
	}
	if len(s.byValues) == 0 {
		delete(x.shapes, e.shapeName())
	}
	x.countMACs(e, -1)
}

func (x index) countMACs(e *Entry, by int) {
	for key, mac := range e.Wants {
		if !IsMAC(key) {
			continue
		}
		if x.macs[mac] += by; x.macs[mac] == 0 {
			delete(x.macs, mac)
		}
	}
}

func (x index) winner(labels Labels) (best *Entry) {
	for _, s := range x.shapes {
		if labels == nil && len(s.keys) > 0 {
			continue
		}
		if found := s.byValues[labels.valuesOf(s.keys)]; len(found) > 0 && (best == nil || byRank(found[0], best) < 0) {
			best = found[0]
		}
	}
	return best
}
