package dhcp

import (
	"net/netip"
	"testing"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"
	"pgregory.net/rapid"

	"github.com/firesteel/firesteel/api"
	. "github.com/firesteel/firesteel/internal/testkit"
)

// belief is what a client has made of the replies that reached it.
type belief struct {
	offered, address netip.Addr
	until            time.Time
}

// crowd is more clients than its site has addresses.
type crowd struct {
	*site
	beliefs [5]belief
}

var contested = rapid.SampledFrom([]string{"10.0.0.10", "10.0.0.11", "10.0.0.12", "10.0.0.50"})

func (c *crowd) clientActs(t *rapid.T) {
	client := byte(rapid.IntRange(0, len(c.beliefs)-1).Draw(t, "client"))
	b := &c.beliefs[client]
	switch action := rapid.SampledFrom([]string{"discover", "select", "reboot", "renew", "release", "decline"}).Draw(t, "action"); {
	case action == "discover":
		*b = belief{}
		c.send(client, discovers)
	case action == "select" && b.offered.IsValid():
		c.send(client, requests, wanting(b.offered.String()), naming("10.0.0.1"))
	case !b.address.IsValid():
		c.send(client, requests, wanting(contested.Draw(t, "address")))
	case action == "release":
		c.send(client, releases, having(b.address.String()))
		*b = belief{}
	case action == "decline":
		c.send(client, declines, wanting(b.address.String()))
		*b = belief{}
	case action == "reboot":
		c.send(client, requests, wanting(b.address.String()))
	default:
		c.send(client, requests, having(b.address.String()), sentTo("10.0.0.1"))
	}
}

func (c *crowd) diskActs(t *rapid.T) {
	switch rapid.SampledFrom([]string{"commit", "commit", "commit some", "commit some", "fail", "write and fail", "write and die", "die", "backlog"}).Draw(t, "disk") {
	case "commit":
		c.write()
		c.report(nil)
		c.backlog = nil
	case "commit some":
		c.commitFirst(rapid.IntRange(0, len(c.writes)).Draw(t, "writes"))
	case "fail":
		c.report(errDisk)
	case "write and fail":
		c.write()
		c.report(errDisk)
	case "write and die":
		c.write()
		c.restart()
	case "die":
		c.restart()
	case "backlog":
		c.backlog = errDisk
	}
}

// hear lets the clients take the replies, some of which are lost, and checks what they then believe.
func (c *crowd) hear(t *rapid.T) {
	for _, reply := range c.sent {
		b, given := &c.beliefs[reply.ClientHWAddr[5]], unicast(reply.YourIPAddr)
		stored := c.disk[given]
		durable := stored.MAC == api.MAC(reply.ClientHWAddr) && stored.State == api.LeaseActive && !stored.Expires.Before(time.Now().Add(reply.IPAddressLeaseTime(0)))
		if reply.MessageType() == dhcpv4.MessageTypeAck && !durable {
			t.Fatalf("%s was given to %s, but the disk has %+v", given, reply.ClientHWAddr, stored)
		}
		switch {
		case rapid.IntRange(0, 4).Draw(t, "lost") == 4:
		case reply.MessageType() == dhcpv4.MessageTypeOffer:
			b.offered = given
		case reply.MessageType() == dhcpv4.MessageTypeAck:
			*b = belief{address: given, until: time.Now().Add(reply.IPAddressLeaseTime(0))}
		default:
			*b = belief{}
		}
	}
	c.sent = nil
	holders := map[netip.Addr]int{}
	for client, b := range c.beliefs {
		if !b.until.After(time.Now()) {
			continue
		}
		if other, held := holders[b.address]; held {
			t.Fatalf("clients %d and %d both hold %s", other, client, b.address)
		}
		holders[b.address] = client
	}
}

func TestNoAddressIsEverHeldTwice(t *testing.T) {
	Property(t, func(rt *rapid.T) {
		rapid.SyncTest(rt, func(rt *rapid.T) {
			c := &crowd{site: newSite(t)}
			for range 150 {
				switch step := rapid.IntRange(0, 19).Draw(rt, "step"); {
				case step < 12:
					c.clientActs(rt)
				case step < 18:
					c.diskActs(rt)
				case step == 18:
					c.diskActs(rt)
					c.hear(rt)
					c.report(errDisk) // no write takes as long as a lease
					c.hear(rt)
					time.Sleep(rapid.SampledFrom([]time.Duration{time.Second, offerHold, 25 * time.Minute, time.Hour}).Draw(rt, "pause"))
				default:
					c.machines = nil
					c.reserve(contested.Draw(rt, "reserved"), 0, 1)
				}
				c.hear(rt)
			}
		})
	})
}
