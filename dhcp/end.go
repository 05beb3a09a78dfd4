package dhcp

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"github.com/firesteel/firesteel/api"
)

// EndLease frees an address whose client has gone without releasing it. It returns once that is durable.
func (s *Server) EndLease(ctx context.Context, address netip.Addr) error {
	stored := make(chan error, 1)
	if err := s.end(address, func(err error) { stored <- err }); err != nil {
		return err
	}
	select {
	case err := <-stored:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Server) end(address netip.Addr, done func(error)) error {
	s.leasing.RLock()
	defer s.leasing.RUnlock()
	if s.config.SharedLeases && len(s.networks()) == 0 {
		return errors.New("this server gives no addresses now")
	}
	n := containing(s.networks(), address)
	if n == nil { // it is from a network that is no longer served
		return s.config.Leases.Save([]api.Lease{{Address: address, State: api.LeaseActive, Expires: time.Now()}}, done)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	slot := n.slots[address]
	if slot == nil {
		return fmt.Errorf("%s was never leased", address)
	}
	lease := ended(slot.lease, time.Now())
	if err := n.store.Save([]api.Lease{lease}, done); err != nil {
		return err
	}
	n.record(lease)
	return nil
}
