// Package network brings up the ports of a machine that booted the agent's image. Busybox's DHCP client
// takes each lease and keeps it alive, and the image's /etc/lease applies it.
package network

import (
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/firesteel/firesteel/api"
)

// Network is the state of the ports.
type Network struct {
	bootPort string // the value of BOOTIF=
	console  *log.Logger
	raised   map[string]bool
	asking   map[string]bool
}

// New takes the value of BOOTIF=, which may be empty.
func New(bootPort string, console *log.Logger) *Network {
	return &Network{bootPort, console, map[string]bool{}, map[string]bool{}}
}

// Update starts on the ports that are new to it. Once settled is set, it no longer waits for the one that booted.
func (n *Network) Update(ports []api.NIC, settled bool) {
	wanted := forDHCP(ports, n.bootPort, settled)
	for _, port := range ports {
		// Every port is raised, so that its link can be reported. Without IPv6, it sends nothing by itself.
		if !n.raised[port.Name] {
			n.raised[port.Name] = true
			_ = os.WriteFile("/proc/sys/net/ipv6/conf/"+port.Name+"/disable_ipv6", []byte("1"), 0) // a kernel may have none
			if output, err := exec.Command("ip", "link", "set", port.Name, "up").CombinedOutput(); err != nil {
				n.console.Printf("cannot bring up %s, whose driver %s may need firmware: %s", port.Name, port.Driver, output)
			}
		}
		if slices.Contains(wanted, port) && !n.asking[port.Name] {
			n.asking[port.Name] = true
			n.console.Printf("asking for an address on %s (%s)", port.Name, port.MAC)
			go keepLease(port.Name)
		}
	}
}

// forDHCP picks the port that booted. Where that is unknown or has no driver, any other may reach the daemon.
func forDHCP(ports []api.NIC, bootPort string, settled bool) []api.NIC {
	mac, err := api.ParseMAC(bootPort)
	if err != nil {
		return ports
	}
	booted := slices.DeleteFunc(slices.Clone(ports), func(port api.NIC) bool { return port.MAC != mac })
	if len(booted) == 0 && settled {
		return ports
	}
	return booted
}

func keepLease(port string) {
	for {
		_ = exec.Command("udhcpc", "-f", "-i", port, "-s", "/etc/lease", "-T", "2", "-A", "1", "-O", "staticroutes", "-O", "search").Run()
		time.Sleep(time.Second) // it ends only on an error, which may pass
	}
}

// HasLease says whether any port has an address.
func HasLease() bool {
	leases, _ := filepath.Glob("/run/lease.*") // the pattern is sound
	return len(leases) > 0
}
