package manifest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/sheet"
)

const namesShown = 5

// Warnings gathers those of one apply, so that many slight ones cannot hide a grave one.
type Warnings struct {
	all     []*folded
	byText  map[api.Finding]*folded
	byField map[string]int
}

// folded is a warning, and the further resources that have the same.
type folded struct {
	sheet.Warning
	turn   int // among the warnings about its field
	others []string
	count  int // of others, shown or not
}

// Add folds warning into an earlier one that says the same of another resource.
func (w *Warnings) Add(warning sheet.Warning) {
	if w.byText == nil {
		w.byText, w.byField = map[api.Finding]*folded{}, map[string]int{}
	}
	text := api.Finding{Kind: warning.Kind, Field: warning.Field, Machine: warning.Machine, Message: warning.Message}
	switch first := w.byText[text]; {
	case first == nil:
		first = &folded{Warning: warning}
		if warning.Weight == sheet.Loss { // so that each kind of loss is shown
			first.turn = w.byField[warning.Field]
			w.byField[warning.Field]++
		}
		w.all, w.byText[text] = append(w.all, first), first
	case first.Name != warning.Name:
		if first.count++; first.count <= namesShown {
			first.others = append(first.others, warning.Name)
		}
	}
}

// List returns up to MaxFindings, the gravest first, and then one that counts the rest.
// partial says that some were never added.
func (w *Warnings) List(partial bool) (list []api.Finding) {
	slices.SortStableFunc(w.all, func(a, b *folded) int { return cmp.Or(cmp.Compare(a.Weight, b.Weight), a.turn-b.turn) })
	var more, losses int
	for _, f := range w.all {
		if len(list) < MaxFindings {
			list = append(list, f.finding())
		} else if more += 1 + f.count; f.Weight == sheet.Loss {
			losses += 1 + f.count
		}
	}
	rest := fmt.Sprintf("%d more not shown", more)
	switch {
	case partial && more == 0:
		rest = "there may be more, which are not shown"
	case partial:
		rest = "at least " + rest
	case more == 0:
		return list
	}
	if losses > 0 {
		rest += fmt.Sprintf(", %d of them about something that is lost; --dry-run shows every change", losses)
	}
	return append(list, api.Finding{Message: rest})
}

func (f *folded) finding() api.Finding {
	finding, others := f.Finding, strings.Join(f.others, ", ")
	if f.count > namesShown {
		others += fmt.Sprintf(" and %d more", f.count-namesShown)
	}
	if f.count > 0 {
		finding.Message += " (also for " + others + ")"
	}
	return finding
}
