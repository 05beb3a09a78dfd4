// Package timeline records the steps of each machine's boots. Recording touches only memory; the disk and
// the log follow behind. Everything that the boot network can add to it is bounded.
package timeline

import (
	"cmp"
	"iter"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/firesteel/firesteel/api"
)

const (
	eventsPerMAC     = 64
	lookupsPerMAC    = 5
	filesPerMAC      = 15
	progressPerMAC   = 15
	powerPerMAC      = 10
	eventsPerUnknown = 16
	maxUnknown       = 2048
	maxRecent        = 10_000
	maxAddresses     = 1 << 17
	addressLifetime  = 10 * time.Minute
)

// Timeline is safe for concurrent use.
type Timeline struct {
	// Named reports whether something other than a machine names a MAC, whose events are then kept as a
	// machine's are. It is set before the first use.
	Named func(api.MAC) bool
	// Recorded is told of each new event, and must not block. It too is set before the first use.
	Recorded func(*Event)

	shared bool // other daemons add to it; set before the first use

	mu        sync.Mutex
	lastID    uint64
	known     map[api.MAC]*knownMAC
	unknown   *simplelru.LRU[api.MAC, []*Event] // kept apart, so that a flood of them pushes out nothing else
	heard     map[api.MAC]struct{}              // those of known with an event since TakeHeard
	takings   uint64                            // counts those calls, from 1
	recent    []*Event                          // of all MACs, in order
	addresses *simplelru.LRU[netip.Addr, sighting]
	downloads map[api.MAC]int      // how many are under way
	wake      chan struct{}        // closed at the next event; nil if nobody waits
	unsaved   map[api.MAC]struct{} // whose record is to be written, or deleted

	unsent      []*Event // to the other daemons
	unsentNoise int
}

type knownMAC struct {
	history
	// These spare an event two look-ups.
	unsaved bool
	heardIn uint64
}

type sighting struct {
	mac api.MAC
	at  time.Time
}

// New returns an empty timeline.
func New() *Timeline {
	t := &Timeline{known: map[api.MAC]*knownMAC{}, downloads: map[api.MAC]int{}, unsaved: map[api.MAC]struct{}{}, takings: 1}
	t.Named, t.Recorded, t.heard = func(api.MAC) bool { return false }, func(*Event) {}, map[api.MAC]struct{}{}
	t.unknown, _ = simplelru.NewLRU[api.MAC, []*Event](maxUnknown, nil)
	t.addresses, _ = simplelru.NewLRU[netip.Addr, sighting](maxAddresses, nil)
	return t
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// Record adds event, and gives it its ID.
func (t *Timeline) Record(event *Event) {
	event.stranger = event.Machine == "" && !t.Named(event.MAC)
	t.Recorded(event)
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	packed := coder{out: (*buffer)[:0]}
	packed.detail(event)
	*buffer = packed.out
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.enter(event, packed.out); t.shared {
		t.queue(event)
	}
}

// enter needs the lock.
func (t *Timeline) enter(event *Event, detail []byte) {
	// IDs follow the clock, so that they still grow after a restart that lost the latest events.
	t.lastID = max(t.lastID+1, uint64(max(0, event.Time.UnixMicro())))
	event.ID = t.lastID
	t.add(event, detail)
	if t.wake != nil {
		close(t.wake)
		t.wake = nil
	}
}

func (t *Timeline) add(event *Event, detail []byte) {
	if t.recent = append(t.recent, event); len(t.recent) > maxRecent+maxRecent/4 {
		t.recent = slices.Delete(t.recent, 0, len(t.recent)-maxRecent)
	}
	if event.stranger {
		events, _ := t.unknown.Peek(event.MAC)
		t.unknown.Add(event.MAC, append(events[max(0, len(events)+1-eventsPerUnknown):], event))
		return
	}
	h := t.known[event.MAC]
	if h == nil {
		h = new(knownMAC)
		t.known[event.MAC] = h
	}
	if event.foreign {
		h.insert(event, detail)
	} else {
		h.add(event, detail)
	}
	if !h.unsaved {
		h.unsaved, t.unsaved[event.MAC] = true, struct{}{}
	}
	t.hear(event.MAC, h)
}

func (t *Timeline) hear(mac api.MAC, h *knownMAC) {
	if h.heardIn != t.takings {
		h.heardIn, t.heard[mac] = t.takings, struct{}{}
	}
}

// Forget drops the history of mac, which no longer belongs to the machine that made it.
func (t *Timeline) Forget(mac api.MAC) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.known[mac] != nil {
		t.unsaved[mac] = struct{}{}
	}
	delete(t.known, mac)
	delete(t.heard, mac)
	t.unknown.Remove(mac)
}

// Of returns the events of the given MACs, oldest first.
func (t *Timeline) Of(macs []api.MAC) (events []*Event) {
	for _, mac := range macs {
		h, whileUnknown := t.lookUp(mac)
		events = h.unpack().appendEvents(append(events, whileUnknown...), mac)
	}
	t.Sort(events)
	return events
}

func (t *Timeline) lookUp(mac api.MAC) (h history, whileUnknown []*Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if known := t.known[mac]; known != nil {
		h = known.history
	}
	whileUnknown, _ = t.unknown.Peek(mac)
	return h, whileUnknown
}

// Backward yields the events of mac, the latest first. It makes no more than are taken.
func (t *Timeline) Backward(mac api.MAC) iter.Seq[*Event] {
	return func(yield func(*Event) bool) {
		h, whileUnknown := t.lookUp(mac)
		if len(whileUnknown) > 0 {
			slices.Backward(t.Of([]api.MAC{mac}))(func(_ int, event *Event) bool { return yield(event) })
			return
		}
		u := h.unpack()
		for _, m := range slices.Backward(u.marks) {
			if !yield(u.event(mac, m)) {
				return
			}
		}
	}
}

// TakeHeard returns the known MACs that have had an event since the last call. It has room for one caller.
func (t *Timeline) TakeHeard() map[api.MAC]struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	heard := t.heard
	t.heard, t.takings = map[api.MAC]struct{}{}, t.takings+1
	return heard
}

// Recent returns the latest events of all MACs that came after the given ID, oldest first.
func (t *Timeline) Recent(after uint64) []*Event {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(After(t.recent, after))
}

// After returns the part of events, which are in order, that came after the given ID.
func After(events []*Event, id uint64) []*Event {
	at, found := slices.BinarySearchFunc(events, id, func(e *Event, id uint64) int { return cmp.Compare(e.ID, id) })
	if found {
		at++
	}
	return events[at:]
}

// Changed returns a channel that is closed at the next event.
func (t *Timeline) Changed() <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.wake == nil {
		t.wake = make(chan struct{})
	}
	return t.wake
}

// Unknown lists the MACs that asked to boot while no machine had them, the latest first.
func (t *Timeline) Unknown() []api.MAC {
	t.mu.Lock()
	defer t.mu.Unlock()
	macs := t.unknown.Keys()
	slices.Reverse(macs)
	return macs
}

// Sighted notes that mac now has address. TFTP requests, and those of hand-written scripts, carry nothing else.
func (t *Timeline) Sighted(address netip.Addr, mac api.MAC) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if address.IsValid() {
		t.addresses.Add(address, sighting{mac, time.Now()})
	}
}

// At returns the MAC that was last seen with address, if that was lately.
func (t *Timeline) At(address netip.Addr) (api.MAC, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	seen, found := t.addresses.Peek(address)
	return seen.mac, found && time.Since(seen.at) < addressLifetime
}

// Downloading marks mac as busy until done is called, so that a long download is not taken for a stop.
func (t *Timeline) Downloading(mac api.MAC) (done func()) {
	change := func(by int) {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.downloads[mac] += by; t.downloads[mac] == 0 {
			delete(t.downloads, mac)
		}
	}
	change(1)
	return func() { change(-1) }
}

// Busy reports whether any of macs has a download under way.
func (t *Timeline) Busy(macs []api.MAC) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.ContainsFunc(macs, func(mac api.MAC) bool { return t.downloads[mac] > 0 })
}
