//go:build linux

package crowd

import (
	"io"
	"sync/atomic"

	"github.com/insomniacslk/dhcp/dhcpv4"
	"golang.org/x/sync/errgroup"
)

// Downloads has the first machines fetch the UEFI loader all at once.
func (h *Hall) Downloads(machines int) error {
	const name = "snponly.efi"
	files, err := loaders()
	if err != nil {
		return err
	}
	var group errgroup.Group
	for m := range Machine(machines) {
		group.Go(func() error { return h.download(m.address(), name, files[name]) })
	}
	return group.Wait()
}

// Sight has the first machines take their addresses from the site's server, as a proxy overhears it.
func (h *Hall) Sight(machines int) error {
	conn, err := h.openRelayPort()
	if err != nil {
		return err
	}
	defer conn.Close()
	for m := range Machine(machines) {
		packet := m.discover(rom)
		packet.UpdateOption(dhcpv4.OptMessageType(dhcpv4.MessageTypeRequest))
		packet.UpdateOption(dhcpv4.OptRequestedIPAddress(m.address().AsSlice()))
		if err := (&relayAgent{conn: conn}).send(packet); err != nil {
			return err
		}
	}
	return nil
}

// Configs asks for the Ignition config of each machine from first up to end, once, on that many connections.
func (h *Hall) Configs(first, end Machine, connections int) error {
	return h.each(first, end, connections, func(conn *connection, m Machine) error {
		_, err := conn.config(m, "/ignition?mac="+m.MAC().String())
		return err
	})
}

// Scripts does the same for their iPXE scripts.
func (h *Hall) Scripts(first, end Machine, connections int) error {
	return h.each(first, end, connections, func(conn *connection, m Machine) error {
		return conn.get(IPXEAgent, "/ipxe?mac="+m.MAC().String(), io.Discard)
	})
}

func (h *Hall) each(first, end Machine, connections int, ask func(*connection, Machine) error) error {
	var next atomic.Int64
	next.Store(int64(first))
	var group errgroup.Group
	for i := range Machine(connections) {
		group.Go(func() error {
			conn, err := h.connect(i.address())
			if err != nil {
				return err
			}
			defer conn.Close()
			for m := Machine(next.Add(1) - 1); m < end && err == nil; m = Machine(next.Add(1) - 1) {
				err = ask(conn, m)
			}
			return err
		})
	}
	return group.Wait()
}

// Config returns the machine's Ignition config.
func (h *Hall) Config(m Machine) (string, error) {
	conn, err := h.connect(m.address())
	if err != nil {
		return "", err
	}
	defer conn.Close()
	return conn.config(m, "/ignition?mac="+m.MAC().String())
}
