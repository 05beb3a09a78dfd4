//go:build linux

package e2e

import (
	"testing"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/e2e/internal/crowd"
	"github.com/firesteel/firesteel/e2e/internal/lab"
	. "github.com/firesteel/firesteel/internal/testkit"
)

// flood is what a daemon is put through. Its stalled clients would take more descriptors than it has, if they were not bounded.
type flood struct{ macs, stalled, descriptors int }

func TestAKnownMachineBootsThroughFloods(t *testing.T) {
	inBothModes(t, flood{macs: 100_000, stalled: 4500, descriptors: 8192}.test)
}

func TestLongAKnownMachineBootsThroughAMillionMACs(t *testing.T) {
	inBothModes(t, flood{macs: 1_000_000, stalled: 8000, descriptors: 16_384}.test)
}

func (f flood) test(t *testing.T, args []string) {
	const silentBMCs = 1000
	hall, daemon := newHall(t)
	daemon.Descriptors = f.descriptors
	Must(t, crowd.Serve(daemon, silentBMCs+2, args...))

	// The first half has filled all that strangers can fill.
	Must(t, hall.Strangers(0, f.macs/2))
	half := usageOf(t, daemon)
	Must(t, hall.Strangers(1, f.macs/2))
	if whole := usageOf(t, daemon); whole.PeakMiB > 1.5*half.PeakMiB {
		t.Errorf("memory grows with the MACs, from %.0f to %.0f MiB", half.PeakMiB, whole.PeakMiB)
	}

	var names []string
	for m := range crowd.Machine(silentBMCs) {
		names = append(names, (2 + m).Name())
	}
	_, err := apiOf(t, daemon).Command(t.Context(), api.VerbProvision, api.Targets{Machines: names}, api.CommandOptions{Confirm: true, Stagger: api.Duration(time.Millisecond)})
	Must(t, err)
	endTFTP, err := hall.StallTFTP(2000)
	Must(t, err)
	endHTTP, err := hall.StallHTTP(f.stalled)
	defer endHTTP()
	Must(t, err)
	time.Sleep(2 * time.Second) // until then they cannot be told from downloads that are slow
	mustBoot(t, hall, crowd.Storm{Machines: 2})
	Contains(t, run(t, daemon, "get", "machine", names[0]), names[0])
	usage := usageOf(t, daemon)
	Must(t, endTFTP())

	t.Logf("%.0f MiB after half the MACs; in the end %.0f MiB and %d descriptors", half.PeakMiB, usage.PeakMiB, usage.Descriptors)
	if usage.Descriptors < f.descriptors/4 || usage.Descriptors >= f.descriptors || usage.PeakMiB > 512 {
		t.Errorf("the flood did not fill the daemon, or was not bounded")
	}
	Lacks(t, daemon.Output(), "too many open files", "level=ERROR")
}

func usageOf(t *testing.T, daemon *lab.Daemon) lab.Usage {
	t.Helper()
	usage, err := daemon.Usage()
	Must(t, err)
	return usage
}
