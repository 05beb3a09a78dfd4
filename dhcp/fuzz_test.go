package dhcp

import (
	"testing"

	. "github.com/firesteel/firesteel/internal/testkit"
)

// A proxy answers on both ports, and a server acts as one on the boot port.
func FuzzAProxyAnswersOnlyWhoAskedAndKeepsNothing(f *testing.F) {
	pxe := option(60, "PXEClient:Arch:00007")
	for _, m := range []message{
		compose(1, discovers, pxe, option(93, "\x00\x07"), option(97, "\x000123456789abcdef")),
		compose(1, discovers, option(60, "HTTPClient:Arch:00016"), via("10.1.0.254"), option(82, "\x01\x01\x07")),
		compose(1, requests, pxe, having("10.0.0.10"), option(43, "\x47\x04\x80\x00\x00\x00"), option(77, "iPXE")),
		compose(1, requests, pxe, wanting("10.0.0.10"), naming("10.0.0.2"), option(175, "\x13\x01\x01")),
	} {
		for way := range byte(8) {
			f.Add(m.ToBytes(), way)
		}
	}
	f.Fuzz(func(t *testing.T, data []byte, way byte) {
		m, changes := compose(0, 0), []func(*Config){asProxy}
		if m.onBootPort = way&1 != 0; m.onBootPort && way&2 != 0 {
			changes = nil
		}
		if way&4 != 0 {
			m.source, m.to = "10.0.0.10", "10.0.0.1"
		}
		s := newSite(t, changes...)
		s.boot = Boot{File: "http://10.0.0.1/loader"}
		s.deliver(data, m)
		Lacks(t, s.log.String(), "panic")
		Equal(t, "the leases", len(s.writes), 0)
		Equal(t, "one reply at most, to a boot client", len(s.sent) <= min(1, len(s.requests)), true)
		for _, reply := range s.sent {
			Equal(t, "no address", reply.YourIPAddr.IsUnspecified(), true)
			Equal(t, "the transaction", string(reply.TransactionID[:]), string(data[4:8]))
			Equal(t, "the client", reply.ClientHWAddr.String(), s.requests[0].MAC.String())
		}
	})
}
