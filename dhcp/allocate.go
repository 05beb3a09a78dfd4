package dhcp

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/firesteel/firesteel/api"
)

const (
	declineHold = 10 * time.Minute
	maxRelays   = 8 // remembered for each network
)

var (
	errFull     = errors.New("has no free address")
	errRefused  = errors.New("the client may not have this address")
	errNoRecord = errors.New("neither the client nor its address is known")
	errEnded    = errors.New("the lease ended before it was stored")
)

// applicant is a client at the moment that it asks.
type applicant struct {
	mac      api.MAC
	machine  *api.Machine // nil for an unknown MAC
	hostname string
	relay    netip.Addr // that it asks through, if any
	now      time.Time
	machines Machines
	isOurs   func(netip.Addr) bool
}

func (a applicant) reserved() netip.Addr {
	if a.machine == nil {
		return netip.Addr{}
	}
	return a.machine.Address
}

// noteRelay keeps the address of a relay from new clients, whichever way they come. Any packet can name a relay, so
// this ends no lease and no reservation.
func (p *pool) noteRelay(relay netip.Addr) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.Subnet.Contains(relay) && !slices.Contains(p.relays, relay) {
		p.relays = append(p.relays[max(0, len(p.relays)+1-maxRelays):], relay)
	}
}

// usable reports whether address is fit for a client.
func (p *pool) usable(address netip.Addr, a applicant) bool {
	return p.isHost(address) && address != p.Router && address != a.relay && !a.isOurs(address)
}

// permits reports whether a may have address, if it is free.
func (p *pool) permits(address netip.Addr, a applicant) bool {
	switch {
	case !p.usable(address, a):
		return false
	case address == a.reserved():
		return true
	case slices.Contains(p.relays, address) && !p.slots[address].leasedTo(a.mac, a.now):
		return false
	}
	return p.inRange(address) && a.machines.ReservedFor(address) == nil
}

func (p *pool) available(address netip.Addr, a applicant) bool {
	s := p.slots[address]
	return p.permits(address, a) && s.freeFor(a.mac, a.now) && (s != nil || len(p.slots) < maxSlots || address == a.reserved())
}

// reservation is the address that a must have, or why it cannot yet. It is neither if a is like any other client here.
func (p *pool) reservation(a applicant) (netip.Addr, error) {
	address, none := a.reserved(), netip.Addr{}
	s := p.slots[address]
	switch {
	case !p.Subnet.Contains(address):
		return none, nil
	case !p.usable(address, a):
		return none, fmt.Errorf("its address %s is that of this host, the router, a relay or the subnet itself; give the machine another", address)
	case s.freeFor(a.mac, a.now):
		return address, nil
	case s.declined(a.now):
		return none, fmt.Errorf("its address %s was found in use, and is kept back until %s; find the host that has it, or give the machine another",
			address, s.lease.Expires.UTC().Format(time.RFC3339))
	}
	holder, _ := s.holder(a.now)
	if slices.Contains(a.machine.MACs, holder) {
		return none, nil // another of its ports asked first
	}
	return none, fmt.Errorf("its address %s is still held by %s, which loses it at its next renewal; restart that client or, if it is gone, delete its lease", address, holder)
}

// offer chooses an address for a, and holds it for a short time.
func (p *pool) offer(a applicant, wanted netip.Addr) (netip.Addr, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	// A refusal may be lost, so only now is it sure that the client has left an address which it may not keep.
	if own := p.leased[a.mac]; own.leasedTo(a.mac, a.now) && !p.permits(own.lease.Address, a) {
		p.note(ended(own.lease, a.now))
	}
	address, err := p.choose(a, wanted)
	if err == nil {
		p.hold(address, a.mac, a.now)
	}
	return address, err
}

func (p *pool) choose(a applicant, wanted netip.Addr) (netip.Addr, error) {
	own := p.leased[a.mac]
	if reserved, err := p.reservation(a); reserved.IsValid() || (err != nil && !own.leasedTo(a.mac, a.now)) {
		return reserved, err
	}
	for _, s := range []*slot{own, p.offered[a.mac]} {
		if s != nil && p.available(s.lease.Address, a) {
			return s.lease.Address, nil
		}
	}
	if p.available(wanted, a) {
		return wanted, nil
	}
	if address, found := p.next(a.now, func(address netip.Addr) bool { return p.permits(address, a) }); found {
		return address, nil
	}
	if address, found := p.offeredToStranger(a); found {
		return address, nil
	}
	if len(p.Ranges) == 0 {
		return netip.Addr{}, fmt.Errorf("%s has only reserved addresses; give the machine an address in it, or the network a range", p.Subnet)
	}
	return netip.Addr{}, fmt.Errorf("%s %w; widen its range, or shorten its lease time", p.Subnet, errFull)
}

// offeredToStranger finds an address that a known machine may take from an unknown MAC which has yet to ask for it.
// Otherwise a flood of those would hold the whole range.
func (p *pool) offeredToStranger(a applicant) (netip.Addr, bool) {
	const sample = 64
	looked := 0
	for mac, s := range p.offered { // from a random place
		if looked++; a.machine == nil || looked > sample {
			break
		}
		if a.machines.Owner(mac) == nil && !s.lease.Expires.After(a.now) && p.permits(s.lease.Address, a) {
			return s.lease.Address, true
		}
	}
	return netip.Addr{}, false
}

// grant leases address to a. Unless it fails, done is called once the disk has answered, with the time to give.
func (p *pool) grant(a applicant, address netip.Addr, done func(time.Duration, error)) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.judge(a, address); err != nil {
		return err
	}
	lease := api.Lease{Address: address, MAC: a.mac, State: api.LeaseActive, Expires: a.now.Add(p.LeaseTime), Hostname: a.hostname}
	if s := p.slots[address]; s.leasedTo(a.mac, a.now) {
		lease.Expires = later(lease.Expires, s.lease.Expires) // if this ACK is lost, the client goes by the last one
	}
	var changes []api.Lease
	if own := p.leased[a.mac]; own.leasedTo(a.mac, a.now) && own.lease.Address != address {
		changes = append(changes, ended(own.lease, a.now))
	}
	changes = append(changes, lease)
	var tenure uint64 // set below, before the lock lets done read it
	err := p.store.Save(changes, func(err error) { done(p.settle(lease, &tenure, err)) })
	if err != nil {
		return err
	}
	p.withdraw(p.offered[a.mac])
	for _, change := range changes {
		p.record(change)
	}
	tenure = p.slots[address].tenure
	return nil
}

// judge says why a may not have the address that it asks for.
func (p *pool) judge(a applicant, address netip.Addr) error {
	own := p.leased[a.mac]
	reserved, blocked := p.reservation(a)
	switch {
	case reserved.IsValid() && address == reserved:
		return nil
	case reserved.IsValid():
		return errRefused
	case own.leasedTo(a.mac, a.now) && p.permits(own.lease.Address, a):
		if address == own.lease.Address {
			return nil
		}
		return errRefused // such as an OS that remembers another address than its firmware was just given
	case blocked != nil:
		return errRefused
	case p.available(address, a):
		return nil
	case own == nil && p.usable(address, a) && !p.inRange(address) && p.slots[address] == nil && a.machines.ReservedFor(address) == nil:
		return errNoRecord
	}
	return errRefused
}

// settle takes the disk's answer to a lease. If that was ended and taken again, the disk may have only its end.
// While the disk fails, a client may still have the rest of the lease that is on it, and so can boot.
func (p *pool) settle(lease api.Lease, tenure *uint64, err error) (time.Duration, error) {
	const worthGiving = time.Minute
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.slots[lease.Address]
	switch unbroken, rest := s.tenure == *tenure && s.lease.Expires.After(time.Now()), time.Until(s.durable); {
	case err == nil && unbroken:
		s.durable = lease.Expires
		return p.LeaseTime, nil
	case unbroken && rest >= worthGiving && !p.shared:
		return min(rest.Truncate(time.Second), p.LeaseTime), nil
	}
	return 0, cmp.Or(err, errEnded)
}

// awaits reports whether a can have its reservation here now.
func (p *pool) awaits(a applicant) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	address, _ := p.reservation(a)
	return address.IsValid()
}

func (p *pool) hasLease(a applicant) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.leased[a.mac].leasedTo(a.mac, a.now)
}

func (p *pool) release(a applicant, address netip.Addr) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s := p.slots[address]; s.leasedTo(a.mac, a.now) {
		p.note(ended(s.lease, a.now))
	}
}

// decline keeps address back, if it was given to a.
func (p *pool) decline(a applicant, address netip.Addr) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.slots[address]
	if s == nil || s.declined(a.now) {
		return false
	}
	if holder, held := s.holder(a.now); !held || holder != a.mac {
		return false
	}
	p.note(api.Lease{Address: address, MAC: a.mac, State: api.LeaseDeclined, Expires: a.now.Add(declineHold)})
	return true
}

// note records a change that no reply waits for. If its write is lost, a restart finds the lease that it ended.
func (p *pool) note(lease api.Lease) {
	_ = p.store.Save([]api.Lease{lease}, func(error) {})
	p.record(lease)
}

func ended(lease api.Lease, now time.Time) api.Lease {
	lease.Expires = now
	return lease
}
