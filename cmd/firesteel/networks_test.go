package main

import (
	"fmt"
	"testing"

	"github.com/spf13/cobra"

	. "github.com/firesteel/firesteel/internal/testkit"
	"github.com/firesteel/firesteel/server"
)

func readNetworks(t *testing.T, file string, args ...string) ([]server.DHCPNetwork, error) {
	t.Chdir(t.TempDir())
	WriteFile(t, "site.yaml", file)
	command := new(cobra.Command)
	command.Flags().String("data-dir", "", "")
	read := addServeFlags(command)
	if err := command.ParseFlags(append(args, "--config", "site.yaml")); err != nil {
		return nil, err
	}
	config, err := read()
	return config.DHCPNetworks, err
}

func TestANetworkReadsTheSameHoweverItIsGiven(t *testing.T) {
	const want = "[{10.1.0.0/16 [10.1.0.10-10.1.0.20 10.1.1.0-10.1.2.0] 10.1.0.1 [10.0.0.2 10.0.0.3] [10.0.0.4] lab.test 9000 1h30m <nil>}]"
	for _, c := range []struct {
		name, file, source string
		args               []string
	}{
		{name: "flags", source: "--dhcp-range", args: []string{
			"--dhcp-subnet=10.1.0.0/16", "--dhcp-range=10.1.0.10-10.1.0.20", "--dhcp-range=10.1.1.0-10.1.2.0", "--dhcp-router=10.1.0.1",
			"--dhcp-dns=10.0.0.2,10.0.0.3", "--dhcp-ntp=10.0.0.4", "--dhcp-domain=lab.test", "--dhcp-mtu=9000", "--dhcp-lease-time=90m",
		}},
		{name: "keys", source: "--dhcp-range", file: "dhcp-subnet: 10.1.0.0/16\ndhcp-range: [10.1.0.10-10.1.0.20, 10.1.1.0 - 10.1.2.0]\ndhcp-router: 10.1.0.1\n" +
			"dhcp-dns: 10.0.0.2, 10.0.0.3\ndhcp-ntp: 10.0.0.4\ndhcp-domain: lab.test\ndhcp-mtu: 9000\ndhcp-lease-time: 1h 30m\n"},
		{name: "list", source: "site.yaml:5: dhcp-networks[0].ranges[1]", file: "\ufeffdhcp-networks:\r\n- subnet: 10.1.0.0/16\r\n  ranges:\r\n" +
			"  - 10.1.0.10-10.1.0.20\r\n  - 10.1.1.0 - 10.1.2.0\r\n  <<: {router: 10.1.0.1, dns: [10.0.0.2, 10.0.0.3], ntp: 10.0.0.4}\r\n" +
			"  domain: lab.test\r\n  mtu: '9000'\r\n  lease-time: 90m\r\n"},
	} {
		networks, err := readNetworks(t, c.file, c.args...)
		Must(t, err)
		Equal(t, c.name+": the source", networks[0].Source("ranges[1]"), c.source)
		networks[0].Source = nil
		Equal(t, c.name, fmt.Sprint(networks), want)
	}
}

func TestAnUnreadableNetworkIsRefusedAtItsLine(t *testing.T) {
	const list = "dhcp: server\ndhcp-networks:\n- subnet: 10.1.0.0/16\n"
	for file, want := range map[string]string{
		list + "  range: 10.1.0.5-10.1.0.9":      `site.yaml:4: dhcp-networks[0]: unknown field "range"; did you mean "ranges"?`,
		list + "  leaseTime: 1h":                 `did you mean "lease-time"?`,
		list + "  ranges: 10.1.0.5-9":            `site.yaml:4: dhcp-networks[0].ranges[0]: "10.1.0.5-9" is not a range: want two whole addresses`,
		list + "  ranges: [10.1.0.5, 10.1.0.9]":  `"10.1.0.5" is not a range`,
		list + "  dns: ns1.example.test":         `dns[0]: "ns1.example.test" is not an IPv4 address`,
		list + "  lease-time: 3600":              "lease-time: want a duration with its unit",
		list + "  subnet: 10.2.0.0/16":           "site.yaml:4: dhcp-networks[0].subnet: is already set at line 3",
		list + "- subnet: 10.2.0.0":              `site.yaml:4: dhcp-networks[1].subnet: "10.2.0.0" is not a subnet`,
		list + "dhcp-router: 10.1.0.1":           "--dhcp-router is for a single network, and the config file lists its own",
		"dhcp-network: []":                       `did you mean "dhcp-networks"?`,
		"dhcp-range: 10.1.0.5,10.1.0.9,12h":      `site.yaml:1: dhcp-range: "10.1.0.5" is not a range`,
		"dhcp-router: [10.1.0.1, 10.1.0.2]":      "dhcp-router: want one value",
		"dhcp-networks: [10.1.0.5-10.1.0.9]":     "dhcp-networks[0]: want a map",
		"dhcp-networks: {subnet: 10.1.0.0/16}\n": "dhcp-networks: want a list",
	} {
		_, err := readNetworks(t, file)
		Fails(t, err, want)
	}
}
