package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/manifest"
	"github.com/firesteel/firesteel/internal/yamldoc"
	"github.com/firesteel/firesteel/server"
)

// networksKey is the one key of the config file that is no flag.
const networksKey = "dhcp-networks"

// networkSettings is the networks of server mode: one from the --dhcp- flags, or a list from the config file.
type networkSettings struct {
	flags  *pflag.FlagSet
	single server.DHCPNetwork
	listed []server.DHCPNetwork
}

func addNetworkFlags(flags *pflag.FlagSet) *networkSettings {
	s := &networkSettings{flags: flags}
	n := &s.single
	flags.Var(manyOf(&n.Ranges, parseText[server.AddressRange]), "dhcp-range", "`FIRST-LAST`: the addresses that --dhcp server leases; repeatable")
	flags.Var(oneOf(&n.Subnet, manifest.ParseSubnet), "dhcp-subnet", "their `subnet` (default that of the interface which holds the range)")
	flags.Var(oneOf(&n.Router, manifest.ParseAddress), "dhcp-router", "the `address` of the clients' default router (default none)")
	flags.Var(manyOf(&n.DNS, manifest.ParseAddress), "dhcp-dns", "the `address` of a name server for the clients; repeatable")
	flags.Var(manyOf(&n.NTP, manifest.ParseAddress), "dhcp-ntp", "the `address` of a time server for the clients; repeatable")
	flags.StringVar(&n.Domain, "dhcp-domain", "", "the clients' `domain`")
	flags.IntVar(&n.MTU, "dhcp-mtu", 0, "the clients' MTU, in `bytes`")
	flags.Var(oneOf(&n.LeaseTime, parseText[api.Duration]), "dhcp-lease-time", "the `duration` of a lease (default 12h)")
	return s
}

func (s *networkSettings) readList(node *yaml.Node) *yamldoc.Error {
	lineOf, err := manifest.Decode(node, &s.listed, networksKey)
	for i := range s.listed {
		s.listed[i].Source = func(field string) string {
			field = strings.TrimSuffix(fmt.Sprintf("%s[%d].%s", networksKey, i, field), ".")
			return fmt.Sprintf("%s:%d: %s", s.flags.Lookup("config").Value, lineOf(field), field)
		}
	}
	return err
}

// networks is called once the flags are filled.
func (s *networkSettings) networks() ([]server.DHCPNetwork, error) {
	var given string
	s.flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && strings.HasPrefix(flag.Name, "dhcp-") && (given == "" || flag.Name == "dhcp-range") {
			given = strings.TrimPrefix(flag.Name, "dhcp-")
		}
	})
	if given == "" {
		return s.listed, nil
	}
	if len(s.listed) > 0 {
		return nil, fmt.Errorf("--dhcp-%s is for a single network, and the config file lists its own; move the setting into an entry of %s", given, networksKey)
	}
	s.single.Source = func(field string) string {
		name, _, _ := strings.Cut(cmp.Or(field, given), "[")
		return "--dhcp-" + strings.Replace(name, "ranges", "range", 1)
	}
	return []server.DHCPNetwork{s.single}, nil
}
