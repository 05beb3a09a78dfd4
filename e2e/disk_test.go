//go:build linux

package e2e

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/e2e/internal/crowd"
	"github.com/firesteel/firesteel/e2e/internal/lab"
	. "github.com/firesteel/firesteel/internal/testkit"
)

func TestBootsGoOnWhileTheDiskFailsAndWritesComeBackByThemselves(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]struct {
		start, end, cause string
		running, restart  bool // whether it can strike a daemon that runs, and one can start under it
	}{
		"full": {"sync -f .; cat /dev/zero >filler || sync -f .; cat /dev/zero >>filler || true", "rm filler; sync -f .", "no space left on device", true, true},
		// ext4 is not remounted under a writer. This makes its writes fail just the same.
		"turns read-only": {"chattr +i *.db", "chattr -i *.db", "operation not permitted", true, false},
		"read-only":       {`mount -o remount,ro "$PWD"`, `mount -o remount,rw "$PWD"`, "read-only file system", false, true},
	} {
		t.Run(name, func(t *testing.T) {
			const machines, more = 4, 2000 // too many for the room that is left within the files
			hall, daemon := newHall(t)
			Must(t, daemon.OwnDisk())
			Must(t, crowd.Serve(daemon, machines, crowd.OwnDHCP...))
			client, fleet := apiOf(t, daemon), crowd.Fleet(more)[1]
			count := func() int {
				list, err := client.List(t.Context(), api.KindMachine, "")
				Must(t, err)
				return len(list)
			}
			underFault := func() {
				Fails(t, crowd.Apply(client, fleet), fault.cause)
				Equal(t, "machines", count(), machines)
				mustBoot(t, hall, crowd.Storm{Machines: machines})
			}
			mustBoot(t, hall, crowd.Storm{Machines: machines})

			if fault.running {
				Must(t, daemon.Shell(fault.start))
				underFault()
			}
			if fault.restart {
				Must(t, daemon.Stop())
				Must(t, daemon.Shell(fault.start))
				file := filepath.Join(filepath.Dir(daemon.DataDir), "fleet.yaml")
				WriteFile(t, file, fleet)
				Must(t, daemon.Start(slices.Concat(crowd.OwnDHCP, []string{"--load", file})...))
				underFault()
			}

			Must(t, daemon.Shell(fault.end))
			if fault.restart {
				Must(t, daemon.WaitFor("changed further resources", 2*time.Minute))
			}
			Must(t, crowd.Apply(client, fleet+"---\n"+crowd.Profile("after")))
			mustBoot(t, hall, crowd.Storm{First: machines, Machines: 1})
			Must(t, daemon.Stop())
			Must(t, daemon.Start(crowd.OwnDHCP...))
			Equal(t, "machines, in the end", count(), more)
			Equal(t, "configs on a timeline", strings.Count(run(t, daemon, "events", crowd.Machine(machines).Name()), "Ignition spec"), 1)
		})
	}
}

func TestAStartOnAReadOnlyDiskServesNoInstallerUntilThatCanBeNoted(t *testing.T) {
	hall, daemon := newHall(t)
	Must(t, daemon.OwnDisk())
	Must(t, crowd.Serve(daemon, 0))
	Must(t, crowd.Apply(apiOf(t, daemon), "kind: Profile\nname: lab\nboot: {kernel: /assets/small}\ninstall: {}\n"+lab.Machine("node1", knownMAC)))
	run(t, daemon, "provision", "node1", "--yes")
	Must(t, daemon.Stop())
	Must(t, daemon.Shell(`mount -o remount,ro "$PWD"`))
	Must(t, daemon.Start())
	script := func() string {
		text, err := hall.Run(exec.Command("curl", "-sS", "--noproxy", "*", "-A", crowd.IPXEAgent, "http://"+crowd.Web.String()+"/ipxe?mac="+knownMAC))
		Must(t, err)
		return text
	}
	Contains(t, script(), "booting from the local disk")
	Must(t, daemon.Shell(`mount -o remount,rw "$PWD"`))
	for limit := time.Now().Add(time.Minute); explain(t, daemon, "node1").Action != api.ActionInstall && time.Now().Before(limit); {
		time.Sleep(200 * time.Millisecond)
	}
	Contains(t, script(), "/assets/small")
}
