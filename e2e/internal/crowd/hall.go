//go:build linux

package crowd

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"os/exec"
	"regexp"
	"strconv"

	"github.com/firesteel/firesteel/api/client"
	"github.com/firesteel/firesteel/e2e/internal/lab"
)

// Interface is the server's cable to the hall.
const Interface = "hall0"

var (
	// Server is the address of Interface.
	Server = netip.MustParseAddr("203.0.113.10")
	// Web is where the boot files are.
	Web   = netip.AddrPortFrom(Server, 8080)
	relay = netip.MustParseAddr("100.64.0.1")
)

// OwnDHCP is the arguments with which a daemon gives the machines their addresses.
var OwnDHCP = []string{"--dhcp", "server", "--dhcp-subnet", "100.64.0.0/14", "--dhcp-router", relay.String(), "--dhcp-range", "100.65.0.0-100.65.127.255"}

// Hall is a host that has every machine's address, and is their router and their DHCP relay.
type Hall struct {
	*lab.Host
	lab *lab.Lab
}

// NewHall cables one to the lab's server.
func NewHall(l *lab.Lab) (*Hall, error) {
	host, err := l.NewHost()
	if err != nil {
		return nil, err
	}
	if err := lab.Cable(l.Server, Interface, Server.String()+"/24", host, "eth0", "203.0.113.1/24"); err != nil {
		return nil, err
	}
	if err := host.IP("route add local 100.64.0.0/14 dev lo"); err != nil {
		return nil, err
	}
	return &Hall{host, l}, l.Server.IP("route add 100.64.0.0/10 via 203.0.113.1")
}

// kernel is what the fleet boots: 1 MiB of noise.
var kernel = func() []byte {
	noise := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // it never fails
	return noise
}()

// Serve starts daemon with a fleet in its inventory, which it has read from its disk as after a power cut.
func Serve(daemon *lab.Daemon, machines int, args ...string) error {
	if err := daemon.Start(args...); err != nil {
		return err
	}
	api, err := daemon.API()
	if err := cmp.Or(err, daemon.WriteAsset("small", kernel)); err != nil {
		return err
	}
	for _, file := range Fleet(machines) {
		if err := Apply(api, file); err != nil {
			return err
		}
	}
	if err := daemon.Stop(); err != nil {
		return err
	}
	return daemon.Start(args...)
}

// Apply applies the resources in text.
func Apply(api *client.Client, text string) error {
	_, err := api.Apply(context.Background(), []client.File{{Name: "fleet.yaml", Data: []byte(text)}}, client.ApplyOptions{})
	return err
}

var droppedPackets = regexp.MustCompile(`counter packets (\d+) `)

// Lose has the cable drop that many of 100 packets, each way. end mends it, and says how many were lost.
func (h *Hall) Lose(percent int) (end func() (int, error), err error) {
	ends := map[*lab.Host]string{h.Host: "eth0", h.lab.Server: Interface}
	nft := func(host *lab.Host, script string) (string, error) {
		output, err := host.Run(exec.Command("nft", script))
		if err != nil {
			err = fmt.Errorf("nft: %w: %s", err, output)
		}
		return output, err
	}
	for host, link := range ends {
		// It is the receiver that drops, since a sender would be told.
		const rules = "table ip loss { chain in { type filter hook prerouting priority 0; iifname %q numgen random mod 100 < %d counter drop; }; }"
		if _, err := nft(host, fmt.Sprintf(rules, link, percent)); err != nil {
			return nil, err
		}
	}
	return func() (lost int, _ error) {
		for host := range ends {
			listing, err := nft(host, "list table ip loss")
			if err == nil {
				_, err = nft(host, "delete table ip loss")
			}
			if err != nil {
				return 0, err
			}
			count, _ := strconv.Atoi(droppedPackets.FindStringSubmatch(listing)[1])
			lost += count
		}
		return lost, nil
	}, nil
}
