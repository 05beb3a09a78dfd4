package dhcp

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"
	"golang.org/x/net/ipv4"

	"github.com/firesteel/firesteel/api"
	. "github.com/firesteel/firesteel/internal/testkit"
)

var ip = netip.MustParseAddr

func span(first, last string) []Range { return []Range{{ip(first), ip(last)}} }

func macOf(client byte) api.MAC { return api.MAC{0x52, 0x54, 0, 0, 0, client} }

// The host's links.
const (
	served0  = 1 // 10.0.0.1
	unserved = 2 // 192.0.2.1
	twofold  = 3 // 10.2.0.1 and 10.3.0.1
)

// site is a server between a wire and a disk that the test works by hand.
type site struct {
	t      testing.TB
	config Config
	server *Server
	links  links
	log    LogBuffer

	machines []*api.Machine
	boot     Boot // what each boot client is offered, if it has a file
	requests []Request
	troubles []string
	sent     []sent

	disk    map[netip.Addr]api.Lease
	writes  []queued
	backlog error
}

type sent struct {
	*dhcpv4.DHCPv4
	size  int
	route *ipv4.ControlMessage
	to    string
}

type queued struct {
	leases []api.Lease
	done   func(error)
}

func newSite(t testing.TB, changes ...func(*Config)) *site {
	s := &site{t: t, disk: map[netip.Addr]api.Lease{}}
	s.links = links{byIndex: map[int]link{}, local: map[netip.Addr]bool{}, expires: time.Now().AddDate(100, 0, 0)}
	for index, addresses := range map[int][]netip.Addr{served0: {ip("10.0.0.1")}, unserved: {ip("192.0.2.1")}, twofold: {ip("10.2.0.1"), ip("10.3.0.1")}} {
		s.links.byIndex[index] = link{net.Interface{Index: index, Name: fmt.Sprint("eth", index)}, addresses}
		for _, address := range addresses {
			s.links.local[address] = true
		}
	}
	s.config = Config{
		Networks: []Network{
			{Subnet: netip.MustParsePrefix("10.0.0.0/24"), Ranges: span("10.0.0.10", "10.0.0.12"), Router: ip("10.0.0.254"), LeaseTime: time.Hour},
			{Subnet: netip.MustParsePrefix("10.1.0.0/24"), Ranges: span("10.1.0.10", "10.1.0.12"), Router: ip("10.1.0.254"), LeaseTime: time.Hour},
			{Subnet: netip.MustParsePrefix("10.2.0.0/24"), Ranges: span("10.2.0.10", "10.2.0.10"), LeaseTime: time.Hour},
			{Subnet: netip.MustParsePrefix("10.3.0.0/24"), Ranges: span("10.3.0.10", "10.3.0.10"), LeaseTime: time.Hour},
		},
		Leases: s, Machines: func() Machines { return s }, Log: slog.New(slog.NewTextHandler(&s.log, nil)),
		Trouble: func(_ api.MAC, err error) { s.troubles = append(s.troubles, err.Error()) },
		Handler: func(request Request, offer func(Boot) error) {
			if s.requests = append(s.requests, request); offer != nil && s.boot.File != "" {
				if err := offer(s.boot); err != nil {
					s.troubles = append(s.troubles, err.Error())
				}
			}
		},
	}
	for _, change := range changes {
		change(&s.config)
	}
	s.restart()
	return s
}

func asProxy(config *Config) { config.Networks, config.Leases = nil, nil }

// restart loses all that is not on the disk.
func (s *site) restart() {
	s.writes, s.server = nil, newServer(s.config)
}

func (s *site) reserve(address string, clients ...byte) {
	machine := &api.Machine{Address: ip(address)}
	machine.Name = fmt.Sprint("node", clients[0])
	for _, client := range clients {
		machine.MACs = append(machine.MACs, macOf(client))
	}
	s.machines = append(s.machines, machine)
}

func (s *site) find(match func(*api.Machine) bool) *api.Machine {
	if at := slices.IndexFunc(s.machines, match); at >= 0 {
		return s.machines[at]
	}
	return nil
}

func (s *site) Owner(mac api.MAC) *api.Machine {
	return s.find(func(m *api.Machine) bool { return slices.Contains(m.MACs, mac) })
}

func (s *site) ReservedFor(address netip.Addr) *api.Machine {
	return s.find(func(m *api.Machine) bool { return m.Address == address })
}

func (s *site) Stored() []api.Lease {
	return slices.SortedFunc(maps.Values(s.disk), func(a, b api.Lease) int { return a.Address.Compare(b.Address) })
}

func (s *site) Save(leases []api.Lease, done func(error)) error {
	if s.backlog == nil {
		s.writes = append(s.writes, queued{leases, done})
	}
	return s.backlog
}

// write puts the queue on the disk, and tells nobody.
func (s *site) write() {
	for _, each := range s.writes {
		for _, lease := range each.leases {
			s.disk[lease.Address] = lease
		}
	}
}

// report empties the queue with that outcome.
func (s *site) report(err error) {
	for _, each := range s.writes {
		each.done(err)
	}
	s.writes = nil
}

// commitFirst writes and reports the head of the queue: the rest came while the disk was at work.
func (s *site) commitFirst(count int) {
	rest := s.writes[count:]
	s.writes = s.writes[:count]
	s.write()
	s.report(nil)
	s.writes = rest
}

func (s *site) transmit(data []byte, route *ipv4.ControlMessage, to net.Addr) (int, error) {
	reply, err := dhcpv4.FromBytes(data)
	Must(s.t, err)
	s.sent = append(s.sent, sent{reply, len(data), route, to.String()})
	return len(data), nil
}

// message is a packet and how it arrives.
type message struct {
	*dhcpv4.DHCPv4
	link       int
	source, to string
	onBootPort bool
}

type trait func(*message)

func option(code uint8, value string) trait {
	return func(m *message) { m.Options[code] = []byte(value) }
}
func wanting(address string) trait { return option(50, string(ip(address).AsSlice())) }
func naming(server string) trait   { return option(54, string(ip(server).AsSlice())) }
func on(link int) trait            { return func(m *message) { m.link = link } }
func sentTo(address string) trait  { return func(m *message) { m.to = address } }
func toBootPort(m *message)        { m.onBootPort, m.to = true, "10.0.0.1" }

func having(address string) trait {
	return func(m *message) { m.ClientIPAddr, m.source = net.ParseIP(address), address }
}

func via(relay string) trait {
	return func(m *message) { m.GatewayIPAddr, m.source, m.to = net.ParseIP(relay), "10.0.0.254", "10.0.0.1" }
}

const (
	discovers = dhcpv4.MessageTypeDiscover
	requests  = dhcpv4.MessageTypeRequest
	declines  = dhcpv4.MessageTypeDecline
	releases  = dhcpv4.MessageTypeRelease
	informs   = dhcpv4.MessageTypeInform
)

func compose(client byte, kind dhcpv4.MessageType, traits ...trait) message {
	mac := macOf(client)
	packet, _ := dhcpv4.New(dhcpv4.WithHwAddr(mac[:]), dhcpv4.WithMessageType(kind))
	m := message{DHCPv4: packet, link: served0, source: "0.0.0.0", to: "255.255.255.255"}
	for _, apply := range traits {
		apply(&m)
	}
	return m
}

func (s *site) deliver(data []byte, m message) {
	s.server.handle(&socket{write: s.transmit, links: s.links, onBootPort: m.onBootPort}, data,
		&ipv4.ControlMessage{IfIndex: m.link, Dst: net.ParseIP(m.to)}, &net.UDPAddr{IP: net.ParseIP(m.source), Port: clientPort})
	Lacks(s.t, s.log.String(), "panic")
}

// send delivers a message, and leaves its write in the queue.
func (s *site) send(client byte, kind dhcpv4.MessageType, traits ...trait) {
	m := compose(client, kind, traits...)
	s.deliver(m.ToBytes(), m)
}

// ask describes the replies to a message once the disk has done its work, as in "ACK 10.0.0.10 to 10.0.0.10:68".
// A broadcast's destination is left out.
func (s *site) ask(client byte, kind dhcpv4.MessageType, traits ...trait) string {
	s.sent = nil
	s.send(client, kind, traits...)
	s.write()
	s.report(nil)
	var replies []string
	for _, reply := range s.sent {
		text := fmt.Sprintf("%s %s to %s", reply.MessageType(), reply.YourIPAddr, reply.to)
		replies = append(replies, strings.NewReplacer(" 0.0.0.0", "", " to 255.255.255.255:68", "").Replace(text))
	}
	return cmp.Or(strings.Join(replies, ", "), "silence")
}

func (s *site) expect(want string, client byte, kind dhcpv4.MessageType, traits ...trait) {
	s.t.Helper()
	Equal(s.t, fmt.Sprintf("the reply to %s from client %d", kind, client), s.ask(client, kind, traits...), want)
}

// acquire takes client through the four messages, which must give it address.
func (s *site) acquire(address string, client byte, traits ...trait) {
	s.t.Helper()
	Contains(s.t, s.ask(client, discovers, traits...)+" ", "OFFER "+address+" ")
	chosen := []trait{wanting(address), naming(s.sent[0].ServerIdentifier().String())}
	Contains(s.t, s.ask(client, requests, append(chosen, traits...)...)+" ", "ACK "+address+" ")
}

func (s *site) lastTrouble() string {
	s.t.Helper()
	if len(s.troubles) == 0 {
		s.t.Fatal("no trouble was reported")
	}
	return s.troubles[len(s.troubles)-1]
}
