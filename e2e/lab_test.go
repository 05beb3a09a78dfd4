//go:build linux

// Package e2e tests the real program, as an ordinary user with the unit's capabilities, on private networks.
package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/e2e/internal/lab"
	. "github.com/firesteel/firesteel/internal/testkit"
)

const (
	knownMAC   = "52:54:00:aa:00:01"
	unknownMAC = "52:54:00:aa:00:07"
)

var (
	program  = os.Getenv("FIRESTEEL_PROGRAM")
	checkLab = sync.OnceValue(lab.Check)
	oneNode  = lab.Profile + lab.Machine("node1", knownMAC)
)

// TestMain builds the program, unless FIRESTEEL_PROGRAM names one, as it does where the tests run under sudo.
func TestMain(m *testing.M) {
	if program == "" && checkLab() == nil {
		folder, err := os.MkdirTemp("", "firesteel-program-")
		if err != nil {
			panic(err)
		}
		defer os.RemoveAll(folder)
		program = filepath.Join(folder, "firesteel")
		if output, err := exec.Command("go", "build", "-o", program, "../cmd/firesteel").CombinedOutput(); err != nil {
			panic(fmt.Sprintf("cannot build the program: %v: %s", err, output))
		}
	}
	m.Run()
}

func newLab(t *testing.T) *lab.Lab {
	t.Helper()
	t.Parallel()
	if err := checkLab(); err != nil {
		Unavailable(t, err)
	}
	if _, err := lab.GuestImage(); err != nil {
		Unavailable(t, err)
	}
	l, err := lab.New()
	Must(t, err)
	t.Cleanup(l.Close)
	return l
}

func siteDHCP(t *testing.T, l *lab.Lab, args ...string) *lab.Process {
	t.Helper()
	server, err := l.StartSiteDHCP(args...)
	Must(t, err)
	return server
}

func serve(t *testing.T, l *lab.Lab, resources string, args ...string) *lab.Daemon {
	t.Helper()
	daemon, err := l.Serve(program, resources, args...)
	Must(t, err)
	logOnFailure(t, daemon)
	return daemon
}

func logOnFailure(t *testing.T, daemon *lab.Daemon) {
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the daemon's log:\n%s", daemon.Output())
		}
	})
}

func run(t *testing.T, daemon *lab.Daemon, args ...string) string {
	t.Helper()
	output, err := daemon.Client("", args...)
	if err != nil {
		t.Fatalf("%s: %v: %s", args, err, output)
	}
	return output
}

func explain(t *testing.T, daemon *lab.Daemon, machine string) api.Explanation {
	t.Helper()
	var explanation api.Explanation
	Must(t, json.Unmarshal([]byte(run(t, daemon, "explain", machine, "-o", "json")), &explanation))
	return explanation
}

// steps lists the last boot's state and steps, with repeats of a step as one.
func steps(t *testing.T, daemon *lab.Daemon, machine string) string {
	t.Helper()
	boot := explain(t, daemon, machine).LastBoot
	if boot == nil {
		return "none"
	}
	names := []string{string(boot.State) + ":"}
	for _, event := range boot.Events {
		// When these two come, and how often, depends on how fast the guest runs.
		if name := string(event.Step); name != names[len(names)-1] && event.Step != api.StepRouter && event.Step != api.StepLease {
			names = append(names, name)
		}
	}
	return strings.Join(names, " ")
}
