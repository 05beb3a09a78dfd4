//go:build linux

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/firesteel/firesteel/e2e/internal/lab"
	. "github.com/firesteel/firesteel/internal/testkit"
)

const claimedHardware = `{"boot": "1", "hardware": {"vendor": "` + markup + `", "model": "R1", "arch": "amd64", "firmware": "uefi", "cpus": 32, "cores": 16,
		"memoryBytes": 68719476736, "disks": [{"path": "/dev/sda", "sizeBytes": 480103981056, "serial": "S1", "model": "SSD"}]}}`

// scene is a daemon whose machines are played by curl.
type scene struct {
	t      *testing.T
	lab    *lab.Lab
	daemon *lab.Daemon
}

func (s scene) apply(text string) {
	s.t.Helper()
	if output, err := s.daemon.Client(text, "apply", "--yes", "-f", "-"); err != nil {
		s.t.Fatalf("apply: %v: %s", err, output)
	}
}

func (s scene) asMachine(args ...string) string {
	s.t.Helper()
	output, err := s.lab.Site.Run(exec.Command("curl", append([]string{"-sS", "--noproxy", "*", "-A", "iPXE/1.0.0+"}, args...)...))
	Must(s.t, err)
	return output
}

const bootSite = "http://" + lab.ServerAddress + ":8080"

// install plays the agent, which then sends the given reports, each as PATH=BODY.
func (s scene) install(mac string, reports ...string) {
	s.t.Helper()
	url := ""
	for deadline := time.Now().Add(time.Minute); url == "" && time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		url = regexp.MustCompile(`http://\S+/report/\S+`).FindString(s.asMachine(bootSite + "/ipxe?mac=" + mac))
	}
	for _, report := range append([]string{"start=" + claimedHardware}, reports...) {
		path, body, _ := strings.Cut(report, "=")
		s.asMachine("--fail", "--data-binary", body, url+"/"+path)
	}
}

func rackMAC(number int) string { return fmt.Sprintf("52:54:00:bb:%02x:%02x", number>>8, number&0xff) }

func newScene(t *testing.T) scene {
	l := newLab(t)
	daemon, err := l.NewDaemon(program)
	Must(t, err)
	Must(t, daemon.Start(lab.OwnDHCP()...))
	logOnFailure(t, daemon)
	for _, name := range []string{"assets/agent/amd64/vmlinuz", "assets/agent/amd64/initrd.img", "assets/system.raw", "hooks/pdu"} {
		path := filepath.Join(daemon.DataDir, name)
		WriteFile(t, path, "#!/bin/sh\ncase $FIRESTEEL_MACHINE in *[0-4]) echo on ;; *) echo off ;; esac\n")
		Must(t, os.Chmod(path, 0o755))
	}
	return scene{t, l, daemon}
}
