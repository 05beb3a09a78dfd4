//go:build linux

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/e2e/internal/lab"
	. "github.com/firesteel/firesteel/internal/testkit"
)

const (
	// The first line of each install, on the guest's console.
	installStarts = "writing http://"
	installLimit  = 2 * lab.BootLimit
	imageProfile  = `kind: Profile
name: system
install:
  image: /assets/system.raw.zst
  disk: {serial: SYSTEM}
ignition: |
  variant: flatcar
  version: 1.0.0
  storage:
    files:
      - path: /etc/hostname
        contents:
          inline: {{ .Name | quote }}
`
)

// rack is a daemon with the agent and an image, and one server that is off. That has a data disk ahead of its system's.
type rack struct {
	*lab.Chassis
	t            *testing.T
	lab          *lab.Lab
	daemon       *lab.Daemon
	siteDHCP     *lab.Process
	data, system lab.Disk
	dataBefore   []byte
}

func newRack(t *testing.T, uefi bool, image func() (string, error), daemonArgs ...string) *rack {
	t.Helper()
	l := newLab(t)
	site := siteDHCP(t, l)
	r := newRackIn(t, l, uefi, image, daemonArgs...)
	r.siteDHCP = site
	return r
}

// newRackIn starts no DHCP server of the site's.
func newRackIn(t *testing.T, l *lab.Lab, uefi bool, image func() (string, error), daemonArgs ...string) *rack {
	t.Helper()
	r := &rack{t: t, lab: l, dataBefore: make([]byte, 32<<20)}
	path, err := image()
	Must(t, err)
	r.daemon = serve(t, r.lab, imageProfile, daemonArgs...)
	Must(t, r.daemon.AddAgentImage())
	Must(t, r.daemon.AddAsset(path, "system.raw.zst"))
	r.data, err = r.lab.NewDisk("DATA", int64(len(r.dataBefore)))
	Must(t, err)
	_, _ = rand.NewChaCha8([32]byte{}).Read(r.dataBefore[1<<20:]) // the start stays blank, so that no firmware boots it
	Must(t, os.WriteFile(r.data.Path, r.dataBefore, 0o600))
	r.system, err = r.lab.NewDisk("SYSTEM", 1<<30)
	Must(t, err)
	r.Chassis, err = r.lab.NewChassis(lab.ChassisConfig{UEFI: uefi, MAC: knownMAC, Disks: []lab.Disk{r.data, r.system}})
	Must(t, err)
	t.Cleanup(func() {
		if console := lab.Readable(r.Console()); t.Failed() {
			t.Logf("the console:\n%s", console[max(0, len(console)-6000):])
		}
	})
	time.Sleep(lab.RouterProbeTime)
	return r
}

func (r *rack) apply(text string) {
	r.t.Helper()
	if output, err := r.daemon.Client(text, "apply", "-f", "-"); err != nil {
		r.t.Fatalf("apply: %v: %s", err, output)
	}
}

// applyNode applies node1 with the BMC at url.
func (r *rack) applyNode(url, password, more string) {
	r.t.Helper()
	r.apply(fmt.Sprintf("kind: Machine\nname: node1\nmacs: [%s]\nprofile: system\nbmc: {url: %q, username: %s, password: %s}\n%s",
		knownMAC, url, lab.BMCUser, password, more))
}

func (r *rack) startIPMI() string {
	r.t.Helper()
	url, err := r.StartIPMI()
	Must(r.t, err)
	return url
}

// begin gives node1 a verb, and returns the client that waits for its end.
func (r *rack) begin(verb ...string) *lab.Process {
	r.t.Helper()
	client, err := r.daemon.StartClient("", append(verb, "node1", "--yes", "--wait")...)
	Must(r.t, err)
	return client
}

func (r *rack) succeeds(client *lab.Process) string {
	r.t.Helper()
	if err := client.Wait(installLimit); err != nil {
		r.t.Fatalf("%v:\n%s", err, client.Output())
	}
	return client.Output()
}

func (r *rack) machine(name string) api.Machine {
	r.t.Helper()
	var machine api.Machine
	Must(r.t, json.Unmarshal([]byte(run(r.t, r.daemon, "get", "machine", name, "-o", "json")), &machine))
	return machine
}

func (r *rack) waitFor(text string, count int) {
	r.t.Helper()
	Must(r.t, r.WaitFor(text, count, installLimit))
}

func (r *rack) checkInstalls(want int) {
	r.t.Helper()
	Equal(r.t, "installs", strings.Count(r.Console(), installStarts), want)
	r.checkDataKept()
}

func (r *rack) checkDataKept() {
	r.t.Helper()
	data, err := os.ReadFile(r.data.Path)
	Must(r.t, err)
	Equal(r.t, "the data disk is byte for byte unchanged", bytes.Equal(data, r.dataBefore), true)
}

// checkBlank holds that the system's disk has no partition table at either end.
func (r *rack) checkBlank() {
	r.t.Helper()
	disk, err := os.Open(r.system.Path)
	Must(r.t, err)
	defer disk.Close()
	part := make([]byte, 32<<10)
	for _, at := range []int64{0, 1<<30 - int64(len(part))} {
		_, err := disk.ReadAt(part, at)
		Must(r.t, err)
		Equal(r.t, fmt.Sprint("bytes that are not zero, from ", at), len(bytes.Trim(part, "\x00")), 0)
	}
}
