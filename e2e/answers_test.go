//go:build linux

package e2e

import (
	"fmt"
	"testing"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/e2e/internal/lab"
	. "github.com/firesteel/firesteel/internal/testkit"
)

// recorderStart is how both stand-ins begin. In place of packages they install the lab's image with cloud-init.
const recorderStart = `#!/bin/bash
argument() { tr ' ' '\n' </proc/cmdline | sed -n "s/^$1//p"; }
# install_to DISK ROOT
install_to() (
	set -eo pipefail
	curl -fsS http://` + lab.ServerAddress + `:8080/assets/cloud.raw.zst | zstd -dq | dd of="$1" bs=1M iflag=fullblock conv=sparse,fsync status=none
	udevadm settle
	blockdev --rereadpt "$1"
	udevadm settle
	mkdir -p "$2"
	mount "$(ls "$1"? | tail -n 1)" "$2"
)
`

// Like the real one, it leaves files that would keep cloud-init from our config.
const subiquityRecorder = recorderStart + `
run() {
	mkdir "/tmp/$1"
	busybox awk -v key="$1" '{ depth = match($0, /[^ ]/) }
		$1 == key ":" { top = depth; next }
		top && NF && depth <= top { exit }
		top && depth == top + 2 { item++; sub(/- \|?/, "") }
		top { print >("/tmp/" key "/" item) }' /autoinstall.yaml
	for command in "/tmp/$1"/*; do sh -c "$(cat "$command")" || return; done
}
install() {
	run early-commands || return
	disk=$(sed -n 's/^ *path: //p' /autoinstall.yaml)
	record disk "$disk"
	if grep -q lab.broken /proc/cmdline; then
		mkdir -p /var/log/installer
		printf 'Traceback (most recent call last):\nsubiquity.server.curtin.CurtinError: no space\n' >/var/log/installer/subiquity-server-debug.log
		return 1
	fi
	install_to "$disk" /target || return
	mkdir -p /target/etc/netplan
	echo 'datasource_list: [None]' >/target/etc/cloud/cloud.cfg.d/99-installer.cfg
	touch /target/etc/netplan/00-installer-config.yaml /target/etc/cloud/cloud.cfg.d/{90-installer-network,00-subiquity-disable-cloudinit-networking}.cfg
	run late-commands
}
seed=$(argument 'ds=nocloud-net;s=')
curl -fsSI "$(argument url=)" && curl -fsS "$seed"{meta-data,vendor-data,network-config} && curl -fsS -o /autoinstall.yaml "${seed}user-data" || exit
if install; then umount /target && reboot -f; else run error-commands; fi
`

const anacondaRecorder = recorderStart + `
run() { sh -c "$(sed -n "/^%$1/,/^%end/{/^%/!p}" /run/install/ks.cfg)"; }
install() {
	run pre || return
	commands=$(cat "$(sed -n 's/^%include //p' /run/install/ks.cfg)") || return
	record included "${commands//$'\n'/|}"
	if grep -q lab.broken /proc/cmdline; then
		printf '%s\n' '10:00:00,000 CRT exception: Traceback (most recent call last):' 'pyanaconda.errors.CmdlineError: not completed:' 'Installation source' >/tmp/anaconda.log
		return 1
	fi
	install_to "/dev/$(sed -n 's/^ignoredisk --only-use=//p' <<<"$commands")" /mnt/sysroot || return
	mkdir -p /mnt/sysroot/etc/NetworkManager/system-connections
	touch "$_/enp0s8.nmconnection"
	run post
}
mkdir -p /run/install
curl -fsSI "$(argument inst.stage2=)/images/install.img" "$(argument inst.repo=)/.treeinfo" && curl -fsS -o /run/install/ks.cfg "$(argument inst.ks=)" || exit
if install; then umount /mnt/sysroot && reboot -f; else run onerror; fi
`

const answersProfile = `kind: Profile
name: system
os: {name: %s}
boot:
  args: [quiet, %s]
system:
  commands: ['echo "configured $(hostname)" >/dev/ttyS0']
install:
  disk: {serial: SYSTEM}
%s
`

func newAnswersRack(t *testing.T, release api.Release, recorder string) *rack {
	t.Helper()
	r := newVendorRack(t, false, vendor{release: release, recorders: map[string]string{
		"/etc/systemd/system/lab-installer.service": "[Service]\nExecStart=/usr/local/bin/installer\nStandardError=tty\nTTYPath=/dev/ttyS0\n[Install]\nWantedBy=multi-user.target\n",
		"/usr/local/bin/installer":                  recorder,
		"/usr/local/bin/curtin":                     "#!/bin/sh\nrecord curtin \"$@\"\n",
	}})
	image, err := lab.CloudImage()
	Must(t, err)
	Must(t, r.daemon.AddAsset(image, "cloud.raw.zst"))
	return r
}

func TestLongUbuntusAutoinstallCommandsLeaveASystemThatRunsOurConfig(t *testing.T) {
	r := newAnswersRack(t, api.Release{Name: "ubuntu", Channel: "24.04", Version: "24.04.3", Arch: api.AMD64}, subiquityRecorder)
	r.apply(fmt.Sprintf(answersProfile, "ubuntu", "", `  answers: "#cloud-config\nautoinstall: {storage: {layout: {match: {path: /dev/vda}}}}"`))
	r.failsWith("choose the disk with install.disk")
	Lacks(t, r.Console(), "recorded disk")

	r.apply(fmt.Sprintf(answersProfile, "ubuntu", "lab.broken", ""))
	r.failsWith("Ubuntu's installer has failed: subiquity.server.curtin.CurtinError: no space")

	r.apply(fmt.Sprintf(answersProfile, "ubuntu", "'cost=$5;x'", `  beforeReboot:
    - record left "$(cd "$FIRESTEEL_ROOT/etc" && find cloud netplan -name '*installer*' -o -name '*subiquity*')"
    - . "$FIRESTEEL_ROOT/etc/default/grub.d/90-firesteel.cfg" && record grub "$GRUB_CMDLINE_LINUX"`))
	r.succeeds(r.begin("provision"))
	r.waitFor("configured node1", 1)
	Equal(t, "the disk, and what is left of the installer's files", r.recorded("disk")+r.recorded("left"), "[/dev/vdb][]")
	Equal(t, "the arguments that are kept", r.recorded("grub")+r.recorded("curtin"),
		`[ console=ttyS0,115200 console=tty0 quiet cost=\$5\;x][in-target][--target=/target][--][update-grub]`)
	r.checkDataKept()
}

func TestLongTheKickstartScriptsLeaveASystemThatRunsOurConfig(t *testing.T) {
	const disk = "[ignoredisk --only-use=vdb|clearpart --all --initlabel --drives=vdb|bootloader --boot-drive=vdb --leavebootorder "
	r := newAnswersRack(t, api.Release{Name: "rocky", Channel: "9", Version: "9.6", Arch: api.AMD64}, anacondaRecorder)
	r.apply(fmt.Sprintf(answersProfile, "rocky", "lab.broken", "  answers: part / --grow"))
	r.failsWith("Anaconda has failed: pyanaconda.errors.CmdlineError: not completed", "Installation source")
	Equal(t, "with a layout in the answers", r.recorded("included"), disk+"--append='console=ttyS0,115200 console=tty0 quiet lab.broken']")

	r.apply(fmt.Sprintf(answersProfile, "rocky", `"it's"`, `  beforeReboot: ['record connections $(ls "$FIRESTEEL_ROOT/etc/NetworkManager/system-connections")']`))
	r.succeeds(r.begin("provision"))
	r.waitFor("configured node1", 1)
	Equal(t, "without one", r.recorded("included"), disk+`--append='console=ttyS0,115200 console=tty0 quiet it'\''s'|autopart --type=plain --nohome]`)
	Contains(t, r.recorded("connections"), ".nmconnection")
	Lacks(t, r.recorded("connections"), "enp0s8")
	r.checkDataKept()
}
