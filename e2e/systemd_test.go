//go:build linux

package e2e

import (
	_ "embed"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/firesteel/firesteel/e2e/internal/lab"
	. "github.com/firesteel/firesteel/internal/testkit"
)

//go:embed systemd-guest.sh
var systemdGuestScript string

func TestLongThePackageRunsUnderTheRealSystemdAndBootsASecondGuest(t *testing.T) {
	l := newLab(t)
	siteDHCP(t, l)
	sources, err := l.ServePackages("ipxe")
	Must(t, err)
	files := filepath.Join(l.Dir, "cidata")
	Must(t, lab.CopyGuestImage(files))
	WriteTree(t, files, map[string]string{
		"meta-data": "instance-id: server\n", "user-data": systemdGuestScript,
		"firesteel.deb": held(built(t, amd64Deb)), "sources.list": sources + "\n", "rack.yaml": oneNode,
	})
	seed, err := l.NewDisk("seed", 128<<20)
	Must(t, err)
	tool(t, "sh", "-ec", `mkfs.fat -n CIDATA "$0"; mcopy -i "$0" "$1"/* ::`, seed.Path, files)
	image, err := lab.CloudImage()
	Must(t, err)
	disk, err := l.NewDiskFrom(image, "system")
	Must(t, err)
	Must(t, os.Truncate(disk.Path, 2<<30))

	server := powerOn(t, l, lab.Guest{Ports: port(unknownMAC), Disks: []lab.Disk{disk, seed}, MiB: 1024})
	Must(t, server.WaitFor("seen: ready for a machine", 2*lab.BootLimit))
	guest := powerOn(t, l, lab.Guest{Ports: port(knownMAC), UEFI: true})
	Contains(t, finish(t, guest), "/etc/hostname holds [node1]")
	Must(t, server.WaitFor("seen: the end", 3*lab.BootLimit))

	console := lab.Readable(server.Output())
	Equal(t, "what the guest saw", strings.Join(regexp.MustCompile(`seen: .*\n`).FindAllString(console, -1), ""), `seen: installed: active, enabled
seen: a dynamic user, CapBnd:0000000000002400
seen: ready for a machine
seen: ended iPXE's wait
seen: doctor: content
seen: upgraded and restarted: active, enabled
seen: reloaded, with the config that was edited
seen: upgraded while stopped: inactive, enabled
seen: removed: inactive
seen: installed again: active, enabled
seen: installed under a policy that forbids starts: inactive, enabled
seen: after a purge: node1
seen: the end
`)
	Lacks(t, console, "level=WARN", "level=ERROR", `"level":"WARN"`, `"level":"ERROR"`)
	if t.Failed() {
		t.Log(console)
	}
}
