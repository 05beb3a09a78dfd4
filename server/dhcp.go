package server

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync"

	"github.com/firesteel/firesteel/dhcp"
	"github.com/firesteel/firesteel/server/internal/leases"
	"github.com/firesteel/firesteel/server/internal/netboot"
	"github.com/firesteel/firesteel/store"
)

func (s *Server) listenDHCP(ctx context.Context, firmware *netboot.Handlers) error {
	if s.config.DHCP == Off {
		return nil
	}
	var err error
	config := dhcp.Config{
		Interfaces: s.config.Interfaces, Advertise: s.address.advertised.Addr(), Handler: firmware.DHCP, Log: s.config.Log,
		Machines: func() dhcp.Machines { return s.inventory.View() }, Trouble: firmware.Trouble,
	}
	if s.config.DHCP == dhcpServer {
		if err := s.openLeases(); errors.Is(err, store.ErrDamaged) && s.data.etcd == nil {
			return fmt.Errorf("%w, and was left as it is; move it aside to start without leases: clients keep their addresses "+
				"as they renew, but until then a new client may be offered one that is in use", err)
		} else if err != nil {
			return err
		}
		config.Leases, config.SharedLeases = s.leases, s.data.etcd != nil
	}
	if s.dhcp, err = dhcp.Listen(ctx, config); err != nil {
		return err
	}
	s.add(s.dhcp.Run, s.dhcp.Close)
	s.setLeasing(!config.SharedLeases)
	s.tasks = append(s.tasks, s.watchDHCP)
	return nil
}

func (s *Server) openLeases() error {
	file, err := s.data.open(leasesFile)
	if err != nil {
		return err
	}
	if s.leases, err = leases.Open(s.counted(leasesFile, file), s.config.Log); err != nil {
		return fmt.Errorf("%s %w", s.data.place(leasesFile), err)
	}
	if s.data.etcd == nil { // or else it is the leader's task
		s.tasks = append(s.tasks, s.leases.Run)
	}
	return nil
}

// leasing is where the daemon gives addresses.
type leasing struct {
	mu      sync.Mutex
	on      bool // not while another daemon leads
	subnets []netip.Prefix
}

func (s *Server) setLeasing(on bool) {
	s.leasing.mu.Lock()
	if s.leasing.on = on; !on {
		s.leasing.subnets = nil
		s.dhcp.DropNetworks()
	}
	s.leasing.mu.Unlock()
	s.serveNetworks()
}

// serveNetworks adds those that are not served yet.
func (s *Server) serveNetworks() {
	s.leasing.mu.Lock()
	defer s.leasing.mu.Unlock()
	if !s.leasing.on || len(s.leasing.subnets) == len(s.config.DHCPNetworks) {
		return
	}
	networks, _ := s.config.networks() // an error is an obstacle
	host, _ := hostAddresses()         // it has just been read
	networks = slices.DeleteFunc(networks, func(n dhcp.Network) bool { return slices.ContainsFunc(s.leasing.subnets, n.Subnet.Overlaps) })
	s.dhcp.AddNetworks(networks...)
	for _, network := range networks {
		var ranges []AddressRange
		for _, r := range network.Ranges {
			ranges = append(ranges, AddressRange(r))
		}
		s.leasing.subnets = append(s.leasing.subnets, network.Subnet)
		s.config.Log.Info("giving addresses", "subnet", network.Subnet, "ranges", fmt.Sprint(ranges))
		if doubt := maskDoubt(network.Subnet, host); doubt != "" {
			s.config.Log.Warn(doubt)
		}
	}
}
