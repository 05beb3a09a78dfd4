//go:build linux

package e2e

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/firesteel/firesteel/e2e/internal/lab"
	. "github.com/firesteel/firesteel/internal/testkit"
)

func TestTheUnitPassesSystemdsChecks(t *testing.T) {
	if _, err := exec.LookPath("systemd-analyze"); err != nil {
		Unavailable(t, err)
	}
	unit, err := os.ReadFile("../deploy/firesteel.service")
	Must(t, err)
	// The lab runs every daemon with just these.
	Contains(t, string(unit), "\nCapabilityBoundingSet=CAP_NET_BIND_SERVICE CAP_NET_RAW\n", "\nDynamicUser=yes\n", "\nType=notify\n")
	path := filepath.Join(t.TempDir(), "firesteel.service")
	WriteFile(t, path, strings.Replace(string(unit), "/usr/bin/firesteel", "/bin/true", 1)) // it must exist

	output, err := exec.Command("systemd-analyze", "verify", "--man=no", path).CombinedOutput()
	Lacks(t, string(output), "firesteel")
	Must(t, err)
	if output, err := exec.Command("systemd-analyze", "security", "--offline=true", "--threshold=25", path).CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, output)
	}
}

func TestSystemdIsToldAndSignalsAreObeyed(t *testing.T) {
	l := newLab(t)
	notifications, file := filepath.Join(l.Dir, "notify"), filepath.Join(l.Dir, "rack.yaml")
	systemd, err := net.ListenPacket("unixgram", notifications)
	Must(t, err)
	defer systemd.Close()
	Must(t, os.Chmod(notifications, 0o666))
	notified := func() string {
		message := make([]byte, 100)
		Must(t, systemd.SetReadDeadline(time.Now().Add(20*time.Second)))
		n, _, err := systemd.ReadFrom(message)
		Must(t, err)
		return string(message[:n])
	}
	WriteFile(t, file, oneNode)
	daemon, err := l.NewDaemon(program)
	Must(t, err)
	daemon.Env = []string{"NOTIFY_SOCKET=" + notifications}
	Must(t, daemon.Start("--load", file))
	Equal(t, "at the start", notified(), "READY=1")

	WriteFile(t, file, oneNode+"colour: red\n")
	daemon.Signal(syscall.SIGHUP)
	Must(t, daemon.WaitFor("rack.yaml:21: machine", time.Minute))
	WriteFile(t, file, strings.Replace(oneNode, "quiet", "debug", 1))
	daemon.Signal(syscall.SIGHUP)
	Must(t, daemon.WaitFor("applied the --load files again", time.Minute))
	Contains(t, run(t, daemon, "render", "node1", "ipxe"), " debug\n")

	// Neither a stalled transfer nor an idle connection may hold up the end.
	client := openSocket(t, l.Site, "br0", ":68")
	client.ask(discover(knownMAC, 0), broadcast)
	client.send([]byte("\x00\x01undionly.kpxe\x00octet\x00"), lab.ServerAddress+":69")
	Must(t, l.Site.Do(func() error {
		conn, err := net.Dial("tcp", lab.ServerAddress+":8080")
		if err == nil {
			t.Cleanup(func() { conn.Close() })
		}
		return err
	}))
	Must(t, daemon.Stop())
	Equal(t, "at the end", notified(), "STOPPING=1")
	Must(t, daemon.Start())
	Contains(t, run(t, daemon, "events", "node1"), "undionly.kpxe to firmware")
}

func TestWithoutPrivilegesTheErrorNamesTheWayOut(t *testing.T) {
	l := newLab(t)
	daemon, err := l.NewDaemon(program)
	Must(t, err)
	daemon.Capabilities = nil
	Fails(t, daemon.Start(), "cannot listen on UDP 67: permission denied; run as root, grant CAP_NET_BIND_SERVICE, or pass --dhcp off")
	Must(t, daemon.Start("--dhcp", "off", "--tftp", "off", "--api", "off"))
}

func TestAStoreThatMayNotBeOpenedIsLeftAlone(t *testing.T) {
	l := newLab(t)
	daemon := serve(t, l, oneNode)
	Must(t, daemon.Stop())
	file := filepath.Join(daemon.DataDir, "firesteel.db")
	Must(t, os.Chmod(file, 0))
	Fails(t, daemon.Start(), "cannot open "+file+": permission denied")
	Lacks(t, daemon.Output(), "damaged")
	Must(t, os.Chmod(file, 0o600))
	Must(t, daemon.Start())
	Contains(t, run(t, daemon, "get", "machines"), "node1")
}
