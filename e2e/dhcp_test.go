//go:build linux

package e2e

import (
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"

	"github.com/firesteel/firesteel/e2e/internal/lab"
	"github.com/firesteel/firesteel/internal/listen"
	. "github.com/firesteel/firesteel/internal/testkit"
)

const broadcast = "255.255.255.255:67"

// socket is a UDP port in the lab, for playing a client or a relay packet by packet.
type socket struct {
	t    *testing.T
	conn *net.UDPConn
}

func openSocket(t *testing.T, host *lab.Host, device, address string) socket {
	t.Helper()
	s := socket{t: t}
	Must(t, host.Do(func() (err error) {
		s.conn, err = listen.UDP(t.Context(), address, device, "")
		return err
	}))
	t.Cleanup(func() { s.conn.Close() })
	return s
}

func pxe(kind dhcpv4.MessageType, mac string, arch byte, more ...dhcpv4.Modifier) *dhcpv4.DHCPv4 {
	address, _ := net.ParseMAC(mac)
	packet, _ := dhcpv4.New(append([]dhcpv4.Modifier{
		dhcpv4.WithHwAddr(address), dhcpv4.WithMessageType(kind), dhcpv4.WithBroadcast(true),
		dhcpv4.WithOption(dhcpv4.OptClassIdentifier("PXEClient:Arch:00000:UNDI:002001")),
		dhcpv4.WithGeneric(dhcpv4.OptionClientSystemArchitectureType, []byte{0, arch}),
	}, more...)...)
	return packet
}

func discover(mac string, arch byte, more ...dhcpv4.Modifier) *dhcpv4.DHCPv4 {
	return pxe(dhcpv4.MessageTypeDiscover, mac, arch, more...)
}

var fromIPXE = dhcpv4.WithGeneric(dhcpv4.OptionUserClassInformation, []byte("iPXE"))

func (s socket) send(data []byte, to string) {
	s.t.Helper()
	_, err := s.conn.WriteToUDPAddrPort(data, netip.MustParseAddrPort(to))
	Must(s.t, err)
}

// next is nil if no reply comes.
func (s socket) next(limit time.Duration) (*dhcpv4.DHCPv4, net.Addr) {
	s.t.Helper()
	buffer := make([]byte, 1500)
	Must(s.t, s.conn.SetReadDeadline(time.Now().Add(limit)))
	n, from, err := s.conn.ReadFrom(buffer)
	if err != nil {
		return nil, nil
	}
	reply, err := dhcpv4.FromBytes(buffer[:n])
	Must(s.t, err)
	return reply, from
}

// receive describes a proxy's next reply, or is "silence".
func (s socket) receive(limit time.Duration) string {
	s.t.Helper()
	reply, from := s.next(limit)
	if reply == nil {
		return "silence"
	}
	Equal(s.t, "the address offered", reply.YourIPAddr.String(), "0.0.0.0")
	Equal(s.t, "option 60", reply.ClassIdentifier(), "PXEClient")
	return fmt.Sprintf("%s from %s, server %s, next %s, relay %s, file %s", reply.MessageType(), from,
		reply.ServerIdentifier(), reply.ServerIPAddr, reply.GatewayIPAddr, reply.BootFileName)
}

func (s socket) ask(packet *dhcpv4.DHCPv4, to string) string {
	s.t.Helper()
	s.send(packet.ToBytes(), to)
	return s.receive(20 * time.Second)
}

func (s socket) getsSilence(what string, packet *dhcpv4.DHCPv4, to string) {
	s.t.Helper()
	s.send(packet.ToBytes(), to)
	Equal(s.t, what, s.receive(time.Second), "silence")
}

func offer(server, relay, file string) string {
	return fmt.Sprintf("OFFER from %s:67, server %[1]s, next %[1]s, relay %s, file %s", server, relay, file)
}

func localOffer(file string) string { return offer(lab.ServerAddress, "0.0.0.0", file) }

func TestTheClientComesBackOnPort4011(t *testing.T) {
	l := newLab(t)
	daemon := serve(t, l, oneNode)
	client := openSocket(t, l.Site, "br0", ":68")
	Equal(t, "the offer", client.ask(discover(knownMAC, 7), broadcast), localOffer("snponly.efi"))
	site := net.ParseIP(lab.SiteAddress)
	client.getsSilence("the request for the lease", pxe(dhcpv4.MessageTypeRequest, knownMAC, 7, dhcpv4.WithOption(dhcpv4.OptRequestedIPAddress(site))), broadcast)
	Contains(t, explain(t, daemon, "node1").Cause, "UDP 4011")

	for _, asker := range []socket{client, openSocket(t, l.Site, "br0", ":4011")} {
		Equal(t, "the ACK", asker.ask(pxe(dhcpv4.MessageTypeRequest, knownMAC, 7, dhcpv4.WithClientIP(site)), lab.ServerAddress+":4011"),
			"ACK from 192.0.2.10:4011, server 192.0.2.10, next 192.0.2.10, relay 0.0.0.0, file snponly.efi")
	}
	Lacks(t, daemon.Output(), "level=WARN", "level=ERROR")
}

func TestOnlyKnownPXEClientsGetAnAnswer(t *testing.T) {
	l := newLab(t)
	serve(t, l, oneNode)
	client := openSocket(t, l.Site, "br0", ":68")
	client.getsSilence("an unknown MAC", discover(unknownMAC, 0), broadcast)
	client.getsSilence("an unknown MAC on 4011", pxe(dhcpv4.MessageTypeRequest, unknownMAC, 0), lab.ServerAddress+":4011")
	client.getsSilence("a known machine's OS", discover(knownMAC, 0, dhcpv4.WithoutOption(dhcpv4.OptionClassIdentifier)), broadcast)
	Equal(t, "a known one", client.ask(discover(knownMAC, 0), broadcast), localOffer("undionly.kpxe"))
}

func TestAnOfferThatIsNeverTakenUpIsExplained(t *testing.T) {
	l := newLab(t)
	daemon := serve(t, l, oneNode)
	client, packet := openSocket(t, l.Site, "br0", ":68"), discover(knownMAC, 7)
	for _, packet.NumSeconds = range []uint16{0, 4, 12, 28} {
		client.ask(packet, broadcast)
	}
	Contains(t, run(t, daemon, "explain", "node1"), "offered snponly.efi 4 times and never took it up", `next-server 192.0.2.10 and filename "snponly.efi"`)
}

func TestEachArchitectureGetsItsLoaderUnlessTheMachineNamesOne(t *testing.T) {
	l := newLab(t)
	const picky = "52:54:00:bb:00:02"
	daemon := serve(t, l, oneNode+lab.Machine("picky", picky)+"loader: ipxe.efi\n")
	client := openSocket(t, l.Site, "br0", ":68")
	const script = "http://192.0.2.10:8080/ipxe?mac=" + knownMAC
	for arch, want := range map[byte][2]string{0: {"undionly.kpxe", script}, 7: {"snponly.efi", script}, 9: {"snponly.efi", script}, 11: {"arm64.efi", script + "&arch=arm64"}} {
		Equal(t, fmt.Sprint("the loader for ", arch), strings.HasSuffix(client.ask(discover(knownMAC, arch), broadcast), want[0]), true)
		Equal(t, "the script", client.ask(discover(knownMAC, arch, fromIPXE), broadcast), localOffer(want[1]))
	}
	Equal(t, "a machine's own loader", client.ask(discover(picky, 7), broadcast), localOffer("ipxe.efi"))
	client.getsSilence("32-bit UEFI", discover(knownMAC, 6), broadcast)
	Contains(t, explain(t, daemon, "node1").Cause, "arch-6", "no default loader")
}

func TestARelayedOfferGoesToTheFirstRelay(t *testing.T) {
	l := newLab(t)
	Must(t, l.Site.IP("addr add 192.0.2.129/24 dev br0", "addr add 192.0.2.2/24 dev br0"))
	serve(t, l, oneNode)
	first, second := openSocket(t, l.Site, "", "192.0.2.129:67"), openSocket(t, l.Site, "", "192.0.2.2:67")
	bystander := openSocket(t, l.Site, "br0", ":68")
	packet := discover(knownMAC, 0, dhcpv4.WithGatewayIP(net.ParseIP("192.0.2.129")))
	packet.HopCount = 2
	second.getsSilence("the second relay", packet, lab.ServerAddress+":67")
	Equal(t, "the first relay", first.receive(20*time.Second), offer(lab.ServerAddress, "192.0.2.129", "undionly.kpxe"))
	Equal(t, "a broadcast", bystander.receive(100*time.Millisecond), "silence")
}

// secondNetwork gives the server an eth1, and returns the host at its other end.
func secondNetwork(t *testing.T, l *lab.Lab) *lab.Host {
	t.Helper()
	other, err := l.NewHost()
	Must(t, err)
	Must(t, lab.Cable(l.Server, "eth1", "198.51.100.10/24", other, "eth0", "198.51.100.1/24"))
	return other
}

func TestEachNetworkIsToldItsOwnAddress(t *testing.T) {
	l := newLab(t)
	other := openSocket(t, secondNetwork(t, l), "eth0", ":68")
	serve(t, l, oneNode)
	client := openSocket(t, l.Site, "br0", ":68")
	Equal(t, "the second", other.ask(discover(knownMAC, 0, fromIPXE), broadcast), offer("198.51.100.10", "0.0.0.0", "http://198.51.100.10:8080/ipxe?mac="+knownMAC))
	Equal(t, "the first", client.ask(discover(knownMAC, 0), broadcast), localOffer("undionly.kpxe"))
}

func TestTheOtherNetworkHearsNothing(t *testing.T) {
	l := newLab(t)
	other := openSocket(t, secondNetwork(t, l), "eth0", ":68")
	serve(t, l, oneNode, "--interface", "eth0")
	other.getsSilence("a broadcast", discover(knownMAC, 0), broadcast)
	other.getsSilence("port 4011", pxe(dhcpv4.MessageTypeRequest, knownMAC, 0), "198.51.100.10:4011")
	Equal(t, "the named one", openSocket(t, l.Site, "br0", ":68").ask(discover(knownMAC, 0), broadcast), localOffer("undionly.kpxe"))
}

func TestASecondaryAddressIsUsedThroughout(t *testing.T) {
	l := newLab(t)
	const secondary = "192.0.2.11"
	Must(t, l.Server.IP("addr add "+secondary+"/24 dev eth0"))
	serve(t, l, oneNode, "--advertise", secondary)
	client := openSocket(t, l.Site, "br0", ":68")
	Equal(t, "the offer", client.ask(discover(knownMAC, 0, fromIPXE), broadcast), offer(secondary, "0.0.0.0", "http://192.0.2.11:8080/ipxe?mac="+knownMAC))

	script, err := l.Site.Run(exec.Command("curl", "-sSf", "--noproxy", "*", "http://192.0.2.10:8080/ipxe?mac="+knownMAC))
	Must(t, err)
	Contains(t, script, "kernel http://192.0.2.11:8080/")
	Lacks(t, script, lab.ServerAddress)

	client.send([]byte("\x00\x01undionly.kpxe\x00octet\x00"), secondary+":69")
	Must(t, client.conn.SetReadDeadline(time.Now().Add(20*time.Second)))
	_, from, err := client.conn.ReadFromUDPAddrPort(make([]byte, 600))
	Must(t, err)
	Equal(t, "TFTP's source", from.Addr().String(), secondary)
}

func TestATakenPortIsNamedWithTheWaysRound(t *testing.T) {
	l := newLab(t)
	secondNetwork(t, l)
	_, err := l.Dnsmasq(l.Server, "--interface=eth1", "--except-interface=lo", "--bind-interfaces", "--dhcp-range=198.51.100.100,198.51.100.120")
	Must(t, err)
	daemon, err := l.NewDaemon(program)
	Must(t, err)
	Fails(t, daemon.Start(), "cannot listen on UDP 67", "--dhcp off", "--interface")
	Must(t, daemon.Start("--interface", "eth0"))
}

func TestNoPacketStopsTheDaemon(t *testing.T) {
	l := newLab(t)
	daemon := serve(t, l, oneNode)
	flood, random := openSocket(t, l.Site, "br0", ":0"), rand.New(rand.NewPCG(1, 2))
	for i := range 6000 {
		packet := pxe(dhcpv4.MessageType(1+i%3), unknownMAC, 7, fromIPXE, dhcpv4.WithGeneric(dhcpv4.OptionEtherboot, []byte{19, 1, 1})).ToBytes()
		for range 1 + random.IntN(4) {
			packet[[]int{random.IntN(4), 240 + random.IntN(60)}[min(1, random.IntN(5))]] = byte(random.Uint32())
		}
		if i%5 == 0 {
			packet = packet[:random.IntN(len(packet))]
		}
		flood.send(packet, lab.ServerAddress+[]string{":67", ":4011", ":69"}[random.IntN(3)])
	}
	client, answer := openSocket(t, l.Site, "br0", ":68"), "silence"
	for try := 0; try < 20 && answer == "silence"; try++ { // the flood may still fill the queue
		client.send(discover(knownMAC, 0).ToBytes(), broadcast)
		answer = client.receive(time.Second)
	}
	Equal(t, "afterwards", answer, localOffer("undionly.kpxe"))
	Must(t, daemon.Stop())
	Lacks(t, daemon.Output(), "panic")
}

func TestEditingASharedProfileDoesNotInterruptDHCP(t *testing.T) {
	l := newLab(t)
	var fleet strings.Builder
	for i := range 3000 {
		fleet.WriteString(lab.Machine(fmt.Sprint("n", i), fmt.Sprintf("0200%08x", i)))
	}
	daemon := serve(t, l, oneNode+fleet.String())
	client := openSocket(t, l.Site, "br0", ":68")
	edited := make(chan string)
	go func() {
		output, _ := daemon.Client(strings.Replace(lab.Profile, "quiet", "debug", 1), "apply", "-f", "-")
		edited <- output
	}()
	for answers := 0; ; answers++ {
		select {
		case output := <-edited:
			Contains(t, output, "profile lab updated")
			Equal(t, "there were answers meanwhile", answers > 1, true)
			return
		case <-time.After(10 * time.Millisecond):
			Equal(t, "the offer", client.ask(discover(knownMAC, 0), broadcast), localOffer("undionly.kpxe"))
		}
	}
}

func TestTheBootFileComesWithTheLease(t *testing.T) {
	l := newLab(t)
	daemon := serve(t, l, oneNode, "--dhcp", "server", "--dhcp-range", "192.0.2.100-192.0.2.101")
	client := openSocket(t, l.Site, "br0", ":68")
	ask := func(packet *dhcpv4.DHCPv4) string {
		client.send(packet.ToBytes(), broadcast)
		reply, from := client.next(20 * time.Second)
		if reply == nil {
			return "silence"
		}
		return fmt.Sprintf("%s of %s from %s, next %s, file %s", reply.MessageType(), reply.YourIPAddr, from, reply.ServerIPAddr, reply.BootFileName)
	}
	const rest = " from 192.0.2.10:67, next 192.0.2.10, file "
	Equal(t, "the offer", ask(discover(knownMAC, 7)), "OFFER of 192.0.2.100"+rest+"snponly.efi")
	request := pxe(dhcpv4.MessageTypeRequest, knownMAC, 7, dhcpv4.WithOption(dhcpv4.OptRequestedIPAddress(net.ParseIP("192.0.2.100"))))
	Equal(t, "the ACK", ask(request), "ACK of 192.0.2.100"+rest+"snponly.efi")
	byHTTP := dhcpv4.WithOption(dhcpv4.OptClassIdentifier("HTTPClient:Arch:00016:UNDI:003001"))
	Equal(t, "HTTP boot", ask(discover(knownMAC, 16, byHTTP)), "OFFER of 192.0.2.100"+rest+"http://192.0.2.10:8080/loaders/snponly.efi")
	Equal(t, "an unknown MAC", ask(discover(unknownMAC, 7)), "OFFER of 192.0.2.101"+rest)
	Lacks(t, daemon.Output(), "level=WARN", "level=ERROR")
}

func TestADamagedFileOfLeasesIsNamedWithTheWayOut(t *testing.T) {
	args := []string{"--dhcp", "server", "--dhcp-range", "192.0.2.100-192.0.2.101"}
	daemon := serve(t, newLab(t), oneNode, args...)
	Must(t, daemon.Stop())
	path := filepath.Join(daemon.DataDir, "leases.db")
	Must(t, os.Truncate(path, 100))
	Fails(t, daemon.Start(args...), path+" is damaged", "move it aside")
	Must(t, os.Rename(path, path+".damaged"))
	Must(t, daemon.Start(args...))
}
