package promise

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

// Facts are the things that are promised, by name. As text each is a line: its name and its traits, between tabs.
type Facts map[string]Traits

// Traits are what is promised of one thing. An empty one is the same as none.
type Traits map[string]string

// Change is a trait that differs from the baseline.
type Change struct {
	Name, Trait string
	Was, Now    string
	New         bool // the baseline lacks the whole thing
}

// Rule reports whether a change is a break. A thing that is gone always is.
type Rule func(change Change, baseline Facts) bool

// List is the value of a trait that is a set.
func List(items []string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(items))), ",")
}

// Shrinks reports whether a List has lost an item.
func (c Change) Shrinks() bool {
	now := strings.Split(c.Now, ",")
	return c.Was != "" && slices.ContainsFunc(strings.Split(c.Was, ","), func(item string) bool { return !slices.Contains(now, item) })
}

// Hold fails the test unless the baseline at path equals f.
func (f Facts) Hold(t testing.TB, path string, rule Rule) {
	t.Helper()
	Hold(t, path, f.String(), func(baseline string) []string { return f.Breaks(baseline, rule) })
}

// Breaks names what f has lost of a baseline.
func (f Facts) Breaks(baseline string, rule Rule) (breaks []string) {
	was, now := parseFacts(baseline), parseFacts(f.String())
	for name := range was {
		if now[name] == nil {
			breaks = append(breaks, name+": removed")
		}
	}
	for name, traits := range now {
		both := maps.Clone(traits)
		maps.Copy(both, was[name])
		for trait := range both {
			c := Change{Name: name, Trait: trait, Was: was[name][trait], Now: traits[trait], New: was[name] == nil}
			if c.Was != c.Now && rule(c, was) {
				breaks = append(breaks, fmt.Sprintf("%s: %s was %s, and is %s", name, trait, cmp.Or(c.Was, "unset"), cmp.Or(c.Now, "unset")))
			}
		}
	}
	slices.Sort(breaks)
	return breaks
}

var oneField = strings.NewReplacer("\t", `\t`, "\n", `\n`)

func (f Facts) String() string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(f)) {
		text.WriteString(name)
		for _, trait := range slices.Sorted(maps.Keys(f[name])) {
			if value := f[name][trait]; value != "" {
				fmt.Fprintf(&text, "\t%s=%s", trait, oneField.Replace(value))
			}
		}
		text.WriteByte('\n')
	}
	return text.String()
}

func parseFacts(text string) Facts {
	facts := Facts{}
	for line := range strings.Lines(text) {
		fields, traits := strings.Split(strings.TrimSuffix(line, "\n"), "\t"), Traits{}
		for _, field := range fields[1:] {
			trait, value, _ := strings.Cut(field, "=")
			traits[trait] = value
		}
		facts[fields[0]] = traits
	}
	return facts
}
