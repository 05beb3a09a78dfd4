package dhcp

import (
	"strings"
	"testing"

	"github.com/firesteel/firesteel/api"
	. "github.com/firesteel/firesteel/internal/testkit"
)

var (
	biosROM  = option(60, "PXEClient:Arch:00000:UNDI:002001")
	uefiROM  = option(60, "PXEClient:Arch:00007:UNDI:003016")
	httpBoot = option(60, "HTTPClient:Arch:00016:UNDI:003001")
	asIPXE   = option(77, "iPXE")
)

func TestEachClientsDialect(t *testing.T) {
	const url, pi = "http://10.0.0.1/x", "PXEClient \x06\x01\x08\x09\x14\x00\x00\x11Raspberry Pi Boot\x0a\x04\x00PXE\xff"
	for name, c := range map[string]struct {
		client       []trait
		boot         Boot
		proxy, lease string // options 60 and 43
	}{
		"BIOS":                 {[]trait{biosROM}, Boot{"x", api.BIOS}, "PXEClient \x06\x01\x08\xff", " "},
		"UEFI":                 {[]trait{uefiROM}, Boot{"x", api.UEFI}, "PXEClient ", " "},
		"UEFI HTTP boot":       {[]trait{httpBoot}, Boot{url, api.UEFI}, "HTTPClient ", "HTTPClient "},
		"iPXE":                 {[]trait{biosROM, asIPXE}, Boot{url, api.BIOS}, "PXEClient ", "PXEClient "},
		"a Raspberry Pi":       {[]trait{biosROM}, Boot{"x", api.UEFIARM64}, pi, pi},
		"iPXE on such a board": {[]trait{biosROM, asIPXE}, Boot{url, api.UEFIARM64}, "PXEClient ", "PXEClient "},
	} {
		t.Run(name, func(t *testing.T) {
			check := func(s *site, kind, want string) {
				reply := s.sent[0]
				Equal(t, kind, reply.ClassIdentifier()+" "+string(reply.Options[43]), want)
				Equal(t, kind+"'s file", reply.ServerIPAddr.String()+" "+reply.BootFileName, "10.0.0.1 "+c.boot.File)
			}
			proxy, server := newSite(t, asProxy), newSite(t)
			proxy.boot, server.boot = c.boot, c.boot
			proxy.expect("OFFER", 1, discovers, c.client...)
			check(proxy, "a proxy's offer", c.proxy)
			server.expect("OFFER 10.0.0.10", 1, discovers, c.client...)
			check(server, "an offer", c.lease)
			server.expect("ACK 10.0.0.10", 1, requests, append(c.client, wanting("10.0.0.10"))...)
			check(server, "an ACK", c.lease)
			server.expect("ACK to 10.0.0.10:68", 1, requests, append(c.client, having("10.0.0.10"), toBootPort)...)
			check(server, "the answer on port 4011", c.proxy)
		})
	}
}

func TestALongURLGoesInOption67(t *testing.T) {
	s := newSite(t, asProxy)
	s.boot.File = "http://" + strings.Repeat("x", 247)
	s.ask(1, discovers, httpBoot)
	Equal(t, "option 67", string(s.sent[0].Options[67]), s.boot.File+"\x00")
	Equal(t, "the fixed field", s.sent[0].BootFileName, "")
	s.boot.File += "x"
	s.expect("silence", 1, discovers, httpBoot)
	Contains(t, s.lastTrouble(), "DHCP carries 254")
}

func TestABootClientWithoutAFileStillGetsItsAddress(t *testing.T) {
	s := newSite(t)
	for _, s.boot.File = range []string{"", "no-url.efi"} {
		s.acquire("10.0.0.10", 1, httpBoot)
		Equal(t, "class and file", s.sent[0].ClassIdentifier()+s.sent[0].BootFileName, "")
	}
	Contains(t, s.lastTrouble(), "needs a URL")
}

func TestTheHandlerHearsOfALeaseOnceItIsStored(t *testing.T) {
	s := newSite(t)
	s.send(1, requests, httpBoot, wanting("10.0.0.10"))
	s.report(errDisk)
	Equal(t, "requests", len(s.requests), 0)
	s.acquire("10.0.0.10", 1, httpBoot)
	for i, stage := range []Stage{Discover, Lease} {
		request := s.requests[i]
		Equal(t, "the stage", request.Stage, stage)
		Equal(t, "HTTP boot with a lease", request.HTTP && request.Leasing && request.Firmware == api.UEFI, true)
	}
	Equal(t, "the address", s.requests[1].Address, ip("10.0.0.10"))
}

func TestABootClientElsewhereIsNotAnswered(t *testing.T) {
	s := newSite(t)
	s.boot.File = "x"
	s.expect("silence", 1, discovers, uefiROM, on(unserved))
	s.expect("silence", 1, requests, uefiROM, having("192.0.2.7"), toBootPort)
	Equal(t, "requests", len(s.requests), 0)
}
