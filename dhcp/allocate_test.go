package dhcp

import (
	"errors"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firesteel/firesteel/api"
	. "github.com/firesteel/firesteel/internal/testkit"
)

var errDisk = errors.New("no space left")

// inBubble runs test on a site whose clock moves only by time.Sleep.
func inBubble(t *testing.T, test func(*site), changes ...func(*Config)) {
	synctest.Test(t, func(t *testing.T) { test(newSite(t, changes...)) })
}

func oneAddress(c *Config) { c.Networks[0].Ranges = span("10.0.0.10", "10.0.0.10") }

func TestAnACKWaitsForTheDisk(t *testing.T) {
	s := newSite(t, oneAddress)
	s.send(1, requests, wanting("10.0.0.10"))
	Equal(t, "replies before the write", len(s.sent), 0)
	s.report(errDisk)
	Equal(t, "replies after it failed", len(s.sent), 0)
	Contains(t, s.lastTrouble(), "10.0.0.10 could not be stored: no space left")
	s.expect("NAK", 2, requests, wanting("10.0.0.10"))

	s.backlog = errors.New("too many")
	s.expect("silence", 1, requests, wanting("10.0.0.10"))
	Contains(t, s.lastTrouble(), "too many")

	s.backlog = nil
	s.expect("ACK 10.0.0.10", 1, requests, wanting("10.0.0.10"))
	s.restart()
	s.expect("silence", 2, discovers)
	s.expect("OFFER 10.0.0.10", 1, discovers)
}

func TestWhileTheDiskFailsAClientGetsTheRestOfItsStoredLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, oneAddress)
		given := func() time.Duration {
			s.sent = nil
			s.send(1, requests, wanting("10.0.0.10"))
			if s.report(errDisk); len(s.sent) == 0 {
				return 0
			}
			return s.sent[0].IPAddressLeaseTime(0)
		}
		s.acquire("10.0.0.10", 1)
		time.Sleep(20 * time.Minute)
		Equal(t, "the lease", given(), 40*time.Minute)
		time.Sleep(20 * time.Minute)
		Equal(t, "again, since what failed does not count", given(), 20*time.Minute)
		s.restart()
		Equal(t, "after a restart", given(), 20*time.Minute)
		s.send(1, releases, having("10.0.0.10"))
		Equal(t, "after a release, which may be on the disk", given(), 0)
	})
}

func TestAKnownMachineTakesAnAddressThatWasOnlyOfferedToAStranger(t *testing.T) {
	s := newSite(t, oneAddress)
	s.machines = []*api.Machine{{MACs: []api.MAC{macOf(1), macOf(2)}}}
	s.expect("OFFER 10.0.0.10", 7, discovers)
	s.expect("silence", 8, discovers)
	s.expect("OFFER 10.0.0.10", 1, discovers)
	s.expect("NAK", 7, requests, wanting("10.0.0.10"))
	s.expect("silence", 2, discovers)

	s = newSite(t, oneAddress)
	s.machines = []*api.Machine{{MACs: []api.MAC{macOf(1)}}}
	s.acquire("10.0.0.10", 7)
	s.expect("OFFER 10.0.0.10", 7, discovers)
	s.expect("silence", 1, discovers)
}

func TestALeaseReleasedDuringItsWriteGetsNoACK(t *testing.T) {
	s := newSite(t)
	s.send(1, requests, wanting("10.0.0.10"))
	s.send(1, releases, having("10.0.0.10"))
	s.expect("ACK 10.0.0.10", 2, requests, wanting("10.0.0.10"))
	Equal(t, "its client", api.MAC(s.sent[0].ClientHWAddr), macOf(2))
}

func TestALeaseThatIsTakenAgainWaitsForItsOwnWrite(t *testing.T) {
	s := newSite(t)
	s.send(1, requests, wanting("10.0.0.10"))
	s.send(1, releases, having("10.0.0.10"))
	s.send(1, requests, wanting("10.0.0.10"))
	s.commitFirst(2)
	Equal(t, "replies while the disk has the release", len(s.sent), 0)
	s.send(1, requests, wanting("10.0.0.10"))
	s.commitFirst(1)
	Equal(t, "replies, though a repeated request still waits", len(s.sent), 1)
}

func TestAClaimToBeARelayTakesNoAddressFromItsOwner(t *testing.T) {
	s := newSite(t)
	s.reserve("10.0.0.50", 2)
	s.acquire("10.0.0.10", 1)
	s.ask(3, informs, having("10.0.0.99"), via("10.0.0.10"))
	s.ask(3, informs, having("10.0.0.99"), via("10.0.0.50"))
	s.expect("ACK 10.0.0.10 to 10.0.0.10:68", 1, requests, having("10.0.0.10"))
	s.acquire("10.0.0.50", 2)
	s.expect("NAK to 10.0.0.10:67", 1, requests, wanting("10.0.0.10"), via("10.0.0.10"))
	s.expect("silence", 2, discovers, via("10.0.0.50"))
}

func TestAnOfferIsHeldBrieflyAndNotStored(t *testing.T) {
	inBubble(t, func(s *site) {
		s.expect("OFFER 10.0.0.10", 1, discovers)
		s.expect("OFFER 10.0.0.10", 1, discovers)
		s.expect("silence", 2, discovers)
		s.expect("NAK", 2, requests, wanting("10.0.0.10"))
		Contains(s.t, s.lastTrouble(), "10.0.0.0/24 has no free address")
		Equal(s.t, "records", len(s.disk), 0)
		time.Sleep(offerHold)
		s.expect("OFFER 10.0.0.10", 2, discovers)
		s.expect("NAK", 1, requests, wanting("10.0.0.10"), naming("10.0.0.1"))
		s.expect("silence", 3, discovers)
		Equal(s.t, "warnings", strings.Count(s.log.String(), "no free address"), 1)
	}, oneAddress)
}

func TestALeaseLastsUntilItsLastRenewalEnds(t *testing.T) {
	inBubble(t, func(s *site) {
		s.acquire("10.0.0.10", 1)
		time.Sleep(30 * time.Minute)
		s.ask(1, requests, having("10.0.0.10"))
		s.config.Networks[0].LeaseTime = time.Minute
		s.restart()
		s.ask(1, requests, having("10.0.0.10")) // the client may not have heard that its lease is shorter now
		time.Sleep(time.Hour - time.Second)
		s.expect("silence", 2, discovers)
		time.Sleep(time.Second)
		s.acquire("10.0.0.10", 2)
		s.expect("NAK", 1, requests, having("10.0.0.10"))
	}, oneAddress)
}

func TestAReturningClientGetsItsAddress(t *testing.T) {
	inBubble(t, func(s *site) {
		s.acquire("10.0.0.10", 1)
		s.acquire("10.0.0.11", 2)
		s.ask(2, releases, having("10.0.0.11"))
		time.Sleep(2 * time.Hour)
		s.restart()
		s.acquire("10.0.0.12", 3) // never used
		s.acquire("10.0.0.11", 4) // free for longest
		s.acquire("10.0.0.10", 1)
		s.expect("silence", 2, discovers)
	})
}

func TestOnlyItsHolderReleasesOrDeclinesAnAddress(t *testing.T) {
	inBubble(t, func(s *site) {
		s.acquire("10.0.0.10", 1)
		s.ask(2, releases, having("10.0.0.10"))
		s.ask(1, releases, having("10.0.0.10"), naming("10.0.0.2"))
		s.ask(2, declines, wanting("10.0.0.10"))
		s.ask(2, declines, wanting("10.0.0.11"))
		s.expect("NAK", 2, requests, wanting("10.0.0.10"))
		s.acquire("10.0.0.11", 2)
		Equal(s.t, "the log", s.log.String(), "")

		s.expect("silence", 1, declines, wanting("10.0.0.10"), naming("10.0.0.1"))
		Contains(s.t, s.log.String(), "in use", "address=10.0.0.10")
		s.restart()
		s.expect("NAK", 1, requests, wanting("10.0.0.10"))
		s.acquire("10.0.0.12", 1)
		time.Sleep(declineHold - time.Second)
		s.ask(1, declines, wanting("10.0.0.10")) // which does not prolong it
		s.expect("silence", 3, discovers)
		time.Sleep(time.Second)
		s.acquire("10.0.0.10", 3)
	})
}

func TestAddressesThatAreNeverGiven(t *testing.T) {
	s := newSite(t, func(c *Config) {
		c.Networks = []Network{{Subnet: netip.MustParsePrefix("10.0.0.0/29"), Ranges: span("10.0.0.0", "10.0.0.7"), Router: ip("10.0.0.2"), LeaseTime: time.Hour}}
		c.Advertise = ip("10.0.0.4")
	})
	s.reserve("10.0.0.5", 9)
	s.acquire("10.0.0.6", 1, via("10.0.0.3"))
	s.expect("silence", 2, discovers)
	for _, last := range "01234567" {
		s.expect("NAK", 2, requests, wanting("10.0.0."+string(last)))
	}
	s.reserve("10.0.0.2", 8)
	s.expect("silence", 8, discovers)
	Contains(t, s.lastTrouble(), "10.0.0.2 is that of this host, the router")
}

func TestARangeThatShrankLosesItsLeases(t *testing.T) {
	s := newSite(t)
	s.acquire("10.0.0.12", 1, wanting("10.0.0.12"))
	oneAddress(&s.config)
	s.restart()
	s.expect("NAK", 1, requests, having("10.0.0.12"))
	s.acquire("10.0.0.10", 1)
}

func TestTheFirstPortToAskHoldsAReservation(t *testing.T) {
	s := newSite(t)
	s.reserve("10.0.0.50", 1, 2)
	s.expect("NAK", 3, requests, wanting("10.0.0.50"))
	s.acquire("10.0.0.50", 2)
	s.acquire("10.0.0.10", 1)
	s.acquire("10.1.0.10", 2, via("10.1.0.254")) // it counts only in its own network
	s.ask(2, releases, having("10.0.0.50"))
	s.expect("NAK", 1, requests, having("10.0.0.10"))
	s.acquire("10.0.0.50", 1)
	s.expect("ACK 10.0.0.10", 3, requests, wanting("10.0.0.10"))
	Equal(t, "troubles", len(s.troubles), 0)

	s.ask(1, declines, wanting("10.0.0.50"))
	s.expect("silence", 1, discovers)
	Contains(t, s.lastTrouble(), "10.0.0.50 was found in use")
}

func TestAReservationWaitsForItsHolderToLeave(t *testing.T) {
	s := newSite(t)
	s.acquire("10.0.0.10", 1)
	s.reserve("10.0.0.10", 2)
	s.expect("silence", 2, discovers)
	Contains(t, s.lastTrouble(), "10.0.0.10 is still held by 52:54:00:00:00:01")
	s.expect("NAK", 1, requests, having("10.0.0.10"))
	s.expect("NAK", 2, requests, wanting("10.0.0.10")) // client 1 may not have heard
	s.expect("OFFER 10.0.0.11", 1, discovers)
	s.acquire("10.0.0.10", 2)
}

func TestAMachineKeepsItsLeaseUntilItsReservationIsFree(t *testing.T) {
	s := newSite(t)
	s.acquire("10.0.0.10", 1)
	s.acquire("10.0.0.11", 2)
	s.reserve("10.0.0.10", 2)
	s.acquire("10.0.0.11", 2)
}

func TestAnAddressReturnsToTheRangeWithItsReservationGone(t *testing.T) {
	inBubble(t, func(s *site) {
		s.reserve("10.0.0.10", 1)
		s.expect("silence", 2, discovers)
		s.machines = nil
		time.Sleep(offerHold)
		s.acquire("10.0.0.10", 2)
	}, oneAddress)
}

func TestAFloodOfOffersIsBounded(t *testing.T) {
	s, now := newSite(t), time.Now()
	p := newPool(Network{Subnet: netip.MustParsePrefix("10.0.0.0/8"), Ranges: span("10.0.0.1", "10.255.255.254")}, s, nil)
	looks := 0
	offer := func(i int) error {
		mac := api.MAC{2, 0, 0, byte(i >> 16), byte(i >> 8), byte(i)}
		_, err := p.offer(applicant{mac: mac, now: now, machines: s, isOurs: func(netip.Addr) bool { looks++; return false }}, netip.Addr{})
		return err
	}
	for i := range maxSlots {
		Must(t, offer(i))
	}
	Fails(t, offer(maxSlots), "no free address")
	now = now.Add(offerHold)
	Must(t, offer(maxSlots))
	Equal(t, "slots", len(p.slots), maxSlots)
	Equal(t, "offers", len(p.offered), maxSlots)
	Equal(t, "addresses looked at", looks, maxSlots+1)
}
