//go:build linux

package e2e

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"testing"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/e2e/internal/lab"
	. "github.com/firesteel/firesteel/internal/testkit"
)

// writeSystem is what both installers do: write-system DISK URL CONFIG. Like them, it needs the disk to itself.
const writeSystem = `#!/bin/bash
set -eo pipefail
blockdev --rereadpt "$1"
record signatures "$(wipefs --noheadings --output TYPE "$1"* | xargs)"
wget -qO- "$2" | zstd -dq | dd of="$1" bs=1M iflag=fullblock conv=fsync status=none
udevadm settle
blockdev --rereadpt "$1"
udevadm settle
mount "${1}2" /mnt
cp "$3" /mnt/config.ign
umount /mnt
`

var flatcar = vendor{
	release: api.Release{Name: "flatcar", Channel: "stable", Version: "4593.2.0", Arch: api.AMD64},
	image:   "flatcar_production_image.bin.bz2",
	recorders: map[string]string{
		"/etc/systemd/system/firesteel-install.service.d/lab.conf": "[Unit]\nOnFailure=after-failure.service\n",
		"/etc/systemd/system/after-failure.service":                "[Service]\nExecStart=sh -c 'record after-failure $$(systemctl is-system-running --wait)'\n",
		"/usr/local/bin/write-system":                              writeSystem,
		"/usr/local/bin/flatcar-install": `#!/bin/bash
set -e
record flatcar-install "$@"
if grep -q lab.broken /proc/cmdline; then echo "GPG signature verification failed" >&2; exit 7; fi
while getopts V:B:C:d:o:i:b: option; do declare "$option=$OPTARG"; done
image=$b/$V/flatcar_production_image.bin.bz2
wget --spider --quiet "$image"
wget --spider --quiet "$image.sig"
wget --no-verbose -O /tmp/signature "$image.sig"
test -s /tmp/signature
write-system "$d" "$image" "$i"
`,
	},
}

var fedoraCoreOS = vendor{
	release: api.Release{Name: "fedora-coreos", Channel: "stable", Version: "43.20260101.3.0", Arch: api.AMD64},
	image:   "rootfs.img",
	recorders: map[string]string{"/usr/local/bin/write-system": writeSystem, "/usr/local/bin/coreos-installer": `#!/bin/bash
set -e
record coreos-installer "$@"
write-system "${!#}" "$(sed 's/.*coreos.live.rootfs_url=\([^ ]*\).*/\1/' /proc/cmdline)" "$4"
`},
}

// The lab's Ignition client is older than the vendors'.
const vendorProfile = `kind: Profile
name: system
os: {name: %s}
maxIgnitionVersion: 3.3.0
boot:
  args: [quiet, %s]
install:
%s
`

func TestFlatcarIsInstalledByItsOwnInstaller(t *testing.T) {
	r := newVendorRack(t, false, flatcar)
	r.apply(fmt.Sprintf(vendorProfile, "flatcar", "", "  disk: {serial: GONE}"))
	r.failsWith(`serial "GONE"`, `serial "DATA"`, `serial "SYSTEM"`)
	r.waitFor("recorded after-failure: [degraded]", 1) // and not restarting
	Lacks(t, r.Console(), "recorded flatcar-install")

	r.apply(fmt.Sprintf(vendorProfile, "flatcar", "lab.broken", "  disk: {serial: SYSTEM}"))
	r.failsWith("exit status 7", "GPG signature verification failed")
	r.waitFor("recorded after-failure: [degraded]", 2)
	Contains(t, r.Console(), "firesteel: failed: the installer's finish_hook")
	r.checkBlank()

	r.apply(fmt.Sprintf(vendorProfile, "flatcar", "'cost=$5;x'", `  disk: {serial: SYSTEM}
  beforeReboot:
    - record mounts "$FIRESTEEL_DISK" "$(findmnt --noheadings --output SOURCE "$FIRESTEEL_ROOT")"
    - record grub.cfg "$(grep . "$FIRESTEEL_WORK/oem/grub.cfg" | tr '\n' '|')"
    - record sshd "$(systemctl is-enabled sshd.socket)"`))
	Contains(t, r.succeeds(r.begin("provision")), "installing to /dev/vdb", "flatcar-install is writing Flatcar 4593.2.0", "node1 is provisioned")
	Equal(t, "its arguments", r.recorded("flatcar-install"), "[-d][/dev/vdb][-b][http://"+lab.ServerAddress+":8080/os/flatcar/stable/amd64]"+
		"[-V][4593.2.0][-C][stable][-B][amd64-usr][-o][][-i][/run/firesteel/config.ign]")
	Equal(t, "what beforeReboot saw", r.recorded("mounts")+r.recorded("sshd"), "[/dev/vdb][/dev/vdb3][masked]")
	Equal(t, "the arguments that are kept", r.recorded("grub.cfg"),
		`[set linux_console="console=ttyS0,115200 console=tty0"|set linux_append="$linux_append quiet cost=\$5;x"|]`)
	Contains(t, r.Console(), "system: hostname is [node1]")
	node := r.machine("node1")
	Equal(t, "the disk on record", node.Status.Installed.Disk.Serial, "SYSTEM")
	Equal(t, "its labels", node.Labels["hardware/firmware"]+" "+node.Labels["hardware/disks"], "bios 2")
	Equal(t, "its port", fmt.Sprint(node.Status.Hardware.NICs[0].MAC, " ", node.Status.Hardware.NICs[0].Driver), knownMAC+" virtio_net")
	r.checkDataKept()
	Lacks(t, r.daemon.Output(), "level=ERROR")
}

// withOldDisks is install.answers that has commands run before the installer does.
func withOldDisks(commands string) string {
	return fmt.Sprintf(`
  answers: |
    variant: fcos
    version: 1.4.0
    storage:
      files: [{path: /etc/old-disks, contents: {inline: %q}}]
    systemd:
      units:
        - name: firesteel-install.service
          dropins: [{name: old-disks.conf, contents: "[Service]\nExecStartPre=/bin/sh -e /etc/old-disks"}]`, commands)
}

func TestLongFedoraCoreOSIsInstalledOverVolumesThatAreInUse(t *testing.T) {
	r := newVendorRack(t, true, fedoraCoreOS)
	r.apply(fmt.Sprintf(vendorProfile, "fedora-coreos", `'console=ttyS0,115200n8', 'note="a b"'`, `  disk: {smallest: true, minSize: 500MB}
  beforeReboot: ['record volumes $(dmsetup info --columns --noheadings -o name)']`+withOldDisks(`
echo ,200M | sfdisk --quiet /dev/vdb
udevadm settle
vgcreate --yes data /dev/vda
lvcreate --yes --size 8M --name kept data
vgcreate old /dev/vdb1
lvcreate --yes --size 16M --name swap old
mkswap /dev/old/swap
swapon /dev/old/swap
sync
record data $(sha256sum </dev/vda)`)))
	r.succeeds(r.begin("provision"))
	Equal(t, "its arguments", r.recorded("coreos-installer"), "[install][--offline][--ignition-file][/run/firesteel/config.ign]"+
		`[--append-karg=quiet][--console=ttyS0,115200n8][--append-karg=note="a][--append-karg=b"][/dev/vdb]`)
	Equal(t, "old signatures, and the volumes that still run", r.recorded("signatures")+r.recorded("volumes"), "[][data-kept]")
	Contains(t, r.Console(), "system: hostname is [node1]")
	data, err := os.ReadFile(r.data.Path)
	Must(t, err)
	Equal(t, "the data disk's digest", fmt.Sprintf("[%x][-]", sha256.Sum256(data)), r.recorded("data"))

	r.apply(fmt.Sprintf(vendorProfile, "fedora-coreos", "", "  disk: {serial: SYSTEM}\n  wipeOtherDisks: true"+withOldDisks(`
udevadm settle
dmsetup remove_all
wipefs --all /dev/vda
echo ,32M | sfdisk --quiet --wipe always /dev/vdb
udevadm settle
mdadm --create /dev/md0 --run --assume-clean --level 1 --raid-devices 2 /dev/vda /dev/vdb1
vgcreate --yes mirrored /dev/md0
lvcreate --yes --size 8M --name old mirrored`)))
	Contains(t, r.succeeds(r.begin("provision")), `wiping /dev/vda (33.6 MB, serial "DATA")`)
	Equal(t, "old signatures", r.recorded("signatures"), "[]")
	data, err = os.ReadFile(r.data.Path)
	Must(t, err)
	Equal(t, "bytes at the data disk's ends that are not zero", len(bytes.Trim(append(data[:5<<20:5<<20], data[len(data)-5<<20:]...), "\x00")), 0)
}
