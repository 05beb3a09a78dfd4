package dhcp

import (
	"container/heap"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/firesteel/firesteel/api"
)

const (
	offerHold = 30 * time.Second
	// maxSlots bounds what forged MACs can make a network with a vast range hold, in memory and on disk.
	maxSlots = 1 << 17
)

// slot is an address that has been leased or offered.
type slot struct {
	lease     api.Lease // the last one; if there was none, only its Address is set
	tenure    uint64    // counts the changes of lease other than renewals
	durable   time.Time // until when the disk is known to have this tenure
	offeredTo api.MAC
	offerEnds time.Time
	due       time.Time // when it is next worth trying for a new client
	index     int       // in the queue; -1 outside the ranges
}

// holder is the client that has the address, or an offer of it.
func (s *slot) holder(now time.Time) (mac api.MAC, held bool) {
	if s.lease.Expires.After(now) {
		return s.lease.MAC, true
	}
	return s.offeredTo, s.offerEnds.After(now)
}

func (s *slot) declined(now time.Time) bool {
	return s.lease.State == api.LeaseDeclined && s.lease.Expires.After(now)
}

// leasedTo is false for a nil slot.
func (s *slot) leasedTo(mac api.MAC, now time.Time) bool {
	return s != nil && s.lease.MAC == mac && s.lease.State == api.LeaseActive && s.lease.Expires.After(now)
}

// freeFor is true for a nil slot.
func (s *slot) freeFor(mac api.MAC, now time.Time) bool {
	if s == nil {
		return true
	}
	holder, held := s.holder(now)
	return !held || (holder == mac && !s.declined(now))
}

// pool is who has which address in one network. It runs ahead of the disk: an address is taken from the
// moment that its write is queued, and stays so if the write fails.
type pool struct {
	Network
	store  Leases
	shared bool // see Config.SharedLeases

	mu      sync.Mutex
	slots   map[netip.Addr]*slot
	leased  map[api.MAC]*slot // each client's last lease, which may have ended
	offered map[api.MAC]*slot
	fresh   []Range // what is left of the first pass through the ranges
	queue   queue
	relays  []netip.Addr
}

func newPool(network Network, store Leases, stored []api.Lease) *pool {
	p := &pool{
		Network: network, store: store, fresh: slices.Clone(network.Ranges),
		slots: map[netip.Addr]*slot{}, leased: map[api.MAC]*slot{}, offered: map[api.MAC]*slot{},
	}
	for _, lease := range stored { // the latest comes last, and so is its client's
		if p.Subnet.Contains(lease.Address) {
			p.record(lease)
			p.slots[lease.Address].durable = lease.Expires
		}
	}
	return p
}

// slotOf makes the slot if there is none.
func (p *pool) slotOf(address netip.Addr) *slot {
	s := p.slots[address]
	if s == nil {
		s = &slot{lease: api.Lease{Address: address}, index: -1}
		p.slots[address] = s
		if p.inRange(address) {
			heap.Push(&p.queue, s)
		}
	}
	return s
}

func (p *pool) schedule(s *slot, due time.Time) {
	if s.due = due; s.index >= 0 {
		heap.Fix(&p.queue, s.index)
	}
}

// record makes lease the last one of its address.
func (p *pool) record(lease api.Lease) {
	s := p.slotOf(lease.Address)
	p.withdraw(s)
	if p.leased[s.lease.MAC] == s {
		delete(p.leased, s.lease.MAC)
	}
	if lease.MAC != s.lease.MAC || lease.State != s.lease.State || lease.Expires.Before(s.lease.Expires) {
		s.tenure, s.durable = s.tenure+1, time.Time{}
	}
	if s.lease = lease; lease.State == api.LeaseActive {
		p.leased[lease.MAC] = s
	}
	p.schedule(s, lease.Expires)
}

// hold keeps address for mac until it has had time to ask for it. A client has one offer at most.
func (p *pool) hold(address netip.Addr, mac api.MAC, now time.Time) {
	s := p.slotOf(address)
	p.withdraw(p.offered[mac])
	p.withdraw(s)
	s.offeredTo, s.offerEnds, p.offered[mac] = mac, now.Add(offerHold), s
	p.schedule(s, later(s.lease.Expires, s.offerEnds))
}

// withdraw ends the offer of s, which may be nil.
func (p *pool) withdraw(s *slot) {
	if s != nil && p.offered[s.offeredTo] == s {
		delete(p.offered, s.offeredTo)
		s.offerEnds = time.Time{}
		p.schedule(s, s.lease.Expires)
	}
}

// next finds a free address that is acceptable: one never used, or else the one that has been free for longest.
// One that is not acceptable is set aside for a while, so that no request goes through the ranges.
func (p *pool) next(now time.Time, acceptable func(netip.Addr) bool) (netip.Addr, bool) {
	for len(p.fresh) > 0 && len(p.slots) < maxSlots {
		address := p.fresh[0].First
		if p.fresh[0].First = address.Next(); !address.Less(p.fresh[0].Last) {
			p.fresh = p.fresh[1:]
		}
		if p.slots[address] != nil {
			continue
		}
		if acceptable(address) {
			return address, true
		}
		p.schedule(p.slotOf(address), now.Add(offerHold))
	}
	for len(p.queue) > 0 && !p.queue[0].due.After(now) {
		if address := p.queue[0].lease.Address; acceptable(address) {
			return address, true
		}
		p.schedule(p.queue[0], now.Add(offerHold))
	}
	return netip.Addr{}, false
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// queue is a heap of the slots within the ranges, the first due on top. None ever leaves it.
type queue []*slot

func (q queue) Len() int           { return len(q) }
func (q queue) Less(i, j int) bool { return q[i].due.Before(q[j].due) }

func (q queue) Swap(i, j int) {
	q[i], q[j] = q[j], q[i]
	q[i].index, q[j].index = i, j
}

func (q *queue) Push(s any) {
	s.(*slot).index = len(*q)
	*q = append(*q, s.(*slot))
}

func (q *queue) Pop() any { panic("a slot left the queue") }
