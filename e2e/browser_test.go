//go:build linux

package e2e

import (
	"regexp"
	"testing"
	"time"

	"github.com/firesteel/firesteel/e2e/internal/browser"
	"github.com/firesteel/firesteel/e2e/internal/lab"
	. "github.com/firesteel/firesteel/internal/testkit"
)

// logIn opens path in a new browser, with a new token. The tests work the page by the keyboard alone.
func logIn(t *testing.T, l *lab.Lab, daemon *lab.Daemon, path string) *browser.Browser {
	t.Helper()
	token := regexp.MustCompile(`firesteel_\S+`).FindString(run(t, daemon, "token", "create", "on-call", "--role", "operator"))
	b := browser.Start(t, l.Server.Namespace(), "http://127.0.0.1:8090")
	b.Open(path)
	b.Review("login")
	b.WaitFor("label:focus-within", "Token", time.Minute)
	b.Submit(token + "\r")
	Equal(t, "who is logged in", b.Text(".who"), "on-call (operator)")
	return b
}

func TestABrowserProvisionsAGuestWatchesItBootAndCyclesItsPower(t *testing.T) {
	r := newRack(t, false, lab.SystemImage)
	r.applyNode(r.startIPMI(), lab.BMCPassword, "firmware: bios\nlabels: {rack: r1}")
	b := logIn(t, r.lab, r.daemon, "/")
	b.WaitFor(".fleet .power", "^off$", time.Minute)
	b.Press("node1")
	b.Press("Provision")
	Contains(t, b.Text("#erased"), `On node1: the disk with serial "SYSTEM"`)
	b.TabTo("Provision node1")
	b.Type("\r")
	Equal(t, "its attempt, while the box is not ticked", r.machine("node1").Status.Attempt, nil)
	b.TabTo("Erase what is named above")
	b.Type(" ")
	b.Press("Provision node1")

	b.Value("window.loaded = 'once'")
	b.WaitFor("h1 .badge", "provisioning", time.Minute)
	b.WaitFor(".steps tbody th", `script\|kernel\|initrd`, installLimit)
	b.WaitFor(".steps tbody th", "progress", installLimit)
	b.Review("installing")
	b.WaitFor("h1 .badge", "provisioned", installLimit)
	b.WaitFor("#last-boot", "The installed system has booted", time.Minute)
	Equal(t, "the page was loaded", b.Value("window.loaded"), "once")
	Contains(t, b.Text(".steps tbody th"), "script|report")
	Contains(t, b.Text("#history"), "initrd")
	b.Review("installed")
	r.waitFor("system: ready", 1)

	b.Press("Power cycle")
	Contains(t, b.Text("#effects"), "node1: cut its power", "may be in service")
	before := r.PowerOns()
	b.Press("Power cycle node1")
	Contains(t, b.Text("[role=status]"), "node1 is on")
	Equal(t, "power-ons", r.PowerOns(), before+1)
	r.waitFor("system: ready", 2)

	b.Press("Console")
	b.TabTo("Connect")
	b.Type("\r")
	b.WaitFor("#console-state", "^Connected", time.Minute)
	b.Type("<b>typed</b>\r")
	b.WaitFor("#screen", `system: heard \[<b>typed</b>\]`, time.Minute)
	b.Type("again\r")
	b.WaitFor("#screen", `system: heard \[again\]`, time.Minute)
	Lacks(t, b.Text("#screen"), "heard []")
	b.Review("console")
	b.Open("/machines/node1/hardware")
	Contains(t, b.Text("#hardware"), "QEMU", "SYSTEM", "DATA", knownMAC)
	b.Review("hardware")

	r.checkInstalls(1)
	Contains(t, run(t, r.daemon, "audit"), "on-call", "cycle", "provision", "console")
	Equal(t, "what the browser complained of", b.Complaints(), "")
	Lacks(t, r.daemon.Output(), "level=WARN", "level=ERROR")
}
