package server

import (
	"context"

	"github.com/firesteel/firesteel/dhcp"
	"github.com/firesteel/firesteel/server/internal/netboot"
)

func (s *Server) listenDHCP(ctx context.Context, firmware *netboot.Handlers) error {
	if s.config.DHCP == Off {
		return nil
	}
	server, err := dhcp.Listen(ctx, dhcp.Config{
		Interfaces: s.config.Interfaces, Advertise: s.address.advertised.Addr(), Handler: firmware.DHCP, Log: s.config.Log,
	})
	if err == nil {
		s.add(server.Run, server.Close)
	}
	return err
}
