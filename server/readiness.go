package server

import (
	"context"
	"net"
	"slices"
	"time"

	"github.com/firesteel/firesteel/internal/wait"
)

// obstacle is what keeps DHCP from answering machines.
type obstacle struct {
	brief  string // for /readyz, which anyone may ask
	detail string
}

// dhcpObstacle is the zero value if there is none.
func (s *Server) dhcpObstacle() obstacle {
	if s.config.DHCP == Off {
		return obstacle{}
	}
	if err := s.dhcp.Err(); err != nil {
		return obstacle{"DHCP waits for an interface; the log says why", "DHCP waits for an interface: " + err.Error()}
	}
	host, _ := hostAddresses() // without them, it says that there is none
	for _, name := range s.config.Interfaces {
		text := ""
		switch link, err := net.InterfaceByName(name); {
		case err != nil: // which DHCP is about to find
		case link.Flags&net.FlagRunning == 0:
			text = "DHCP waits for " + name + ", which is down or has no carrier"
		case slices.Contains(s.config.unaddressed(host), name) && (s.config.Advertise == "" || s.config.DHCP == dhcpServer):
			text = "DHCP waits for " + name + " to have an IPv4 address"
		}
		if text != "" {
			return obstacle{text, text}
		}
	}
	if _, err := s.config.networks(); err != nil {
		return obstacle{"a DHCP network cannot be served; the log says why", "a DHCP network cannot be served: " + err.Error()}
	}
	return obstacle{}
}

// watchDHCP serves each network once its interface has an address, and logs an obstacle that lasts.
func (s *Server) watchDHCP(ctx context.Context) error {
	var seen, logged obstacle
	if s.dhcp.Err() != nil { // a mistyped name is told at once
		seen = s.dhcpObstacle()
	}
	for going := true; going; going = wait.For(ctx, time.Second) {
		s.serveNetworks()
		switch now := s.dhcpObstacle(); {
		case now != seen:
			seen = now
		case now == logged:
		case now == obstacle{}:
			logged = now
			s.config.Log.Info("DHCP no longer waits")
		default:
			logged = now
			s.config.Log.Warn(now.detail)
		}
	}
	return nil
}
