//go:build linux

package e2e

import (
	"testing"
	"time"

	"github.com/firesteel/firesteel/api/client"
	"github.com/firesteel/firesteel/e2e/internal/crowd"
	"github.com/firesteel/firesteel/e2e/internal/lab"
	. "github.com/firesteel/firesteel/internal/testkit"
)

// inBothModes has the daemon be a proxy, and then the DHCP server.
func inBothModes(t *testing.T, test func(t *testing.T, args []string)) {
	t.Parallel()
	t.Run("proxy", func(t *testing.T) { test(t, nil) })
	t.Run("server", func(t *testing.T) { test(t, crowd.OwnDHCP) })
}

func newHall(t *testing.T) (*crowd.Hall, *lab.Daemon) {
	t.Helper()
	l := newLab(t)
	hall, err := crowd.NewHall(l)
	Must(t, err)
	daemon, err := l.NewDaemon(program)
	Must(t, err)
	logOnFailure(t, daemon)
	return hall, daemon
}

func apiOf(t *testing.T, daemon *lab.Daemon) *client.Client {
	t.Helper()
	api, err := daemon.API()
	Must(t, err)
	return api
}

func mustBoot(t *testing.T, hall *crowd.Hall, storm crowd.Storm) {
	t.Helper()
	outcome, err := hall.Boot(storm)
	Must(t, err)
	Must(t, outcome.Err())
}

// The benchmark has the whole fleet, and the times.
func TestInAStormWithLossEachMachineGetsItsOwnConfig(t *testing.T) {
	inBothModes(t, func(t *testing.T, args []string) {
		const machines = 200
		hall, daemon := newHall(t)
		Must(t, crowd.Serve(daemon, machines, args...))
		endLoss, err := hall.Lose(5)
		Must(t, err)
		mustBoot(t, hall, crowd.Storm{Machines: machines, Within: time.Second, Restarts: 2})
		lost, err := endLoss()
		Must(t, err)
		Equal(t, "packets were lost", lost > machines, true)
	})
}
