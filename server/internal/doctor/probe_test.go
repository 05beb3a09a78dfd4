package doctor

import (
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"strings"
	"testing"

	"github.com/insomniacslk/dhcp/dhcpv4"

	"github.com/firesteel/firesteel/api"
	. "github.com/firesteel/firesteel/internal/testkit"
)

// reply is the packet with which a server offers an address to the first of p's requests.
func reply(t testing.TB, p *probe, edit func(*dhcpv4.DHCPv4)) []byte {
	request, err := dhcpv4.FromBytes(p.discovers[0])
	Must(t, err)
	packet, err := dhcpv4.NewReplyFromRequest(request, dhcpv4.WithMessageType(dhcpv4.MessageTypeOffer),
		dhcpv4.WithOption(dhcpv4.OptServerIdentifier(net.IPv4(192, 0, 2, 1))), dhcpv4.WithYourIP(net.IPv4(192, 0, 2, 100)))
	Must(t, err)
	edit(packet)
	return fromNowhere(packet.ToBytes())
}

func TestOnlyOffersToTheProbeAreKeptAndOnlySoMany(t *testing.T) {
	p, err := newProbe()
	Must(t, err)
	p.hear(reply(t, p, func(r *dhcpv4.DHCPv4) { r.TransactionID[0]++ }))
	p.hear(reply(t, p, dhcpv4.WithMessageType(dhcpv4.MessageTypeNak)))
	Equal(t, "offers", len(p.offers), 0)
	for range 2 {
		p.hear(reply(t, p, dhcpv4.WithOption(dhcpv4.OptBootFileName("a\x1b[2J\x00"))))
	}
	Equal(t, "offers", len(p.offers), 1)
	Contains(t, p.offers[0].String(), "192.0.2.1 offers 192.0.2.100 to ", `no next-server and the boot file "a\x1b[2J"`)
	for i := range 2 * maxOffers {
		p.hear(reply(t, p, func(r *dhcpv4.DHCPv4) { r.BootFileName = fmt.Sprint(i) }))
	}
	Equal(t, "offers", len(p.offers), maxOffers)
}

func FuzzHear(f *testing.F) {
	p, err := newProbe()
	Must(f, err)
	p.asked[dhcpv4.TransactionID{1}] = api.BIOS // the same in every process
	f.Add(reply(f, p, dhcpv4.WithTransactionID(dhcpv4.TransactionID{1})))
	f.Add([]byte("\x4f has a header that is longer than itself"))
	f.Fuzz(func(t *testing.T, packet []byte) {
		socketAddress(string(packet)) // the doctor's other parser, of /proc/net
		p.offers = nil
		p.hear(packet)
		for _, o := range p.offers {
			Lacks(t, o.String(), "\n", "\x1b")
		}
	})
}

func TestOffersAreJudgedByTheMode(t *testing.T) {
	us, site, other := netip.MustParseAddr("192.0.2.10"), netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("192.0.2.2")
	lease := func(server, next netip.Addr, file string) offer {
		return offer{server, netip.MustParseAddr("192.0.2.100"), next, file, []api.Firmware{api.UEFI}}
	}
	proxy := func(server netip.Addr) offer { return offer{server: server, next: server} }
	var none netip.Addr
	for name, c := range map[string]struct {
		network
		offers []offer
		want   string
	}{
		"a plain site":                {network{mode: "proxy"}, []offer{lease(site, none, "")}, "ok"},
		"no lease server":             {network{mode: "proxy"}, nil, "fail"},
		"two lease servers":           {network{mode: "proxy"}, []offer{lease(site, none, ""), lease(other, none, "")}, "ok ok warn"},
		"the site's own file":         {network{mode: "proxy"}, []offer{lease(site, site, "x")}, "warn"},
		"our proxy and another":       {network{mode: "proxy", serving: true}, []offer{lease(site, none, ""), proxy(us), proxy(other)}, "ok ok warn"},
		"GRUB with no next-server":    {network{mode: "proxy", grub: "g"}, []offer{lease(site, none, "")}, "warn"},
		"GRUB with us as next-server": {network{mode: "proxy", grub: "g"}, []offer{lease(site, us, "")}, "ok"},
		"a server to be, alone":       {network{mode: "server"}, nil, "ok"},
		"a server that is silent":     {network{mode: "server", serving: true}, nil, "warn"},
		"another on this host":        {network{mode: "server"}, []offer{lease(us, us, "")}, "fail"},
		"a server for relays alone":   {network{mode: "server", serving: true, unserved: true}, []offer{lease(site, none, "")}, "ok skip"},
		"off, and sent here":          {network{mode: "off"}, []offer{lease(site, us, "there.efi")}, "ok"},
		"off, and sent nowhere":       {network{mode: "off"}, []offer{lease(site, us, "")}, "fail"},
		"off, and sent elsewhere":     {network{mode: "off"}, []offer{lease(site, site, "there.efi")}, "fail"},
		"off, to a missing file":      {network{mode: "off"}, []offer{lease(site, us, "x")}, "fail"},
		"off, and sent by a proxy":    {network{mode: "off"}, []offer{lease(site, none, ""), {server: other, next: us}}, "ok ok"},
	} {
		c.us, c.boot = []netip.Addr{none, us}, us
		c.loaders = func(name string) error { return map[bool]error{false: fs.ErrNotExist}[name == "there.efi"] }
		var statuses []string
		for _, check := range c.judge(c.offers) {
			statuses = append(statuses, string(check.Status))
		}
		Equal(t, name, strings.Join(statuses, " "), c.want)
	}
}
