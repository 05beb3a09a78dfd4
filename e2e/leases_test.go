//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/e2e/internal/lab"
	. "github.com/firesteel/firesteel/internal/testkit"
)

func leases(t *testing.T, daemon *lab.Daemon, of ...string) []api.Lease {
	t.Helper()
	var list api.List[api.Lease]
	Must(t, json.Unmarshal([]byte(run(t, daemon, append([]string{"get", "leases", "-o", "json"}, of...)...)), &list))
	return list.Items
}

func onlyLease(t *testing.T, daemon *lab.Daemon, of ...string) api.Lease {
	t.Helper()
	found := leases(t, daemon, of...)
	if len(found) != 1 {
		t.Fatalf("want one lease of %s, and found %v", of, found)
	}
	return found[0]
}

func dhclient(t *testing.T, l *lab.Lab, mac, config string) (*lab.Dhclient, *lab.Process) {
	t.Helper()
	client, err := l.NewDhclient(mac, config)
	Must(t, err)
	process, err := client.Start()
	Must(t, err)
	return client, process
}

func TestDhclientGetsRenewsAndReleasesALease(t *testing.T) {
	l := newLab(t)
	daemon := serve(t, l, oneNode+"address: 192.0.2.7\n", lab.OwnDHCP("--dhcp-router", lab.SiteAddress, "--dhcp-dns", "192.0.2.53,192.0.2.54",
		"--dhcp-ntp", "192.0.2.123", "--dhcp-domain", "lab.test", "--dhcp-mtu", "1400", "--dhcp-lease-time", "10m")...)
	const options = "/255.255.255.0 router=192.0.2.1 dns=192.0.2.53 192.0.2.54 ntp=192.0.2.123 domain=lab.test mtu=1400 time=600."
	client, stranger := dhclient(t, l, unknownMAC, `supersede dhcp-renewal-time 3; send host-name "laptop";`)
	_, known := dhclient(t, l, knownMAC, "")

	Must(t, stranger.WaitFor("script: BOUND", time.Minute))
	first := onlyLease(t, daemon, unknownMAC)
	address := first.Address.String()
	Equal(t, address+" is in the range", regexp.MustCompile(`^192\.0\.2\.1([01]\d|20)$`).MatchString(address), true)
	Contains(t, stranger.Output(), "script: BOUND "+address+options)
	Equal(t, "its lease", first, api.Lease{Address: first.Address, MAC: first.MAC, State: api.LeaseActive, Expires: first.Expires, Hostname: "laptop"})

	Must(t, known.WaitFor("script: BOUND 192.0.2.7"+options, time.Minute))
	Equal(t, "by name and by address", onlyLease(t, daemon, "NODE1"), onlyLease(t, daemon, "192.0.2.7"))
	table := regexp.MustCompile(` +`).ReplaceAllString(run(t, daemon, "get", "leases"), " ")
	Contains(t, table, "HOSTNAME\n192.0.2.7 "+knownMAC+" node1 yes active ", "\n"+address+" "+unknownMAC+" - no active ", " laptop\n")

	Must(t, stranger.WaitFor("script: RENEW "+address+options, time.Minute))
	Contains(t, stranger.Output(), "DHCPREQUEST for "+address+" on eth0 to "+lab.ServerAddress)
	eventually(t, "the renewal moves the lease's end", func() bool { return onlyLease(t, daemon, address).Expires.After(first.Expires) })

	stranger.Signal(syscall.SIGKILL)
	Fails(t, stranger.Stop(), "killed")
	release, err := client.Start("-r")
	Must(t, err)
	Must(t, release.WaitFor("DHCPRELEASE of "+address, time.Minute))
	eventually(t, "the release ends the lease", func() bool { return len(leases(t, daemon, address)) == 0 })
	Equal(t, "the lease that is left", onlyLease(t, daemon).Machine, "node1")
	Lacks(t, daemon.Output(), "level=WARN", "level=ERROR")
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never came about that %s", what)
		}
	}
}

var ipxeAddress = regexp.MustCompile(`net0: ([\d.]+)/255`)

// bootWithOneAddress boots a guest, and returns the one address that its firmware, iPXE and its system had.
func bootWithOneAddress(t *testing.T, l *lab.Lab, daemon *lab.Daemon, uefi bool) string {
	t.Helper()
	guest := powerOn(t, l, lab.Guest{Ports: port(knownMAC), UEFI: uefi})
	Contains(t, finish(t, guest), "/etc/hostname holds [node1]")
	address := onlyLease(t, daemon).Address.String()
	console := lab.Readable(guest.Output())
	var had []string
	for _, match := range ipxeAddress.FindAllStringSubmatch(console, -1) {
		had = append(had, match[1])
	}
	Equal(t, "the addresses before the system", fmt.Sprint(slices.Compact(had)), "["+address+"]")
	if Contains(t, console, "guest: has "+address+"/24"); uefi { // under BIOS, the card's ROM is iPXE
		Contains(t, console, "Station IP address is "+address+"\n")
	}
	Lacks(t, daemon.Output(), "level=WARN", "level=ERROR")
	return address
}

func TestAGuestBootsWithNoOtherDHCPServerAndKeepsOneAddress(t *testing.T) {
	l := newLab(t)
	withDUID := strings.Replace(oneNode, "quiet", "quiet, client_id=ff0000000100020000ab11", 1)
	daemon := serve(t, l, withDUID, lab.OwnDHCP()...)
	time.Sleep(lab.RouterProbeTime)
	bootWithOneAddress(t, l, daemon, true)
}

func TestAGuestBootsBehindARealRelay(t *testing.T) {
	l := newLab(t)
	relay, err := l.BehindRelay()
	Must(t, err)
	config := filepath.Join(l.Dir, "config.yaml")
	WriteFile(t, config, `dhcp: server
dhcp-networks:
  - ranges: 198.51.100.100-198.51.100.120
  - subnet: 192.0.2.0/24
    ranges: [192.0.2.100-192.0.2.120]
    router: 192.0.2.1
`)
	daemon := serve(t, l, oneNode+"address: 192.0.2.7\n", "--config", config)
	Equal(t, "its address", bootWithOneAddress(t, l, daemon, false), "192.0.2.7")
	Contains(t, relay.Output(), "Forwarded BOOTREPLY for "+knownMAC)
}

func TestAnotherDHCPServerIsWarnedOf(t *testing.T) {
	l := newLab(t)
	daemon := serve(t, l, oneNode, lab.OwnDHCP()...)
	_, err := l.Dnsmasq(l.Site, "--interface=br0", "--bind-interfaces", "--dhcp-range=192.0.2.200,192.0.2.220")
	Must(t, err)
	_, client := dhclient(t, l, unknownMAC, "reject "+lab.ServerAddress+";")
	Must(t, client.WaitFor("script: BOUND 192.0.2.2", time.Minute))
	Must(t, daemon.WaitFor("another DHCP server", time.Minute))
	Equal(t, "the warning names it", regexp.MustCompile(`level=WARN.*192\.0\.2\.1\b`).MatchString(daemon.Output()), true)
	Equal(t, "leases", len(leases(t, daemon)), 0)
}

func TestANetworkThatWasNotGivenGetsSilence(t *testing.T) {
	l := newLab(t)
	office, err := l.NewHost()
	Must(t, err)
	Must(t, lab.Cable(l.Server, "eth1", "203.0.113.10/24", office, "eth0", "203.0.113.1/24"))
	daemon := serve(t, l, oneNode, lab.OwnDHCP()...)
	outsider := openSocket(t, office, "eth0", ":68")
	outsider.getsSilence("a known machine's firmware", discover(knownMAC, 0), broadcast)
	outsider.getsSilence("any other client", discover(unknownMAC, 0, dhcpv4.WithoutOption(dhcpv4.OptionClassIdentifier)), broadcast)
	outsider.getsSilence("a client that asks for its old address", pxe(dhcpv4.MessageTypeRequest, unknownMAC, 0,
		dhcpv4.WithOption(dhcpv4.OptRequestedIPAddress(net.IP{203, 0, 113, 50}))), broadcast)
	relayed := discover(knownMAC, 0, dhcpv4.WithGatewayIP(net.IP{203, 0, 113, 1}))
	openSocket(t, office, "eth0", ":67").getsSilence("a relay", relayed, "203.0.113.10:67")

	_, insider := dhclient(t, l, unknownMAC, "")
	Must(t, insider.WaitFor("script: BOUND 192.0.2.1", time.Minute))
	Equal(t, "the only lease", onlyLease(t, daemon).MAC.String(), unknownMAC)
}

func TestAReplacedCardGetsTheReservationOnceTheOldLeaseIsDeleted(t *testing.T) {
	l := newLab(t)
	daemon := serve(t, l, oneNode+"address: 192.0.2.7\n", lab.OwnDHCP()...)
	_, old := dhclient(t, l, knownMAC, "")
	Must(t, old.WaitFor("script: BOUND 192.0.2.7/", time.Minute))
	old.Signal(syscall.SIGKILL)
	output, err := daemon.Client(lab.Machine("node1", secondMAC)+"address: 192.0.2.7\n", "apply", "-f", "-")
	Must(t, err)
	Contains(t, output, "is leased to "+knownMAC)
	_, card := dhclient(t, l, secondMAC, "")
	eventually(t, "explain names the old card", func() bool { return strings.Contains(explain(t, daemon, "node1").Cause, "still held by "+knownMAC) })

	refusal, err := daemon.Client("", "delete", "lease", "192.0.2.7", "192.0.2.8")
	Fails(t, err)
	Contains(t, refusal, "there is no lease of 192.0.2.8")
	Equal(t, "the holder", onlyLease(t, daemon).MAC.String(), knownMAC)
	Equal(t, "delete", run(t, daemon, "delete", "lease", "192.0.2.7"), "lease 192.0.2.7 of "+knownMAC+" deleted\n")
	Must(t, card.WaitFor("script: BOUND 192.0.2.7/", time.Minute))
	Equal(t, "the holder", onlyLease(t, daemon).MAC.String(), secondMAC)
}
