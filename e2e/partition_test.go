//go:build linux

package e2e

import (
	"context"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/api/client"
	"github.com/firesteel/firesteel/e2e/internal/lab"
	. "github.com/firesteel/firesteel/internal/testkit"
	"github.com/firesteel/firesteel/internal/wait"
)

// ledger is all that the daemons have acknowledged.
type ledger struct {
	t       *testing.T
	mu      sync.Mutex
	written [2][]string       // the machines that each daemon took
	claims  map[string]string // the owner of each machine
	leases  map[netip.Addr]api.MAC
}

func (l *ledger) with(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
}

// goesOn waits until each of the daemons has taken more writes, and there are more claims and leases.
func (l *ledger) goesOn(when string, daemons ...int) {
	l.t.Helper()
	counts := func() (counts []int) {
		l.with(func() {
			counts = []int{len(l.claims), len(l.leases)}
			for _, daemon := range daemons {
				counts = append(counts, len(l.written[daemon]))
			}
		})
		return counts
	}
	before := counts()
	eventually(l.t, "the work goes on "+when, func() bool {
		return slices.EqualFunc(counts(), before, func(now, before int) bool { return now >= before+3 })
	})
}

// write adds machines through one daemon, and claims them. Both daemons pick the same one when they race.
func (l *ledger) write(ctx context.Context, daemon int, c *client.Client) {
	for i := 0; wait.For(ctx, 100*time.Millisecond); i++ {
		name := fmt.Sprintf("m%d-%d", daemon, i)
		document := fmt.Sprintf("{kind: Machine, name: %s, macs: ['02:00:00:%02x:%02x:%02x']}", name, daemon, i>>8, i&255)
		if _, err := c.Apply(ctx, []client.File{{Data: []byte(document)}}, client.ApplyOptions{}); err == nil {
			l.with(func() { l.written[daemon] = append(l.written[daemon], name) })
		}
		result, err := c.Claim(ctx, "for-"+name, api.ClaimRequest{Profile: "system"}, api.ClaimsOptions{Confirm: true})
		if err != nil {
			continue
		}
		l.with(func() {
			machine := result.Effects[0].Machine
			if l.claims[machine] != "" {
				l.t.Errorf("%s was claimed %s and for-%s", machine, l.claims[machine], name)
			}
			l.claims[machine] = "for-" + name
		})
	}
}

var (
	partitionRelay   = netip.MustParseAddrPort("198.18.0.1:67")
	partitionServers = [2]string{"198.18.0.10", "198.18.0.11"}
)

// lease is a relay with ever new clients. Whenever one gets an address, another asks both daemons for that same one, which
// a daemon that has missed it would take for free.
func (l *ledger) lease(ctx context.Context, conn *net.UDPConn) {
	var clients uint16
	send := func(mac net.HardwareAddr, kind dhcpv4.MessageType, address net.IP) {
		if mac == nil {
			l.with(func() {
				clients++
				mac = net.HardwareAddr{6, 0, 0, 0, byte(clients >> 8), byte(clients)}
			})
		}
		packet, _ := dhcpv4.New(dhcpv4.WithHwAddr(mac), dhcpv4.WithMessageType(kind), dhcpv4.WithGatewayIP(partitionRelay.Addr().AsSlice()))
		if address != nil {
			packet.UpdateOption(dhcpv4.OptRequestedIPAddress(address))
		}
		for _, server := range partitionServers {
			_, _ = conn.WriteToUDP(packet.ToBytes(), &net.UDPAddr{IP: net.ParseIP(server), Port: 67}) // it may be lost anyway
		}
	}
	go func() {
		defer conn.Close()
		for wait.For(ctx, 100*time.Millisecond) {
			send(nil, dhcpv4.MessageTypeDiscover, nil)
		}
	}()
	for buffer := make([]byte, 1500); ; {
		size, err := conn.Read(buffer)
		if err != nil {
			return
		}
		switch reply, err := dhcpv4.FromBytes(buffer[:size]); {
		case err != nil:
			l.t.Error(err)
		case reply.MessageType() == dhcpv4.MessageTypeOffer:
			send(reply.ClientHWAddr, dhcpv4.MessageTypeRequest, reply.YourIPAddr)
		case reply.MessageType() == dhcpv4.MessageTypeAck && l.noteLease(netip.AddrFrom4([4]byte(reply.YourIPAddr.To4())), api.MAC(reply.ClientHWAddr)):
			send(nil, dhcpv4.MessageTypeRequest, reply.YourIPAddr)
		}
	}
}

func (l *ledger) noteLease(address netip.Addr, mac api.MAC) (isNew bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	holder, leased := l.leases[address]
	if leased && holder != mac {
		l.t.Errorf("%s was leased to %s and to %s", address, holder, mac)
	}
	l.leases[address] = mac
	return !leased
}

// check holds what a daemon shows against all that was acknowledged.
func (l *ledger) check(c *client.Client) {
	t := l.t
	machines, err := c.List(t.Context(), api.KindMachine, "")
	Must(t, err)
	owners := map[string]string{}
	for _, machine := range machines {
		owners[machine.Metadata().Name] = machine.(*api.Machine).Status.Owner
	}
	for _, name := range slices.Concat(l.written[0], l.written[1]) {
		if _, found := owners[name]; !found {
			t.Errorf("the machine %s is lost", name)
		}
	}
	for machine, owner := range l.claims {
		Equal(t, "the owner of "+machine, owners[machine], owner)
	}
	leases, err := c.Leases(t.Context(), "")
	Must(t, err)
	lost := maps.Clone(l.leases)
	for _, lease := range leases {
		if lost[lease.Address] == lease.MAC {
			delete(lost, lease.Address)
		}
	}
	Equal(t, "leases that are lost", fmt.Sprint(lost), "map[]")
}

func TestNothingIsLostOrGivenTwiceUnderPartitionsPausesAndCompaction(t *testing.T) {
	l := newLab(t)
	etcd := startEtcd(t, l)
	args := []string{"--store", etcd.URL(), "--dhcp", "server", "--dhcp-range", "198.18.1.0-198.18.255.255"}
	Must(t, l.Site.IP("addr add "+partitionRelay.Addr().String()+"/15 dev br0"))
	Must(t, l.Server.IP("addr add "+partitionServers[0]+"/15 dev eth0"))
	first := serve(t, l, "kind: Profile\nname: system\ninstall: {}\nboot: {kernel: /assets/lab/vmlinuz}\n", args...)
	daemons := [2]*lab.Daemon{first, startTwin(t, l, first, func(d *lab.Daemon) { Must(t, d.Host().IP("addr add "+partitionServers[1]+"/15 dev eth0")) }, args...)}

	book := &ledger{t: t, claims: map[string]string{}, leases: map[netip.Addr]api.MAC{}}
	ctx, stop := context.WithCancel(t.Context())
	var working sync.WaitGroup
	defer working.Wait()
	defer stop()
	var clients [2]*client.Client
	for i, daemon := range daemons {
		var err error
		clients[i], err = daemon.API()
		Must(t, err)
		working.Go(func() { book.write(ctx, i, clients[i]) })
	}
	conn, err := l.Site.ListenUDP(partitionRelay)
	Must(t, err)
	working.Go(func() { book.lease(ctx, conn) })

	roles := func() (leader, other int) {
		eventually(t, "both stand", func() bool {
			standing, _ := clients[0].Daemons(ctx)
			if len(standing) == 2 && strings.Contains(standing[0].BootURL, lab.SecondServerAddress) {
				leader = 1
			}
			return len(standing) == 2
		})
		return leader, 1 - leader
	}
	depose := func(fault func(leader *lab.Daemon)) (leader, other int) {
		leader, other = roles()
		terms := strings.Count(daemons[other].Output(), leads)
		fault(daemons[leader])
		Must(t, daemons[other].WaitForCount(leads, terms+1, time.Minute))
		return leader, other
	}
	partition := func(host *lab.Host, addresses ...string) (heal func() error) {
		heal, err := host.Partition(addresses...)
		Must(t, err)
		return heal
	}
	book.goesOn("at first", 0, 1)

	var heal func() error
	leader, other := depose(func(d *lab.Daemon) { heal = partition(d.Host(), etcd.Addresses()...) })
	book.goesOn("with the leader cut off", other)
	_, err = clients[leader].Apply(ctx, []client.File{{Data: []byte(lab.Profile)}}, client.ApplyOptions{})
	Fails(t, err, "etcd cannot be reached")
	Must(t, etcd.Compact()) // which takes from its watches all that they have missed
	Must(t, heal())
	book.goesOn("after the compaction", 0, 1)

	leader, other = depose(func(d *lab.Daemon) { d.Signal(syscall.SIGSTOP) })
	book.goesOn("with the leader paused", other)
	daemons[leader].Signal(syscall.SIGCONT)
	book.goesOn("after the pause", 0, 1)

	member, _, err := etcd.Status()
	Must(t, err)
	heal = partition(member.Host, etcd.Addresses()...)
	book.goesOn("with etcd's leader cut off from its peers, and not from the daemons", 0, 1)
	Must(t, heal())

	member, _, err = etcd.Status()
	Must(t, err)
	member.Signal(syscall.SIGKILL)
	heal = partition(member.Host, lab.ServerAddress, lab.SecondServerAddress)
	book.goesOn("with the host of etcd's leader lost", 0, 1)
	second := etcd.Members[(slices.Index(etcd.Members, member)+1)%len(etcd.Members)]
	second.Signal(syscall.SIGSTOP)
	for _, c := range clients {
		eventually(t, "there is no quorum", func() bool {
			_, err := c.Daemons(ctx)
			return err != nil
		})
	}
	second.Signal(syscall.SIGCONT)
	Must(t, heal())
	Must(t, member.Start())
	book.goesOn("with the quorum back", 0, 1)

	stop()
	working.Wait()
	Must(t, daemons[0].Stop())
	Must(t, daemons[0].Start(args...)) // one shows what etcd holds, and the other what its watches have brought
	for _, c := range clients {
		book.check(c)
	}
	t.Logf("acknowledged: %d machines, %d claims, %d leases", len(book.written[0])+len(book.written[1]), len(book.claims), len(book.leases))
}
