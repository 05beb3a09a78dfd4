//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/firesteel/firesteel/e2e/internal/lab"
)

const (
	leaseClients = 10_000
	leaseLimit   = 10 * time.Second
	leaseTarget  = 15.0
	highestOffer = 64_000 // exchanges a second
	// No client comes twice, so that each ACK is a new lease.
	allClients = 1_000_000
	lastLeased = "198.19.255.254"
)

// leaseServer is a DHCP server, which start runs with no leases yet.
type leaseServer struct {
	name  string
	start func() (*lab.Process, error)

	offered int
	rates   []float64
}

// benchLeases compares the new leases a second of three servers, by turns, each under the load that suits it best.
func benchLeases(l *lab.Lab, program string) error {
	host, err := l.NewStormHost()
	if err != nil {
		return err
	}
	servers := leaseServers(l, program)
	for _, s := range servers {
		if err := s.findBestLoad(host); err != nil {
			return err
		}
	}
	for range rounds {
		for _, s := range servers {
			rate, err := s.measure(host, s.offered)
			if err != nil {
				return err
			}
			s.rates = append(s.rates, rate)
		}
	}
	fmt.Printf("New leases a second, up to %d leases or %s: median (range) of %d runs each\n", leaseClients, leaseLimit, rounds)
	ratio := func(s *leaseServer) float64 { return median(s.rates) / median(servers[1].rates) }
	for _, s := range servers {
		fmt.Printf("%-20s %s  of %d offered  ratio to dnsmasq %.1f\n", s.name, spread(s.rates), s.offered, ratio(s))
	}
	if fmt.Printf("target for firesteel %.0f\n", leaseTarget); ratio(servers[0]) < leaseTarget {
		return errors.New("leases miss their target")
	}
	return nil
}

// findBestLoad lowers the load until it is less than the server has managed. An overloaded server drops
// requests whose offers it has worked for, so one load for all would wrong the slower ones.
func (s *leaseServer) findBestLoad(host *lab.Host) error {
	best := 0.0
	for offered := highestOffer; float64(offered) > max(best, 50); offered = offered * 2 / 3 {
		rate, err := s.measure(host, offered)
		if err != nil {
			return err
		}
		if rate > best {
			best, s.offered = rate, offered
		}
	}
	if best == 0 {
		return fmt.Errorf("%s gave no lease", s.name)
	}
	return nil
}

// measure counts the ACKs on the wire, from the first until there are enough or the time is up.
func (s *leaseServer) measure(host *lab.Host, offered int) (float64, error) {
	server, err := s.start()
	if err != nil {
		return 0, fmt.Errorf("%s: %w", s.name, err)
	}
	defer func() { _ = server.Stop() }() // by a signal
	storm, err := lab.StartStorm(host, allClients, offered)
	if err != nil {
		return 0, err
	}
	defer storm.Close()
	_ = storm.WaitForServed(leaseClients, leaseLimit) // a slow server is judged by how far it came
	acks, ended := storm.Acks(), time.Now()
	if len(acks) == 0 {
		return 0, nil
	}
	return float64(len(acks)) / ended.Sub(acks[0].Time).Seconds(), nil
}

const keaConfig = `{"Dhcp4": {
	"interfaces-config": {"interfaces": [%q], "dhcp-socket-type": "udp"},
	"lease-database": {"type": "memfile", "persist": true, "name": "%s/leases.csv", "lfc-interval": 0},
	"subnet4": [{"id": 1, "subnet": %q, "pools": [{"pool": "%s - %s"}]}],
	"loggers": [
		{"name": "kea-dhcp4", "severity": "WARN", "output_options": [{"output": "stdout"}]},
		{"name": "kea-dhcp4.dhcp4", "severity": "INFO", "output_options": [{"output": "stdout"}]}
	]
}}`

// leaseServers all keep their leases in the lab's folder. dnsmasq does not ping first, and no peer logs each lease.
func leaseServers(l *lab.Lab, program string) []*leaseServer {
	return []*leaseServer{
		{name: "firesteel", start: func() (*lab.Process, error) {
			daemon, err := l.NewDaemon(program)
			if err != nil {
				return nil, err
			}
			err = daemon.Start("--dhcp", "server", "--interface", lab.StormInterface, "--dhcp-range", lab.StormFirst+"-"+lastLeased)
			return daemon.Process, err
		}},
		{name: "dnsmasq", start: func() (*lab.Process, error) {
			return l.Dnsmasq(l.Server, "--interface="+lab.StormInterface, "--quiet-dhcp", "--dhcp-lease-max=200000",
				"--dhcp-range="+lab.StormFirst+","+lastLeased+",255.254.0.0,12h")
		}},
		{name: "Kea (without fsync)", start: func() (*lab.Process, error) { return startKea(l) }},
	}
}

func startKea(l *lab.Lab) (*lab.Process, error) {
	folder, err := os.MkdirTemp(l.Dir, "kea")
	if err != nil {
		return nil, err
	}
	config := filepath.Join(folder, "kea.json")
	if err := os.WriteFile(config, fmt.Appendf(nil, keaConfig, lab.StormInterface, folder, lab.StormSubnet, lab.StormFirst, lastLeased), 0o644); err != nil {
		return nil, err
	}
	command, err := lab.ISC("usr/sbin/kea-dhcp4", "-c", config)
	if err != nil {
		return nil, err
	}
	command.Env = append(command.Env, "KEA_PIDFILE_DIR="+folder, "KEA_LOCKFILE_DIR="+folder)
	kea, err := l.Server.Start(command)
	if err != nil {
		return nil, err
	}
	return kea, kea.WaitFor("DHCP4_STARTED", 30*time.Second)
}
