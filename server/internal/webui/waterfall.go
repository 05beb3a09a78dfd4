package webui

import (
	"fmt"
	"time"

	"github.com/firesteel/firesteel/api"
)

// step is an event with its place in its boot.
type step struct {
	api.Event
	Elapsed string // from the boot's start to the step's
	// Waited is the machine's own time since the step before, and Served the step itself.
	Waited, Served bar
}

// bar is a stretch of a boot, in percent of the whole.
type bar struct{ X, Width string }

// waterfall takes events in the order that they ended.
func waterfall(events []api.Event) []step {
	began := func(e api.Event) time.Time {
		return e.Time.Add(-time.Duration(e.DurationMS * float64(time.Millisecond)))
	}
	first, last := began(events[0]), events[0].Time
	for _, event := range events {
		if began(event).Before(first) {
			first = began(event)
		}
		if event.Time.After(last) {
			last = event.Time
		}
	}
	stretch := func(from, to time.Time, least float64) bar {
		const room = 99 // leaves the last step its least width
		share := func(d time.Duration) float64 { return room * float64(d) / float64(max(last.Sub(first), 1)) }
		return bar{fmt.Sprintf("%.2f%%", share(from.Sub(first))), fmt.Sprintf("%.2f%%", max(least, share(to.Sub(from))))}
	}
	steps, previous := make([]step, len(events)), first
	for i, event := range events {
		steps[i] = step{
			Event: event, Elapsed: fmt.Sprintf("%.1fs", began(event).Sub(first).Seconds()),
			Waited: stretch(previous, began(event), 0), Served: stretch(began(event), event.Time, 1),
		}
		previous = event.Time
	}
	return steps
}
