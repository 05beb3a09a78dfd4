//go:build linux

package e2e

import (
	"crypto/md5"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/e2e/internal/lab"
	. "github.com/firesteel/firesteel/internal/testkit"
)

const (
	sshKey      = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
	awkwardText = "  yes: 0644 # 'a' \"b\" $HOME `id` {{ v1.x }} %41 \\n\r\n\tgrüß\u0085\u2028\n\n"

	// Each unit and command adds a word to /var/log/order. At each boot, show.service prints the outcome.
	sharedSystem = `
bootstrap:
  units:
    - name: early.service
      content: |
        [Service]
        Type=oneshot
        ExecStart=/bin/sh -c 'test -f /etc/awkward && echo early >>/var/log/order'
        [Install]
        WantedBy=multi-user.target
  commands:
    - echo before-reboot >>/var/log/order; reboot
    - echo after-reboot >>/var/log/order
system:
  sshKeys: [` + sshKey + ` profile]
  files:
    - {path: /etc/awkward, mode: "0640", owner: "1234:567", content: "{{ .Vars.awkward }}"}
    - {path: "/home/{{ .Vars.user }}/bytes", mode: "0600", owner: "{{ .Vars.user }}", encoding: base64, content: AP8K}
    - {path: /etc/layer, content: profile}
    - path: /etc/show
      content: |
        until [ "$(systemctl show -P ExecMainExitTimestampMonotonic firesteel-setup)" != 0 ]; do sleep 1; done
        sync
        {
          echo "show: order is" $(cat /var/log/order) "and the runner's result is $(systemctl show -P Result firesteel-setup)"
          echo "show: host is $(uname -n), children are $(pgrep -cf 'sleep 9999'), timers are" $(systemctl is-enabled apt-daily.timer fstrim.timer)
          for file in /etc/awkward /etc/layer /home/*/bytes /home/*/.ssh/authorized_keys; do
            echo "guest: $file is $(stat -c '%a %u:%g' $file) $(md5sum <$file)"
          done
          cat /home/*/.ssh/authorized_keys
          stat -c 'show: %n belongs to %U' /home/*
          echo "show: finished"
        } >/dev/console
  units:
    - name: app.service
      content: |
        [Unit]
        After=early.service
        [Service]
        Type=oneshot
        RemainAfterExit=yes
        ExecStart=/bin/sh -c 'echo app-$WORD >>/var/log/order'
        [Install]
        WantedBy=multi-user.target
    - name: show.service
      content: |
        [Service]
        ExecStart=/bin/sh /etc/show
        [Install]
        WantedBy=multi-user.target
    - {name: apt-daily.timer, mask: true}
    - {name: fstrim.timer, enabled: false}
  commands:
    - echo "profile-in-$HOME" >>/var/log/order
    - systemctl restart app.service
    - sleep 9999 &
`
	machineSystem = `
system:
  hostname: db.example.test
  sshKeys: [` + sshKey + ` machine]
  files: [{path: /etc/layer, content: machine}]
  units:
    - name: app.service
      dropIns: [{name: word.conf, content: "[Service]\nEnvironment=WORD=dropped-in\n"}]
  commands: [echo machine >>/var/log/order]
`
)

func systemVars(user string) string {
	return fmt.Sprintf("vars: {user: %s, awkward: %+q}", user, awkwardText)
}

// checkSystemFiles looks for the lines that both guests print of their files.
func checkSystemFiles(t *testing.T, console, home, keys string, id int) {
	t.Helper()
	line := func(path, modeAndOwner, content string) string {
		return fmt.Sprintf("guest: %s is %s %x", path, modeAndOwner, md5.Sum([]byte(content)))
	}
	Contains(t, console,
		line("/etc/awkward", "640 1234:567", awkwardText),
		line("/etc/layer", "644 0:0", "machine"),
		line(home+"/bytes", fmt.Sprintf("600 %d:0", id), "\x00\xff\n"),
		fmt.Sprintf("guest: %s is 600 %d:", home+keys, id),
		sshKey+" profile", sshKey+" machine") // cloud-init writes them in any order
}

func TestLongASystemTakesEffectOnceUnderTheRealCloudInit(t *testing.T) {
	r := newRack(t, false, lab.CloudImage)
	r.apply(`kind: Secret
name: site
data: {token: "it's $ecret"}
---
kind: Profile
name: system
install:
  image: /assets/system.raw.zst
  disk: {smallest: true, minSize: 500MB}
  beforeReboot: ['test -b "$FIRESTEEL_DISK"']
cloudInit:
  userData: |
    #!/bin/sh
    echo "user-data on $(cat /etc/hostname):" {{ secret "site" "token" | shellQuote }} >/dev/console
    echo user-data >>/var/log/order
  vendorData: |
    #cloud-config
    bootcmd: [echo "vendor-data says" {{ .Name }} >/dev/console]
` + systemVars("debian") + sharedSystem)
	r.applyNode(r.startIPMI(), lab.BMCPassword, machineSystem)
	Contains(t, r.succeeds(r.begin("provision")), "node1 is provisioned")
	Contains(t, r.Console(), "user-data on db.example.test: it's $ecret", "vendor-data says node1")

	const (
		order = "show: order is user-data early before-reboot early after-reboot app-dropped-in profile-in-/root app-dropped-in machine"
		ended = " and the runner's result is success"
	)
	r.waitFor("show: finished", 1)
	console := lab.Readable(r.Console())
	Contains(t, console, order+ended, "host is db.example.test, children are 1, timers are masked disabled", "/home/debian belongs to debian")
	checkSystemFiles(t, console, "/home/debian", "/.ssh/authorized_keys", 1000)

	run(t, r.daemon, "power", "node1", "cycle")
	r.waitFor("show: finished", 2)
	Contains(t, r.Console(), order+" early app-dropped-in"+ended, "host is db.example.test, children are 0")
	Lacks(t, r.Console(), "ordering cycle")
	Equal(t, "its phase", r.machine("node1").Status.Phase, api.PhaseProvisioned)
	r.checkInstalls(1)
	Lacks(t, r.daemon.Output(), "$ecret")
}

// This guest has no systemd, so the units and the runner are written, and not run.
func TestTheSameSystemPassesThroughTheRealIgnition(t *testing.T) {
	l := newLab(t)
	siteDHCP(t, l)
	bootOnly, _, _ := strings.Cut(lab.Profile, "ignition: |")
	serve(t, l, bootOnly+systemVars("core")+sharedSystem+lab.Machine("node1", knownMAC)+machineSystem)
	time.Sleep(lab.RouterProbeTime)
	guest := powerOn(t, l, lab.Guest{Ports: port(knownMAC)})
	finish(t, guest)

	console := lab.Readable(guest.Output())
	checkSystemFiles(t, console, "/home/core", "/.ssh/authorized_keys.d/ignition", 500)
	Contains(t, console,
		"/etc/hostname holds [db.example.test]",
		"/etc/firesteel-setup.sh is 700 0:0",
		"/etc/systemd/system/early.service holds [[Service]",
		"/etc/systemd/system/app.service.d/word.conf holds [[Service]\nEnvironment=WORD=dropped-in]",
		"/etc/systemd/system/apt-daily.timer leads to /dev/null",
		"disable fstrim.timer", "enable firesteel-setup.service")
	Lacks(t, console, "enable app.service", "enable early.service")
}
