package timeline

import (
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/firesteel/firesteel/api"
)

// history is the events of one MAC, packed, since a fleet has millions. One boot is much like the last, so each
// detail is kept once, and an event is a mark of a few bytes. Adding only appends, so a copy can be read without a lock.
type history struct {
	details string // one text after the other
	marks   []byte // oldest first, with up to slack that are due to be dropped
	count   int
	lastID  uint64
	topID   uint64 // which is not the last where an event came late from another daemon
}

const slack = 16

type mark struct {
	id         uint64
	time, took uint64 // in microseconds
	detail     uint64 // its place among them
}

func (m mark) stamp(mac api.MAC, event *Event) {
	event.ID, event.MAC, event.Time, event.DurationMS = m.id, mac, time.UnixMicro(int64(m.time)).UTC(), float64(m.took)/1000
}

func (h *history) add(event *Event, detail []byte) {
	if h.count >= eventsPerMAC+slack {
		h.compact()
	}
	m := mark{id: event.ID, time: uint64(event.Time.UnixMicro()), took: uint64(max(0, math.Round(event.DurationMS*1000)))}
	var known string
	for c := (coder{reading: true, in: h.details}); ; m.detail++ {
		if c.in == "" {
			added := coder{out: []byte(h.details)}
			added.texts(new(string(detail)))
			h.details = string(added.out)
			break
		} else if c.texts(&known); known == string(detail) {
			break
		}
	}
	h.append(m)
}

func (h *history) compact() {
	var marks [eventsPerMAC + slack]mark
	before := h.details
	if *h = h.unpackInto(marks[:0]).pack(); h.details == before {
		h.details = before // the copy dies young
	}
}

func (h *history) append(m mark) {
	for _, field := range [...]uint64{m.id - h.lastID, m.id - m.time, m.took, m.detail} {
		h.marks = binary.AppendUvarint(h.marks, field)
	}
	h.count, h.lastID, h.topID = h.count+1, m.id, max(h.topID, m.id)
}

// unpacked is a history with only the marks that are within the limits.
type unpacked struct {
	details []string
	marks   []mark
}

// shares keeps a monitor that polls a machine's script, or a config with many files, from pushing its boot out.
var shares = map[api.Step]int{api.StepLookup: lookupsPerMAC, api.StepFile: filesPerMAC, api.StepProgress: progressPerMAC, api.StepPower: powerPerMAC}

func (h history) unpack() unpacked { return h.unpackInto(make([]mark, 0, h.count)) }

// unpackInto ends at anything that cannot be read.
func (h history) unpackInto(marks []mark) unpacked {
	var details []string
	var stepsOf [eventsPerMAC + slack]api.Step
	var sharesOf [len(stepsOf)]int
	for c := (coder{reading: true, in: h.details}); c.in != "" && len(details) < len(stepsOf); {
		var detail string
		at := len(details)
		c.texts(&detail)
		(&coder{reading: true, in: detail}).texts((*string)(&stepsOf[at]))
		details, sharesOf[at] = append(details, detail), shares[stepsOf[at]]
	}
	for m := range h.all {
		if m.detail >= uint64(len(details)) {
			break
		}
		if marks = append(marks, m); sharesOf[m.detail] > 0 {
			marks = limit(marks, sharesOf[m.detail], func(other mark) bool { return stepsOf[other.detail] == stepsOf[m.detail] })
		}
		marks = marks[max(0, len(marks)-eventsPerMAC):]
	}
	return unpacked{details, marks}
}

// all yields the marks, those that are due to be dropped too.
func (h history) all(yield func(mark) bool) {
	var m mark
	for rest := h.marks; len(rest) > 0; {
		var fields [4]uint64
		for i := range fields {
			var length int
			if fields[i], length = binary.Uvarint(rest); length <= 0 {
				return
			}
			rest = rest[length:]
		}
		id := m.id + fields[0]
		if m = (mark{id, id - fields[1], fields[2], fields[3]}); !yield(m) {
			return
		}
	}
}

// limit drops the oldest of the marks that are alike, if they are more than share.
func limit(marks []mark, share int, alike func(mark) bool) []mark {
	for i, m := range slices.Backward(marks) {
		if !alike(m) {
			continue
		}
		if share--; share < 0 {
			return slices.Delete(marks, i, i+1)
		}
	}
	return marks
}

// pack leaves out the details that no mark has.
func (u unpacked) pack() (h history) {
	const usualMark = 8                     // bytes
	var places [eventsPerMAC + slack]uint64 // from 1
	var details coder
	var used uint64
	h.marks = make([]byte, 0, (len(u.marks)+slack)*usualMark)
	for _, m := range u.marks {
		if places[m.detail] == 0 {
			used++
			places[m.detail] = used
			details.texts(&u.details[m.detail])
		}
		m.detail = places[m.detail] - 1
		h.append(m)
	}
	h.details = string(details.out)
	return h
}

func (u unpacked) event(mac api.MAC, m mark) *Event {
	event := new(Event)
	(&coder{reading: true, in: u.details[m.detail]}).detail(event)
	m.stamp(mac, event)
	return event
}

// appendEvents reads each detail once.
func (u unpacked) appendEvents(events []*Event, mac api.MAC) []*Event {
	alike, all := make([]*Event, len(u.details)), make([]Event, len(u.marks))
	for i, m := range u.marks {
		if alike[m.detail] == nil {
			alike[m.detail] = u.event(mac, m)
		}
		all[i] = *alike[m.detail]
		m.stamp(mac, &all[i])
		events = append(events, &all[i])
	}
	return events
}

// stored is the history's record: its details as one text, and then its marks.
func (h history) stored() []byte {
	c := coder{out: make([]byte, 0, binary.MaxVarintLen32+len(h.details)+len(h.marks))}
	c.texts(&h.details)
	return append(c.out, h.marks...)
}

// readStored leaves out the events of the machines that keep does not want, and what cannot be read. whole is false if
// there were any.
func readStored(data []byte, keep func(machine string) bool) (h history, whole bool) {
	length, start := binary.Uvarint(data)
	if start <= 0 || length > uint64(len(data)-start) {
		return h, false
	}
	h.details, h.marks = string(data[start:][:length]), data[start:][length:]
	var unwanted []bool
	c := coder{reading: true, in: h.details}
	for c.in != "" {
		var detail, step, machine string
		c.texts(&detail)
		(&coder{reading: true, in: detail}).texts(&step, &machine)
		unwanted = append(unwanted, !keep(machine))
	}
	again := history{details: h.details, marks: make([]byte, 0, len(h.marks))}
	for m := range h.all {
		if m.detail < uint64(len(unwanted)) && !unwanted[m.detail] {
			again.append(m)
		}
	}
	if c.broken || len(again.marks) != len(h.marks) || again.count > eventsPerMAC+slack || len(unwanted) > again.count {
		return again.unpack().pack(), false
	}
	return again, true
}
