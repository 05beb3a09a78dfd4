package server

import (
	"context"
	"errors"
	"fmt"

	"github.com/firesteel/firesteel/dhcp"
	"github.com/firesteel/firesteel/server/internal/leases"
	"github.com/firesteel/firesteel/server/internal/netboot"
	"github.com/firesteel/firesteel/store"
)

func (s *Server) listenDHCP(ctx context.Context, firmware *netboot.Handlers) error {
	if s.config.DHCP == Off {
		return nil
	}
	networks, err := s.config.networks()
	if err != nil {
		return err
	}
	config := dhcp.Config{
		Interfaces: s.config.Interfaces, Advertise: s.address.advertised.Addr(), Handler: firmware.DHCP, Log: s.config.Log,
		Networks: networks, Machines: func() dhcp.Machines { return s.inventory.View() }, Trouble: firmware.Trouble,
	}
	if len(networks) > 0 {
		if err := s.openLeases(); errors.Is(err, store.ErrDamaged) {
			return fmt.Errorf("%w, and was left as it is; move it aside to start without leases: clients keep their addresses "+
				"as they renew, but until then a new client may be offered one that is in use", err)
		} else if err != nil {
			return err
		}
		config.Leases = s.leases
		s.logNetworks(networks)
	}
	if s.dhcp, err = dhcp.Listen(ctx, config); err == nil {
		s.add(s.dhcp.Run, s.dhcp.Close)
	}
	return err
}

func (s *Server) openLeases() error {
	file, err := s.data.open(leasesFile)
	if err != nil {
		return err
	}
	if s.leases, err = leases.Open(s.counted(leasesFile, file), s.config.Log); err != nil {
		return fmt.Errorf("%s %w", s.data.path(leasesFile), err)
	}
	s.tasks = append(s.tasks, s.leases.Run)
	return nil
}

func (s *Server) logNetworks(networks []dhcp.Network) {
	host, _ := hostAddresses() // it has just been read
	for i, network := range networks {
		s.config.Log.Info("giving addresses", "subnet", network.Subnet, "ranges", fmt.Sprint(s.config.DHCPNetworks[i].Ranges))
		if doubt := maskDoubt(network.Subnet, host); doubt != "" {
			s.config.Log.Warn(doubt)
		}
	}
}
