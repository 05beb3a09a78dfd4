//go:build linux

package e2e

import (
	"net/netip"
	"syscall"
	"testing"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/e2e/internal/lab"
	. "github.com/firesteel/firesteel/internal/testkit"
)

func TestAKillInAStormOfTenThousandClientsGivesNoAddressTwice(t *testing.T) {
	const clients, beforeKill, afterKill = 10_000, 4000, 1000
	l := newLab(t)
	host, err := l.NewStormHost()
	Must(t, err)
	// There are only 240 addresses to spare, so one that the daemon forgot would be given again.
	args := []string{"--dhcp", "server", "--dhcp-range", lab.StormFirst + "-198.18.40.255"}
	daemon, err := l.NewDaemon(program)
	Must(t, err)
	Must(t, daemon.Start(args...))
	storm, err := lab.StartStorm(host, clients, 2000)
	Must(t, err)
	defer storm.Close()

	Must(t, storm.WaitForServed(beforeKill, 2*time.Minute))
	daemon.Signal(syscall.SIGKILL)
	Fails(t, daemon.Stop(), "killed")
	// The clients are held until the list is read, or they would make good what was lost.
	storm.Signal(syscall.SIGSTOP)
	Must(t, daemon.Start(args...))
	before := storm.Served()
	checkAcks(t, storm.Acks(), leases(t, daemon))
	storm.Signal(syscall.SIGCONT)
	Must(t, storm.WaitForServed(clients, 3*time.Minute))
	storm.Close()

	acks, listed := storm.Acks(), leases(t, daemon)
	checkAcks(t, acks, listed)
	Equal(t, "leases", len(listed), clients)
	t.Logf("%d ACKs; %d clients had their first before the kill, and %d after", len(acks), before, clients-before)
	if clients-before < afterKill {
		t.Errorf("the kill came too late to show anything")
	}
	Lacks(t, daemon.Output(), "level=WARN", "level=ERROR")
}

// checkAcks ends the test unless the ACKs pair clients and addresses one to one, and each pair is listed.
func checkAcks(t *testing.T, acks []lab.Ack, listed []api.Lease) {
	t.Helper()
	holders, addresses, stored := map[netip.Addr]api.MAC{}, map[api.MAC]netip.Addr{}, map[netip.Addr]api.MAC{}
	for _, lease := range listed {
		stored[lease.Address] = lease.MAC
	}
	for _, ack := range acks {
		if holder, given := holders[ack.Address]; given && holder != ack.MAC {
			t.Fatalf("%s was given to %s, and then to %s", ack.Address, holder, ack.MAC)
		}
		if address, had := addresses[ack.MAC]; had && address != ack.Address {
			t.Fatalf("%s was given %s, and then %s", ack.MAC, address, ack.Address)
		}
		holders[ack.Address], addresses[ack.MAC] = ack.MAC, ack.Address
	}
	for address, mac := range holders {
		if stored[address] != mac {
			t.Fatalf("%s was given to %s, and the daemon lists it for %s", address, mac, stored[address])
		}
	}
}
