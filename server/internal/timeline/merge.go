package timeline

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	"github.com/firesteel/firesteel/api"
)

// Sort puts events in the order in which they happened. Another daemon's get their IDs as they arrive, which is later.
func (t *Timeline) Sort(events []*Event) {
	slices.SortFunc(events, func(a, b *Event) int {
		if t.shared && !a.Time.Equal(b.Time) {
			return a.Time.Compare(b.Time)
		}
		return cmp.Compare(a.ID, b.ID)
	})
}

func detailOf(event *Event) []byte {
	var c coder
	c.detail(event)
	return c.out
}

// merge adds those of another daemon's events that it does not have yet.
func (t *Timeline) merge(events []*Event) {
	for _, event := range events {
		event.foreign, event.stranger = true, event.Machine == "" && !t.Named(event.MAC)
		detail := detailOf(event)
		t.mu.Lock()
		if t.isNew(event, detail) {
			t.enter(event, detail)
			t.sight(event)
		}
		t.mu.Unlock()
	}
}

// isNew is false too for an event that is so old that its history has no room for it.
func (t *Timeline) isNew(event *Event, detail []byte) bool {
	if event.stranger {
		events, _ := t.unknown.Peek(event.MAC)
		return !slices.ContainsFunc(events, func(other *Event) bool { return other.Time.Equal(event.Time) && other.Message == event.Message })
	}
	known, at := t.known[event.MAC], uint64(event.Time.UnixMicro())
	if known == nil {
		return true
	}
	u := known.unpack()
	if len(u.marks) == eventsPerMAC && at < u.marks[0].time {
		return false
	}
	return !slices.ContainsFunc(u.marks, func(m mark) bool { return m.time == at && u.details[m.detail] == string(detail) })
}

// sight lets this daemon tell whose a request is, although another saw the start of that boot.
func (t *Timeline) sight(event *Event) {
	address, err := netip.ParseAddr(event.Address)
	if err != nil || (event.Step != api.StepLease && event.Step != api.StepScript) || time.Since(event.Time) >= addressLifetime {
		return
	}
	if seen, _ := t.addresses.Peek(address); seen.at.Before(event.Time) {
		t.addresses.Add(address, sighting{event.MAC, event.Time})
	}
}

// insert is add for an event that may be earlier than the last.
func (h *history) insert(event *Event, detail []byte) {
	h.add(event, detail)

	marks := slices.AppendSeq(make([]mark, 0, h.count), h.all)
	byTime := func(a, b mark) int { return cmp.Compare(a.time, b.time) }
	if slices.IsSortedFunc(marks, byTime) {
		return
	}
	slices.SortStableFunc(marks, byTime)
	*h = history{details: h.details}
	for _, m := range marks {
		h.append(m)
	}
}
