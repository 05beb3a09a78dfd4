package timeline

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firesteel/firesteel/api"
	. "github.com/firesteel/firesteel/internal/testkit"
	"github.com/firesteel/firesteel/store"
)

var (
	mac     = api.MAC{2, 0, 0, 0, 0, 1}
	machine = &api.Machine{Meta: api.Meta{Name: "n1"}}
)

func record(t *Timeline, step api.Step, times int) {
	for range times {
		t.Record(NewEvent(step, machine, mac, netip.Addr{}, time.Now()))
	}
}

func TestFloodsAreBoundedAndPushOutNoBoot(t *testing.T) {
	timeline := New()
	record(timeline, api.StepScript, 1)
	record(timeline, api.StepLookup, 1000)
	for i := range 50_000 {
		timeline.Record(NewEvent(api.StepIgnored, nil, api.MAC{4, 0, 0, 0, byte(i >> 8), byte(i)}, netip.Addr{}, time.Now()))
	}
	events := timeline.Of([]api.MAC{mac})
	Equal(t, "the machine's events", len(events), 1+lookupsPerMAC)
	Equal(t, "its first", events[0].Step, api.StepScript)
	Equal(t, "unknown MACs", len(timeline.Unknown()), maxUnknown)
	Equal(t, "MACs to store", len(timeline.unsaved), 1)
	Equal(t, "recent events are bounded", len(timeline.Recent(0)) < 2*maxRecent, true)

	var log strings.Builder
	NewJournal(timeline, slog.New(slog.NewTextHandler(&log, nil))).lines.logNew(t.Context())
	Equal(t, "log lines", strings.Count(log.String(), "\n"), unknownLines)

	record(timeline, api.StepFile, 1000)
	Equal(t, "its first, after many files", timeline.Of([]api.MAC{mac})[0].Step, api.StepScript)
	record(timeline, api.StepLease, 1000)
	Equal(t, "after many boots", len(timeline.Of([]api.MAC{mac})), eventsPerMAC)
}

func TestBackwardHasTheEventsOfAnUnknownMACToo(t *testing.T) {
	timeline := New()
	latestFirst := func() (steps []api.Step) {
		for event := range timeline.Backward(mac) {
			steps = append(steps, event.Step)
		}
		return steps
	}
	timeline.Record(NewEvent(api.StepLoader, nil, mac, netip.Addr{}, time.Now()))
	Equal(t, "while it is unknown", fmt.Sprint(latestFirst()), "[loader]")
	record(timeline, api.StepScript, 1)
	Equal(t, "once it is known", fmt.Sprint(latestFirst()), "[script loader]")
}

func TestAnAddressNamesAMachineForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		timeline, address := New(), netip.MustParseAddr("192.0.2.100")
		timeline.Sighted(address, mac)
		seen, ok := timeline.At(address)
		Equal(t, "at once", ok && seen == mac, true)
		time.Sleep(addressLifetime)
		_, ok = timeline.At(address)
		Equal(t, "later", ok, false)
	})
}

type flakyDisk struct {
	*store.Store
	full bool
}

func (d *flakyDisk) Commit(ctx context.Context, base uint64, changes []store.Change) error {
	if d.full {
		return errors.New("no space left on device")
	}
	return d.Store.Commit(ctx, base, changes)
}

func TestTheDiskCatchesUpAfterAFailure(t *testing.T) {
	file, err := store.Open(filepath.Join(t.TempDir(), "events"))
	Must(t, err)
	defer file.Close()
	disk := &flakyDisk{Store: file}
	restore := func() *Journal {
		journal := NewJournal(New(), slog.New(slog.DiscardHandler))
		Must(t, journal.Restore(disk, func(api.MAC, string) bool { return true }))
		return journal
	}
	journal := restore()
	record(journal.timeline, api.StepLease, 30)
	journal.save(t.Context())
	disk.full = true
	for range 3 {
		record(journal.timeline, api.StepScript, 30)
		journal.save(t.Context())
	}
	disk.full = false
	journal.save(t.Context())

	restored := restore().timeline
	Equal(t, "stored events", len(restored.Recent(0)), eventsPerMAC)
	Equal(t, "the oldest", restored.Recent(0)[0].Event, journal.timeline.Of([]api.MAC{mac})[0].Event)

	journal.timeline.Forget(mac)
	journal.save(t.Context())
	Equal(t, "after the machine has gone", len(restore().timeline.Recent(0)), 0)
}

func TestAStormFillsNeitherTheLogNorOneSave(t *testing.T) {
	file, err := store.Open(filepath.Join(t.TempDir(), "events"))
	Must(t, err)
	defer file.Close()
	var log strings.Builder
	journal := NewJournal(New(), slog.New(slog.NewTextHandler(&log, nil)))
	Must(t, journal.Restore(file, nil))
	const macs = 2*macsPerSave + 1
	for i := range macs {
		event := NewEvent(api.StepScript, machine, api.MAC{2, 0, 0, 0, byte(i >> 8), byte(i)}, netip.Addr{}, time.Now())
		event.Failed = i == macs-1
		journal.timeline.Record(event)
	}
	stopped, stop := context.WithCancel(t.Context())
	stop()
	journal.Run(stopped)
	Equal(t, "log lines", strings.Count(log.String(), "\n"), stepLines+2)
	Contains(t, log.String(), "level=WARN", fmt.Sprint("count=", macs-1-stepLines))
	commits, err := file.Version(t.Context())
	Must(t, err)
	Equal(t, "commits", commits, 3)

	restored := NewJournal(New(), slog.New(slog.DiscardHandler))
	Must(t, restored.Restore(file, func(mac api.MAC, _ string) bool { return mac[5] != 7 }))
	Equal(t, "the events that were wanted", len(restored.timeline.Recent(0)), macs-8)
}
