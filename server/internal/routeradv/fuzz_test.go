package routeradv

import (
	"log/slog"
	"net"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/mdlayher/ndp"
	"golang.org/x/net/ipv6"

	"github.com/firesteel/firesteel/api"
	. "github.com/firesteel/firesteel/internal/testkit"
)

// The packets are separated by |.
func FuzzOnlyAnOfferedMachineOnALinkWithoutARouterIsAnswered(f *testing.F) {
	const bare, advertisement = "\x85\x00\x00\x00\x00\x00\x00\x00", "\x86\x00\x00\x00\x40\x00\x07\x08"
	offered, own := api.MAC{0x52, 0x54, 0, 0, 0, 1}, []byte(net.ParseIP("fe80::5054:ff:fe00:1"))
	f.Add(strings.Repeat(bare+"|", 3), own, byte(ndp.HopLimit))
	f.Add(strings.Repeat(bare+"\x01\x01"+string(offered[:])+"|", 3), []byte(net.ParseIP("fe80::1")), byte(ndp.HopLimit))
	f.Add(strings.Repeat(bare+"|", 3)+advertisement, own, byte(ndp.HopLimit))
	f.Fuzz(func(t *testing.T, packets string, source []byte, hopLimit byte) {
		r := &Responder{config: Config{Log: slog.New(slog.DiscardHandler)}, policy: newPolicy()}
		now := time.Now()
		r.policy.addLink(1)
		r.policy.links[1].probed(now.Add(-routerDelay))
		r.policy.offered(offered, 1, 7, now)
		routed, count := false, 0
		for packet := range strings.SplitSeq(packets, "|") {
			r.receive([]byte(packet), &ipv6.ControlMessage{HopLimit: int(hopLimit), IfIndex: 1}, source)
			routed, count = routed || strings.HasPrefix(packet, advertisement[:1]), count+1
		}
		sender, _ := netip.AddrFromSlice(source)
		for _, s := range r.policy.due(now) {
			Equal(t, "the machine", s.mac, offered)
			Equal(t, "its address", s.address, sender)
			Equal(t, "it is on the link", sender.IsLinkLocalUnicast() && hopLimit == ndp.HopLimit, true)
			Equal(t, "it has waited, and no router has spoken", count >= answerFrom && !routed, true)
		}
		Equal(t, "second answers", len(r.policy.due(now)), 0)
	})
}
