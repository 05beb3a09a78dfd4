//go:build linux

package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/e2e/internal/lab"
	. "github.com/firesteel/firesteel/internal/testkit"
)

func powerOn(t *testing.T, l *lab.Lab, guest lab.Guest) *lab.Process {
	t.Helper()
	console, err := l.PowerOn(guest)
	Must(t, err)
	return console
}

func port(mac string) []lab.Port { return []lab.Port{{MAC: mac}} }

// finish waits for the guest's system to end, and returns its console.
func finish(t *testing.T, guest *lab.Process) string {
	t.Helper()
	Must(t, guest.WaitFor("guest: finished", lab.BootLimit))
	console := lab.Readable(guest.Output())
	return console[max(0, len(console)-2500):]
}

func TestEachGuestBootsWithItsOwnConfig(t *testing.T) {
	l := newLab(t)
	siteDHCP(t, l)
	const uefiMAC = "52:54:00:bb:00:02"
	snippet := `snippets: ['{"ignition": {"version": "3.0.0"}, "storage": {"files": [{"path": "/etc/own", "contents": {"source": "data:,{{ .MAC }}"}}]}}']`
	daemon := serve(t, l, lab.Profile+lab.Machine("on-bios", knownMAC)+lab.Machine("on-uefi", uefiMAC)+snippet)
	time.Sleep(lab.RouterProbeTime)
	bios := powerOn(t, l, lab.Guest{Ports: port(knownMAC)})
	uefi := powerOn(t, l, lab.Guest{Ports: port(uefiMAC), UEFI: true})

	console := finish(t, bios)
	Contains(t, console, "/etc/hostname holds [on-bios]")
	Lacks(t, console, "/etc/own")
	Contains(t, finish(t, uefi), "/etc/hostname holds [on-uefi]", "/etc/own holds ["+uefiMAC+"]")
	Equal(t, "BIOS", steps(t, daemon, "on-bios"), "complete: offer script kernel initrd config")
	Equal(t, "UEFI", steps(t, daemon, "on-uefi"), "complete: offer loader offer script kernel initrd config")
	for _, machine := range []string{"on-bios", "on-uefi"} {
		Contains(t, run(t, daemon, "events", machine), "ended iPXE's wait")
	}
	Lacks(t, daemon.Output(), "level=WARN", "level=ERROR")
}

func TestAnUnknownGuestGetsNothing(t *testing.T) {
	l := newLab(t)
	siteDHCP(t, l)
	daemon := serve(t, l, oneNode)
	guest := powerOn(t, l, lab.Guest{Ports: port(unknownMAC)})
	Must(t, guest.WaitFor("Nothing to boot", lab.BootLimit))
	Lacks(t, guest.Output(), lab.ServerAddress+":", "Filename")
	Equal(t, "its steps", steps(t, daemon, unknownMAC), "stopped: ignored")
	Equal(t, "its phase", explain(t, daemon, unknownMAC).Phase, api.PhaseDiscovered)
	Lacks(t, daemon.Output(), "step=router", "step=offer")
	Contains(t, explain(t, daemon, "node1").Cause, "the unknown MAC "+unknownMAC+" has asked to boot")
}

func TestAGuestBootsFromItsSecondPortBehindTheSitesOwnServer(t *testing.T) {
	l := newLab(t)
	siteDHCP(t, l, "--dhcp-userclass=set:ipxe,iPXE", "--dhcp-boot=tag:ipxe,http://"+lab.ServerAddress+":8080/boot.ipxe",
		"--dhcp-boot=tag:!ipxe,snponly.efi,,"+lab.ServerAddress)
	const first, second = "52:54:00:aa:00:10", "52:54:00:aa:00:11"
	daemon := serve(t, l, lab.Profile+lab.Machine("node1", second)+lab.Machine("other", first), "--dhcp", "off")
	// One iPXE drives both ports, so that the one that boots is not its net0.
	guest := powerOn(t, l, lab.Guest{Ports: []lab.Port{{MAC: first, Isolated: true}, {MAC: second}}, Args: []string{"-kernel", "/usr/lib/ipxe/ipxe.lkrn"}})
	Contains(t, finish(t, guest), "booted from eth1", "/etc/hostname holds [node1]")
	Contains(t, guest.Output(), "net1: "+second)
	Equal(t, "its steps", steps(t, daemon, "node1"), "complete: script kernel initrd config")
}

// embedded is the arguments that start Debian's iPXE with script, as if it were built in.
func embedded(t *testing.T, l *lab.Lab, script string) []string {
	path := filepath.Join(l.Dir, "embedded.ipxe")
	WriteFile(t, path, script)
	return []string{"-kernel", "/usr/lib/ipxe/ipxe.lkrn", "-initrd", path}
}

func TestTheEntryScriptRetriesDHCPAndTriesEachPort(t *testing.T) {
	l := newLab(t)
	serve(t, l, oneNode)
	script, err := l.Site.Run(exec.Command("curl", "-sSf", "--noproxy", "*", "http://"+lab.ServerAddress+":8080/boot.ipxe"))
	Must(t, err)
	guest := powerOn(t, l, lab.Guest{Ports: []lab.Port{{MAC: unknownMAC, Isolated: true}, {MAC: knownMAC}}, Args: embedded(t, l, script)})
	// The network comes up only once both ports have failed, as behind a switch that blocks a new link.
	Must(t, guest.WaitFor("Configuring [dhcp] (net1", lab.BootLimit))
	for deadline := time.Now().Add(lab.BootLimit); strings.Count(guest.Output(), "Configuring [dhcp] (net0") < 2 && time.Now().Before(deadline); {
		time.Sleep(100 * time.Millisecond)
	}
	siteDHCP(t, l)
	Contains(t, finish(t, guest), "booted from eth1", "/etc/hostname holds [node1]")
}

func TestAROMThatHidesItsNameGetsTheLoaderOnceAndThenTheScript(t *testing.T) {
	l := newLab(t)
	siteDHCP(t, l)
	daemon := serve(t, l, oneNode)
	guest := powerOn(t, l, lab.Guest{Ports: port(knownMAC), Args: embedded(t, l, "#!ipxe\nset user-class FlexBoot\nautoboot\n")})
	Contains(t, finish(t, guest), "/etc/hostname holds [node1]")
	Equal(t, "its steps", steps(t, daemon, "node1"), "complete: offer loader offer script kernel initrd config")
	Equal(t, "loader downloads", strings.Count(run(t, daemon, "events"), "undionly.kpxe, "), 1)
}

func TestAGuestWithoutAProfileBootsItsDisk(t *testing.T) {
	for name, uefi := range map[string]bool{"BIOS": false, "UEFI": true} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			siteDHCP(t, l)
			daemon := serve(t, l, "kind: Machine\nname: node1\nmacs: ["+knownMAC+"]\n")
			image, err := lab.SystemImage()
			Must(t, err)
			disk, err := l.NewDiskFrom(image, "system")
			Must(t, err)
			time.Sleep(lab.RouterProbeTime)
			guest := powerOn(t, l, lab.Guest{Ports: port(knownMAC), UEFI: uefi, Disks: []lab.Disk{disk}})
			Must(t, guest.WaitFor("firesteel: booting from the local disk", lab.BootLimit))
			Equal(t, "explain", explain(t, daemon, "node1").Summary, "it was sent to its own disk")
			Must(t, guest.WaitFor("system: booted from disk", lab.BootLimit))
		})
	}
}

func TestExplainNamesAConfigThatTheRealIgnitionRefuses(t *testing.T) {
	l := newLab(t)
	siteDHCP(t, l)
	daemon := serve(t, l, strings.NewReplacer("maxIgnitionVersion: 3.3.0\n", "", "flatcar", "fcos", "1.0.0", "1.7.0").Replace(oneNode))
	Contains(t, finish(t, powerOn(t, l, lab.Guest{Ports: port(knownMAC)})), "unsupported config version")
	explanation := explain(t, daemon, "node1")
	Equal(t, "the state", explanation.LastBoot.State, api.BootStopped)
	Contains(t, explanation.Cause, "spec 3.6.0", "reads only up to 3.")
}
