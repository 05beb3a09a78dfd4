package dhcp

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"

	"github.com/firesteel/firesteel/api"
	. "github.com/firesteel/firesteel/internal/testkit"
)

func TestEachStateOfAClient(t *testing.T) {
	type traits = []trait
	us, direct, relay := naming("10.0.0.1"), sentTo("10.0.0.1"), via("10.1.0.254")
	// Client 1 has 10.0.0.10, client 2 has 10.1.0.10 behind the relay, and client 3 is new.
	for name, c := range map[string]struct {
		client byte
		kind   dhcpv4.MessageType
		traits traits
		want   string
	}{
		"a new client":                       {3, discovers, nil, "OFFER 10.0.0.11"},
		"with a wish":                        {3, discovers, traits{wanting("10.0.0.12")}, "OFFER 10.0.0.12"},
		"with a wish for another's":          {3, discovers, traits{wanting("10.0.0.10")}, "OFFER 10.0.0.11"},
		"with a wish outside the range":      {3, discovers, traits{wanting("10.0.0.99")}, "OFFER 10.0.0.11"},
		"the same MAC with another ID":       {1, discovers, traits{option(61, "\xffduid"), wanting("10.0.0.12")}, "OFFER 10.0.0.10"},
		"the same MAC in another network":    {1, discovers, traits{relay}, "OFFER 10.1.0.11 to 10.1.0.254:67"},
		"link selection":                     {3, discovers, traits{via("192.0.2.9"), option(82, "\x05\x04\x0a\x01\x00\x00")}, "OFFER 10.1.0.11 to 192.0.2.9:67"},
		"a client's own choice of subnet":    {3, discovers, traits{via("192.0.2.9"), option(118, "\x0a\x01\x00\x00")}, "silence"},
		"link selection without a relay":     {3, discovers, traits{option(82, "\x05\x04\x0a\x01\x00\x00")}, "OFFER 10.0.0.11"},
		"a link that is not served":          {3, discovers, traits{on(unserved)}, "silence"},
		"a relay that is not served":         {3, discovers, traits{via("192.0.2.9")}, "silence"},
		"selecting a free address":           {3, requests, traits{us, wanting("10.0.0.12")}, "ACK 10.0.0.12"},
		"selecting another's":                {3, requests, traits{us, wanting("10.0.0.10")}, "NAK"},
		"selecting outside the range":        {3, requests, traits{us, wanting("10.0.0.99")}, "NAK"},
		"selecting another server":           {3, requests, traits{naming("10.0.0.2"), wanting("10.0.0.12")}, "silence"},
		"selecting nothing":                  {3, requests, traits{us}, "silence"},
		"selecting us by the relay's name":   {2, requests, traits{relay, option(82, "\x0b\x04\x0a\x01\x00\xfe"), naming("10.1.0.254"), wanting("10.1.0.10")}, "ACK 10.1.0.10 to 10.1.0.254:67"},
		"rebooting":                          {1, requests, traits{wanting("10.0.0.10")}, "ACK 10.0.0.10"},
		"rebooting with an older address":    {1, requests, traits{wanting("10.0.0.12")}, "NAK"},
		"rebooting, known, out of the range": {1, requests, traits{wanting("10.0.0.99")}, "NAK"},
		"rebooting without a record":         {3, requests, traits{wanting("10.0.0.12")}, "ACK 10.0.0.12"},
		"rebooting with a stranger's lease":  {3, requests, traits{wanting("10.0.0.99")}, "silence"},
		"rebooting in the wrong network":     {2, requests, traits{wanting("10.1.0.10")}, "NAK"},
		"the same behind the relay":          {1, requests, traits{relay, wanting("10.0.0.10")}, "NAK to 10.1.0.254:67"},
		"the same on a link not served":      {1, requests, traits{on(unserved), wanting("10.0.0.10")}, "silence"},
		"renewing":                           {1, requests, traits{direct, having("10.0.0.10")}, "ACK 10.0.0.10 to 10.0.0.10:68"},
		"renewing another's":                 {3, requests, traits{direct, having("10.0.0.10")}, "NAK"},
		"renewing outside the range":         {3, requests, traits{direct, having("10.0.0.99")}, "NAK"},
		"renewing through a router":          {2, requests, traits{on(unserved), direct, having("10.1.0.10")}, "ACK 10.1.0.10 to 10.1.0.10:68"},
		"the same with another's":            {3, requests, traits{direct, having("10.1.0.10")}, "NAK to 10.1.0.10:68"},
		"the same with a wish for another":   {3, requests, traits{on(unserved), direct, having("10.1.0.11"), wanting("10.1.0.12")}, "silence"},
		"the same with a wish for its own":   {2, requests, traits{on(unserved), direct, having("10.1.0.10"), wanting("10.1.0.10")}, "ACK 10.1.0.10 to 10.1.0.10:68"},
		"renewing in a network not served":   {3, requests, traits{direct, having("192.0.2.7")}, "silence"},
		"rebinding":                          {1, requests, traits{having("10.0.0.10")}, "ACK 10.0.0.10 to 10.0.0.10:68"},
		"rebinding behind the relay":         {2, requests, traits{having("10.1.0.10"), relay}, "ACK 10.1.0.10 to 10.1.0.254:67"},
		"rebinding after a move":             {2, requests, traits{having("10.1.0.10")}, "NAK"},
		"informing":                          {3, informs, traits{having("10.0.0.99")}, "ACK to 10.0.0.99:68"},
		"informing behind the relay":         {3, informs, traits{having("10.1.0.99"), relay}, "ACK to 10.1.0.99:68"},
		"informing from elsewhere":           {3, informs, traits{having("192.0.2.7")}, "silence"},
		"informing for the whole subnet":     {3, informs, traits{having("10.0.0.255")}, "silence"},
		"BOOTP":                              {3, dhcpv4.MessageTypeNone, traits{having("10.0.0.12")}, "silence"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.acquire("10.0.0.10", 1)
			s.acquire("10.1.0.10", 2, relay)
			s.expect(c.want, c.client, c.kind, c.traits...)
		})
	}
}

func describeOptions(reply sent) (text string) {
	for code := range 255 {
		if value, has := reply.Options[uint8(code)]; has {
			text += fmt.Sprintf("%d=%x ", code, value)
		}
	}
	return strings.TrimSpace(text)
}

func TestWhatRepliesCarry(t *testing.T) {
	s := newSite(t, func(c *Config) {
		n := &c.Networks[1]
		n.DNS, n.NTP, n.Domain, n.MTU = []netip.Addr{ip("10.9.0.1"), ip("10.9.0.2")}, []netip.Addr{ip("10.9.0.3")}, "lab", 9000
	})
	s.reserve("10.1.0.50", 1)
	const settings = "1=ffffff00 3=0a0100fe 6=0a0900010a090002 12=6e6f646531 15=6c6162 26=2328 42=0a090003 "
	client := []trait{via("10.1.0.254"), option(55, "\x0c"), option(61, "\x01"), option(82, "\x01\x01\x07"), option(97, "\x02"), option(12, "my\nhost\x1b")}
	s.acquire("10.1.0.50", 1, client...)
	Equal(t, "an ACK", describeOptions(s.sent[0]), settings+"51=00000e10 53=05 54=0a000001 58=00000708 59=00000c4e 61=01 82=010107 97=02")
	Equal(t, "its relay", s.sent[0].GatewayIPAddr.String(), "10.1.0.254")
	Equal(t, "its next server", s.sent[0].ServerIPAddr.String(), "10.0.0.1")
	Equal(t, "the client's own name", s.disk[ip("10.1.0.50")].Hostname, "myhost")

	s.ask(1, informs, append(client, having("10.1.0.50"))...)
	Equal(t, "the answer to INFORM", describeOptions(s.sent[0]), settings+"53=05 54=0a000001 61=01 97=02")

	s.ask(1, requests, append(client, wanting("10.1.0.11"))...)
	Equal(t, "a NAK", describeOptions(s.sent[0]), fmt.Sprintf("53=06 54=0a000001 56=%x 61=01 82=010107 97=02", "10.1.0.11 is not available"))
	Equal(t, "the relay must broadcast it", s.sent[0].IsBroadcast(), true)

	s.ask(1, discovers)
	Equal(t, "a plain offer", describeOptions(s.sent[0]), "1=ffffff00 3=0a0000fe 51=00000e10 53=02 54=0a000001 58=00000708 59=00000c4e")
	Equal(t, "its link", s.sent[0].route.IfIndex, served0)
	Equal(t, "the handler's requests", len(s.requests), 0)
}

func TestALongReplyLosesWhatCanBeSpared(t *testing.T) {
	s := newSite(t, func(c *Config) { c.Networks[0].Domain = strings.Repeat("d", 100) })
	longID := option(61, strings.Repeat("i", 200))
	s.ask(1, discovers, longID)
	Equal(t, "it fits in 576 bytes", s.sent[0].size <= 548, true)
	Equal(t, "the router", s.sent[0].Router()[0].String(), "10.0.0.254")
	s.ask(1, discovers, longID, option(57, "\x05\xc0"))
	Equal(t, "the domain, for a client that takes more", len(s.sent[0].DomainName()), 100)
}

func TestTheAdvertisedAddressIsNoIdentifierOnALink(t *testing.T) {
	s := newSite(t, func(c *Config) { c.Advertise = ip("198.51.100.1") })
	s.acquire("10.0.0.10", 1)
	Equal(t, "on the link", s.sent[0].ServerIdentifier().String(), "10.0.0.1")
	Equal(t, "the next server", s.sent[0].ServerIPAddr.String(), "198.51.100.1")
	s.acquire("10.1.0.10", 1, via("10.1.0.254"))
	Equal(t, "behind a relay", s.sent[0].ServerIdentifier().String(), "198.51.100.1")
}

func TestTwoSubnetsOnALink(t *testing.T) {
	s := newSite(t)
	s.acquire("10.2.0.10", 1, on(twofold))
	s.acquire("10.3.0.10", 2, on(twofold))
	Equal(t, "the server", s.sent[0].ServerIdentifier().String()+" "+s.sent[0].route.Src.String(), "10.3.0.1 10.3.0.1")
	s.ask(1, releases, on(twofold), having("10.2.0.10"))
	s.expect("OFFER 10.3.0.10", 2, discovers, on(twofold))
	s.reserve("10.3.0.50", 3)
	s.acquire("10.3.0.50", 3, on(twofold))
}

func TestAReservationInTheLinksOtherSubnetEndsALease(t *testing.T) {
	s := newSite(t)
	s.acquire("10.2.0.10", 1, on(twofold))
	s.reserve("10.3.0.50", 1)
	s.expect("NAK", 1, requests, on(twofold), sentTo("10.2.0.1"), having("10.2.0.10"))
	s.acquire("10.3.0.50", 1, on(twofold))
	s.expect("NAK", 1, requests, on(twofold), wanting("10.2.0.10"))
}

func TestTroubleNamesANetworkThatIsNotServed(t *testing.T) {
	s := newSite(t)
	s.ask(1, discovers, on(unserved))
	Equal(t, "troubles of a running system", len(s.troubles), 0)
	s.ask(1, discovers, biosROM, on(unserved))
	Contains(t, s.lastTrouble(), "eth2", "add a range")
	s.ask(1, discovers, biosROM, via("192.0.2.9"))
	Contains(t, s.lastTrouble(), "192.0.2.9", "dhcp-networks")
}

func TestAnotherServerIsWarnedOfNowAndThen(t *testing.T) {
	inBubble(t, func(s *site) {
		warnings := func() int { return strings.Count(s.log.String(), "another DHCP server") }
		s.ask(1, requests, naming("10.2.0.1"), wanting("10.0.0.10"))                 // one of our own addresses
		s.ask(1, requests, naming("10.0.0.2"), having("10.0.0.10"))                  // a proxy
		s.ask(1, requests, naming("192.0.2.2"), wanting("192.0.2.10"), on(unserved)) // none of our business
		Equal(s.t, "warnings", warnings(), 0)
		for range 2 {
			s.ask(1, requests, naming("10.0.0.2"), wanting("172.16.0.5"))
			s.ask(2, requests, naming("10.0.0.2"), wanting("172.16.0.6"))
			time.Sleep(10 * time.Minute)
		}
		Equal(s.t, "warnings", warnings(), 2)
		Contains(s.t, s.log.String(), "server=10.0.0.2 network=10.0.0.0/24 interface=eth1")
	})
}

func FuzzOnlyAddressesOfTheRangesAreGiven(f *testing.F) {
	for _, m := range []message{
		compose(2, discovers, option(60, "HTTPClient:Arch:00016"), option(57, "\x05\xc0"), option(55, "\x0c")),
		compose(2, requests, via("10.1.0.11"), wanting("10.1.0.10"), option(82, "\x05\x04\x0a\x01\x00\x00"), option(60, "PXEClient")),
		compose(1, requests, having("10.0.0.10"), option(12, "name")),
		compose(1, declines, wanting("10.0.0.10"), naming("10.0.0.1")),
		compose(1, releases, having("10.0.0.10")),
		compose(1, informs, having("10.0.0.10")),
	} {
		f.Add(m.ToBytes(), false, false)
	}
	f.Fuzz(func(t *testing.T, data []byte, direct, onBootPort bool) {
		s := newSite(t)
		s.acquire("10.0.0.10", 1)
		s.boot, s.sent = Boot{File: "http://10.0.0.1/loader"}, nil
		m := compose(0, 0)
		if m.onBootPort = onBootPort; direct {
			m.to = "10.0.0.1"
		}
		s.deliver(data, m)
		s.report(nil)
		Lacks(t, s.log.String(), "panic")
		Equal(t, "one reply at most", len(s.sent) <= 1, true)
		for _, reply := range s.sent {
			if given := unicast(reply.YourIPAddr); given.IsValid() {
				Equal(t, "in a range", containing(s.server.networks(), given).inRange(given), true)
				Equal(t, "the relay's", given == unicast(reply.GatewayIPAddr), false)
				Equal(t, "another's", given == ip("10.0.0.10") && reply.ClientHWAddr.String() != macOf(1).String(), false)
			}
		}
	})
}

func TestALeaseThatWasEndedStaysSoAfterARestart(t *testing.T) {
	s := newSite(t)
	s.acquire("10.2.0.10", 1, on(twofold))
	s.acquire("10.3.0.10", 2, on(twofold))
	s.expect("silence", 3, discovers, on(twofold))
	formerly := ip("198.51.100.7") // its network is no longer served
	s.disk[formerly] = api.Lease{Address: formerly, MAC: macOf(4), State: api.LeaseActive, Expires: time.Now().Add(time.Hour)}

	for _, address := range []netip.Addr{ip("10.2.0.10"), formerly} {
		Must(t, s.server.end(address, func(error) {}))
	}
	Fails(t, s.server.end(ip("10.0.0.11"), nil), "never leased")
	s.write()
	s.restart()
	s.acquire("10.2.0.10", 3, on(twofold))
	Equal(t, "the former network's lease runs", s.disk[formerly].Expires.After(time.Now()), false)
}
