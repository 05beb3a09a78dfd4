//go:build linux

package e2e

import (
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/e2e/internal/lab"
	. "github.com/firesteel/firesteel/internal/testkit"
)

const (
	leads         = `msg="this daemon leads"`
	takeoverLimit = 15 * time.Second
)

func startEtcd(t *testing.T, l *lab.Lab) *lab.Etcd {
	t.Helper()
	if _, err := exec.LookPath("etcd"); err != nil {
		Unavailable(t, err)
	}
	etcd, err := l.StartEtcd("--unsafe-no-fsync") // no host of the lab loses power, and its one disk is busy
	Must(t, err)
	return etcd
}

// startTwin returns once the second daemon stands behind the first.
func startTwin(t *testing.T, l *lab.Lab, first *lab.Daemon, prepare func(*lab.Daemon), args ...string) *lab.Daemon {
	t.Helper()
	Must(t, first.WaitFor(leads, time.Minute))
	twin, err := l.NewTwin(first)
	Must(t, err)
	prepare(twin)
	Must(t, twin.Start(args...))
	logOnFailure(t, twin)
	awaitBoth(t, first)
	return twin
}

func awaitBoth(t *testing.T, daemon *lab.Daemon) {
	t.Helper()
	eventually(t, "both stand", func() bool { return strings.Count(run(t, daemon, "daemons"), "http://") == 2 })
}

func TestAGuestIsInstalledOnceAlthoughTheLeaderIsLost(t *testing.T) {
	l := newLab(t)
	etcd := startEtcd(t, l)
	// Only the leader gives leases, so it is the one that the guest boots from, and reports to.
	args := lab.OwnDHCP("--store", etcd.URL())
	r := newRackIn(t, l, false, lab.SystemImage, args...)
	leader, other := r.daemon, startTwin(t, l, r.daemon, func(*lab.Daemon) {}, args...)
	r.daemon = other
	r.applyNode(r.startIPMI(), lab.BMCPassword, "firmware: bios")
	client := r.begin("provision")
	r.waitFor(installStarts+lab.ServerAddress, 1)
	Lacks(t, other.Output(), leads, "power on")

	leader.Signal(syscall.SIGKILL)
	Must(t, leader.Host().IP("link set eth0 down")) // as when the whole server is lost
	lost := time.Now()
	Must(t, other.WaitFor(leads, takeoverLimit))
	t.Logf("the other took over after %s", time.Since(lost).Round(100*time.Millisecond))

	Contains(t, r.succeeds(client), "power on", "the installer is done", "node1 is provisioned")
	r.waitFor("system: ready", 1)
	Equal(t, "power-ons", r.PowerOns(), 1)
	Contains(t, run(t, other, "events", "node1"), "next boot from the network", "initrd.img", "next boot from the disk", "the installed system has booted")
	for boot := 2; boot <= 3; boot++ {
		run(t, other, "power", "node1", "cycle")
		r.waitFor("system: ready", boot)
	}
	Contains(t, r.Console(), "firesteel: booting from the local disk", "system: hostname is [node1]")
	Equal(t, "its phase", r.machine("node1").Status.Phase, api.PhaseProvisioned)
	r.checkInstalls(1)
	Lacks(t, other.Output(), lab.BMCPassword, "level=WARN", "level=ERROR")
}

func TestAGuestBootsFromTheDaemonThatStillHasEtcdAndThenFromItsLastView(t *testing.T) {
	l := newLab(t)
	etcd := startEtcd(t, l)
	siteDHCP(t, l)
	first := serve(t, l, oneNode, "--store", etcd.URL())
	second := startTwin(t, l, first, func(*lab.Daemon) {}, "--store", etcd.URL())
	cutOff := func(daemon *lab.Daemon) {
		_, err := daemon.Host().Partition(etcd.Addresses()...)
		Must(t, err)
		Must(t, daemon.WaitFor("go on from the last view", time.Minute))
	}
	boot := func(hostname string) {
		guest, err := l.PowerOn(lab.Guest{Ports: []lab.Port{{MAC: knownMAC}}})
		Must(t, err)
		Must(t, guest.WaitFor(hostname, lab.BootLimit))
		_ = guest.Stop() // by a signal
	}
	cutOff(first)
	if output, err := second.Client(strings.Replace(lab.Profile, "{{ .Name | quote }}", "edited-name", 1), "apply", "-f", "-"); err != nil {
		t.Fatalf("apply: %v: %s", err, output)
	}
	boot("edited-name")
	cutOff(second)
	Must(t, first.Stop())
	boot("edited-name")
}

func TestLongTheLossOfEtcdsLeaderRefusesNothingAndDelaysNoTakeover(t *testing.T) {
	l := newLab(t)
	etcd := startEtcd(t, l)
	args := []string{"--store", etcd.URL(), "--dhcp", "off"}
	first := serve(t, l, "kind: Profile\nname: lab\ninstall: {}\nboot: {kernel: /assets/lab/vmlinuz}\n"+lab.Machine("node1", knownMAC), args...)
	daemons := []*lab.Daemon{first, startTwin(t, l, first, func(*lab.Daemon) {}, args...)}
	run(t, first, "provision", "node1", "--yes")
	for round := range 10 {
		member, _, err := etcd.Status()
		Must(t, err)
		member.Signal(syscall.SIGKILL)
		var asking sync.WaitGroup
		for i, daemon := range daemons {
			asking.Go(func() {
				script, _ := daemon.Host().Run(exec.Command("curl", "-sS", "--noproxy", "*", "http://127.0.0.1:8080/ipxe?mac="+knownMAC))
				Contains(t, script, "firesteel.report=")
			})
			asking.Go(func() {
				output, _ := daemon.Client("", "token", "create", fmt.Sprint("t", round, "-", i), "--role", "viewer")
				Contains(t, output, "firesteel_")
			})
		}
		asking.Wait()
		Must(t, member.Start())
		awaitBoth(t, first)
	}
	for range 3 {
		member, _, err := etcd.Status()
		Must(t, err)
		if standing := run(t, daemons[0], "daemons"); (daemons[0] == first) != (strings.Index(standing, lab.ServerAddress) < strings.Index(standing, lab.SecondServerAddress)) {
			slices.Reverse(daemons)
		}
		terms, lost := strings.Count(daemons[1].Output(), leads), time.Now()
		member.Signal(syscall.SIGKILL)
		daemons[0].Signal(syscall.SIGKILL)
		Must(t, daemons[1].WaitForCount(leads, terms+1, takeoverLimit))
		t.Logf("with both leaders lost, the other took over after %s", time.Since(lost).Round(100*time.Millisecond))
		Must(t, errors.Join(member.Start(), daemons[0].Start(args...)))
		awaitBoth(t, first)
	}
}

func TestLongAGuestIsInstalledOnceThroughAFloatingAddress(t *testing.T) {
	l := newLab(t)
	etcd := startEtcd(t, l)
	siteDHCP(t, l)
	args := []string{"--store", etcd.URL(), "--advertise", lab.FloatingAddress}
	r := newRackIn(t, l, true, lab.SystemImage, args...)
	daemons := []*lab.Daemon{r.daemon, startTwin(t, l, r.daemon, func(*lab.Daemon) {}, args...)}
	for _, daemon := range daemons {
		keepalived, err := l.StartKeepalived(daemon.Host(), "../deploy/keepalived.conf")
		Must(t, err)
		Must(t, keepalived.WaitFor("VRRP_Script(ready) succeeded", time.Minute))
	}
	holds := func(daemon *lab.Daemon) bool {
		addresses, err := daemon.Host().Run(exec.Command("ip", "-4", "address"))
		Must(t, err)
		return strings.Contains(addresses, lab.FloatingAddress+"/")
	}
	eventually(t, "one has the address", func() bool { return holds(daemons[0]) != holds(daemons[1]) })
	if holds(daemons[1]) {
		slices.Reverse(daemons)
	}
	holder, other := daemons[0], daemons[1]

	heal, err := holder.Host().Partition(etcd.Addresses()...)
	Must(t, err)
	eventually(t, "the address leaves a daemon without etcd", func() bool { return holds(other) && !holds(holder) })
	Must(t, heal())
	awaitBoth(t, other)
	time.Sleep(5 * time.Second) // for keepalived to see that too
	if holds(other) {
		holder, other = other, holder
	}

	r.daemon = other
	r.applyNode(r.startIPMI(), lab.BMCPassword, "")
	client := r.begin("provision")
	r.waitFor(installStarts+lab.FloatingAddress, 1)
	holder.Signal(syscall.SIGKILL)
	Contains(t, r.succeeds(client), "node1 is provisioned")
	Equal(t, "the other has the address", holds(other), true)
	r.checkInstalls(1)
}
