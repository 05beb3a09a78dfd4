//go:build linux

package e2e

import (
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/e2e/internal/lab"
	"github.com/firesteel/firesteel/internal/redfishsim"
	. "github.com/firesteel/firesteel/internal/testkit"
)

// installOnce provisions node1, and then starts it again with the network first.
func (r *rack) installOnce() {
	t := r.t
	Equal(t, "its power", run(t, r.daemon, "power", "node1", "status"), "node1 is off\n")
	Contains(t, r.succeeds(r.begin("provision")), `erasing the disk with serial "SYSTEM"`, "power on", "the agent has started", "node1 is provisioned")
	r.waitFor("system: ready", 1)
	status := r.machine("node1").Status
	Equal(t, "the disk on record", status.Installed.Disk.Serial, "SYSTEM")
	Equal(t, "disks found", len(status.Hardware.Disks), 2)
	Equal(t, "the last boot", explain(t, r.daemon, "node1").Summary, "the installed system has booted")

	// The first cycle uses up the BMC's override for the disk, which a guest's own restart does not.
	for boot := 2; boot <= 3; boot++ {
		run(t, r.daemon, "power", "node1", "cycle")
		r.waitFor("system: ready", boot)
	}
	Equal(t, "network boots that were sent to the disk", strings.Count(r.Console(), "firesteel: booting from the local disk"), 2)
	Contains(t, r.Console(), "system: hostname is [node1]", "system: boot number 3")
	Equal(t, "its phase", r.machine("node1").Status.Phase, api.PhaseProvisioned)
	r.checkInstalls(1)
	Lacks(t, r.daemon.Output(), lab.BMCPassword, "level=WARN", "level=ERROR")
}

func TestAGuestIsInstalledOnceOnBIOSAndThenWiped(t *testing.T) {
	r := newRack(t, false, lab.SystemImage)
	r.applyNode(r.startIPMI(), lab.BMCPassword, "firmware: bios")
	r.installOnce()

	secret := regexp.MustCompile(`firesteel_\w+`).FindString(run(t, r.daemon, "token", "create", "on-call", "--role", "operator"))
	onCall := *r.daemon
	onCall.Env = []string{"FIRESTEEL_TOKEN=" + secret}
	console, err := onCall.StartClient("over the LAN\n", "console", "node1")
	Must(t, err)
	Must(t, console.WaitFor("system: heard [over the LAN]", time.Minute))
	run(t, r.daemon, "token", "revoke", "on-call")
	Fails(t, console.Wait(time.Minute))
	Contains(t, console.Output(), `the console has ended: the token "on-call" was revoked`)

	Contains(t, r.succeeds(r.begin("release", "--wipe")), "shut down", "node1 is available")
	r.checkBlank()
	r.checkInstalls(1)
	for deadline := time.Now().Add(time.Minute); r.On() && time.Now().Before(deadline); {
		time.Sleep(100 * time.Millisecond)
	}
	Equal(t, "its power", run(t, r.daemon, "power", "node1", "status"), "node1 is off\n")
}

func TestAGuestIsInstalledOnceOnUEFI(t *testing.T) {
	r := newRack(t, true, lab.SystemImage)
	r.applyNode(r.startIPMI(), lab.BMCPassword, "")
	r.installOnce()
	Equal(t, "its firmware", r.machine("node1").Labels["hardware/firmware"], "uefi")
}

func TestAGuestIsInstalledOnceOverRedfish(t *testing.T) {
	r := newRack(t, false, lab.SystemImage)
	url, err := r.StartRedfish(redfishsim.WeakETagRefused, redfishsim.LaggingPowerState, redfishsim.SuccessInErrorObject, redfishsim.TextForNumber)
	Must(t, err)
	r.applyNode(url, lab.BMCPassword, "")
	refusal, err := r.daemon.Client("", "power", "node1", "status")
	Fails(t, err)
	fingerprint := regexp.MustCompile(`sha256:[0-9a-f]{64}`).FindString(refusal)
	Contains(t, run(t, r.daemon, "bmc", "trust", "node1"), "pin "+fingerprint+"\n")
	r.installOnce()
}

func (r *rack) killDaemon() {
	r.daemon.Signal(syscall.SIGKILL)
	Fails(r.t, r.daemon.Wait(time.Minute), "killed")
}

func TestAGuestIsInstalledOnceAlthoughTheDaemonIsKilledAtEachStep(t *testing.T) {
	r := newRack(t, false, lab.SystemImage)
	r.applyNode(r.startIPMI(), lab.BMCPassword, "")
	r.PowerOn()
	client := r.begin("provision")
	for _, step := range []struct {
		reached func()
		outage  time.Duration
	}{
		{func() { Must(t, client.WaitFor("provisioning", time.Minute)) }, 0},
		{func() { r.waitFor("initrd.img... ok", 1) }, 0},
		{func() { r.waitFor(installStarts, 1) }, 3 * time.Second},
		{func() { r.waitFor("% written", 2) }, 3 * time.Second},
		{func() { r.waitFor("SHA-256 is right", 1) }, 10 * time.Second}, // its last report has to wait
		{func() { r.waitFor("system: booted from disk", 1) }, 20 * time.Second},
	} {
		step.reached()
		r.killDaemon()
		time.Sleep(step.outage)
		Must(t, r.daemon.Start())
	}
	Contains(t, r.succeeds(client), "node1 is provisioned")
	r.checkInstalls(1)
}

// Firmware does not ask twice, so the daemon has to start the machine again, after a third of the timeout.
func TestLongAGuestWhoseFirmwareFoundNoServerIsStartedAgain(t *testing.T) {
	r := newRack(t, false, lab.SystemImage)
	r.applyNode(r.startIPMI(), lab.BMCPassword, "")
	r.apply(strings.Replace(imageProfile, "install:\n", "install:\n  timeout: 6m\n", 1))
	client := r.begin("provision")
	r.waitFor("vmlinuz", 1)
	r.killDaemon()
	r.waitFor("No bootable device", 1)
	Must(t, r.daemon.Start())
	Contains(t, r.succeeds(client), "is started again", "node1 is provisioned")
	r.checkInstalls(1)
}

func TestEachFaultEndsAsFailedWithItsReason(t *testing.T) {
	r := newRack(t, false, lab.SystemImage)
	url := r.startIPMI()
	fails := func(reason ...string) {
		t.Helper()
		client := r.begin("provision")
		Fails(t, client.Wait(installLimit), "exit status 1")
		status := r.machine("node1").Status
		Equal(t, "its phase", status.Phase, api.PhaseFailed)
		Contains(t, status.Reason, reason...)
		Contains(t, client.Output(), status.Reason)
		Equal(t, "what it would get", explain(t, r.daemon, "node1").Action, api.ActionLocal)
		t.Log(status.Reason)
		r.checkBlank()
	}
	r.applyNode(url, "wrong-marker", "")
	fails("bmc.password")
	r.applyNode("ipmi://192.0.2.250", lab.BMCPassword, "")
	fails("192.0.2.250", "answer")
	Equal(t, "power-ons", r.PowerOns(), 0)

	r.applyNode(url, lab.BMCPassword, "disk: {serial: GONE}")
	fails(`serial "GONE"`, `serial "DATA"`, `serial "SYSTEM"`)
	r.checkInstalls(0)

	r.applyNode(url, lab.BMCPassword, "")
	// Of an asset the daemon would check the digest itself.
	serveAtSite(t, r.lab, http.FileServer(http.Dir(r.daemon.DataDir+"/assets")))
	r.apply(strings.Replace(imageProfile, "/assets/system.raw.zst", "http://"+lab.SiteAddress+"/system.raw.zst\n  sha256: "+strings.Repeat("ab", 32), 1))
	fails("SHA-256", strings.Repeat("ab", 32), "what the disk held is lost")
	r.checkInstalls(1)
	Lacks(t, r.daemon.Output(), "wrong-marker", lab.BMCPassword)
}

func TestAnUnknownGuestIsReadOnceAndCanBeAccepted(t *testing.T) {
	r := newRack(t, false, lab.SystemImage, "--discover")
	r.PowerOn()
	r.waitFor("Nothing to boot", 1) // at its second boot
	found := r.machine(knownMAC)
	Equal(t, "its phase", found.Status.Phase, api.PhaseDiscovered)
	Contains(t, run(t, r.daemon, "accept", "-l", "hardware/disks=2,hardware/firmware=bios", "--name", "node1"), "node1", "available")
	Equal(t, "its serials", r.machine("node1").Status.Hardware.Disks[0].Serial, "DATA")
	r.checkBlank()
	r.checkInstalls(0)
}
