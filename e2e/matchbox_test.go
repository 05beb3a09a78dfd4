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

// matchboxFolder has a default group, which no guest may get, and one that needs a label which only iPXE knows.
func matchboxFolder(t *testing.T, l *lab.Lab) string {
	folder := filepath.Join(l.Dir, "matchbox")
	Must(t, lab.CopyGuestImage(filepath.Join(folder, "assets")))
	for name, text := range map[string]string{
		"groups/default.json": `{"profile": "live", "metadata": {"name": "by-default"}}`,
		"groups/node.json":    `{"profile": "live", "selector": {"mac": "` + knownMAC + `", "serial": "S1"}, "metadata": {"name": "from-matchbox"}}`,
		"profiles/live.json": `{"id": "live", "ignition_id": "live.yaml", "boot": {"kernel": "/assets/vmlinuz", "initrd": ["--name main /assets/initrd.img"],
			"args": ["initrd=main", "console=ttyS0", "quiet", "BOOTIF=01-${mac:hexhyp}",
			"ignition.config.url=http://` + lab.ServerAddress + `:8080/ignition?serial=${serial}&mac=${mac:hexhyp}"]}}`,
		"ignition/live.yaml": "variant: flatcar\nversion: 1.0.0\nstorage: {files: [{path: /etc/hostname, contents: {inline: {{.name}}}}]}\n",
	} {
		WriteFile(t, filepath.Join(folder, name), text)
	}
	return folder
}

func TestAGuestBootsFromAMatchboxFolderWithNoOtherProxy(t *testing.T) {
	l := newLab(t)
	siteDHCP(t, l)
	daemon := serve(t, l, lab.Profile+lab.Machine("other", "52:54:00:aa:00:10"), "--matchbox-dir", matchboxFolder(t, l))
	time.Sleep(lab.RouterProbeTime)
	serial := []string{"-smbios", "type=1,serial=S1"}
	Contains(t, finish(t, powerOn(t, l, lab.Guest{Ports: port(knownMAC), UEFI: true, Args: serial})), "/etc/hostname holds [from-matchbox]")
	Equal(t, "its steps", steps(t, daemon, knownMAC), "complete: offer loader offer script kernel initrd config")
	Contains(t, run(t, daemon, "explain", knownMAC), "Group:        node", "default: it matches too", "serial=S1")

	// The labels are those of the port that boots, and not of the first.
	ports := []lab.Port{{MAC: "52:54:00:aa:00:10", Isolated: true}, {MAC: knownMAC}}
	Contains(t, finish(t, powerOn(t, l, lab.Guest{Ports: ports, Args: append(serial, "-kernel", "/usr/lib/ipxe/ipxe.lkrn")})), "holds [from-matchbox]")

	Must(t, powerOn(t, l, lab.Guest{Ports: port(unknownMAC)}).WaitFor("Nothing to boot", lab.BootLimit))
	Equal(t, "a MAC that nothing names", explain(t, daemon, unknownMAC).Action, api.ActionIgnore)
	Must(t, daemon.Stop())
	Must(t, daemon.Start("--matchbox-dir", filepath.Join(l.Dir, "matchbox"), "--matchbox-answer-all"))
	Contains(t, finish(t, powerOn(t, l, lab.Guest{Ports: port(unknownMAC)})), "holds [by-default]")
}

func TestInMatchboxsPlaceOnlyItsPortIsOpen(t *testing.T) {
	l := newLab(t)
	folder := matchboxFolder(t, l)
	command := exec.Command(program, "-data-path", folder)
	command.Args[0], command.Env = "matchbox", []string{"MATCHBOX_ASSETS_PATH=" + folder, "STATE_DIRECTORY=" + l.Dir + "/state"}
	matchbox, err := l.Server.Start(command)
	Must(t, err)
	Must(t, matchbox.WaitFor("msg=ready", time.Minute))
	sockets, err := l.Server.Run(exec.Command("ss", "--no-header", "--all", "--numeric", "--tcp", "--udp", "--raw", "--packet"))
	Must(t, err)
	Contains(t, sockets, "127.0.0.1:8080")
	Equal(t, "sockets", strings.Count(sockets, "\n"), 1)
	Must(t, matchbox.Stop())
	state, _ := filepath.Glob(l.Dir + "/state*")
	Equal(t, "state folders", len(state), 0)
}
