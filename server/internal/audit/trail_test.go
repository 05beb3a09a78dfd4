package audit

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"testing"

	"github.com/firesteel/firesteel/api"
	. "github.com/firesteel/firesteel/internal/testkit"
	"github.com/firesteel/firesteel/store"
)

// flaky reports a failure for commits that it has made.
type flaky struct {
	*store.Store
	failure error
}

func (f *flaky) Commit(ctx context.Context, base uint64, changes []store.Change) error {
	return errors.Join(f.Store.Commit(ctx, base, changes), f.failure)
}

func newBackend(t *testing.T) *flaky {
	file, err := store.Open(filepath.Join(t.TempDir(), "audit.db"))
	Must(t, err)
	t.Cleanup(func() { file.Close() })
	return &flaky{Store: file}
}

func open(t *testing.T, backend store.Backend) *Trail {
	trail, err := Open(backend, slog.New(slog.DiscardHandler))
	Must(t, err)
	return trail
}

func TestACrashLeavesWhatWasAnnounced(t *testing.T) {
	backend := newBackend(t)
	act := open(t, backend).Begin(api.AuditEntry{Who: "ci"})
	Must(t, act.Announce())
	Must(t, act.Announce(api.Touched{Kind: "Machine", Count: 1, Names: []string{"node1"}}))
	found := open(t, backend).List(api.AuditFilter{Name: "node1"}).Items
	Equal(t, "entries", len(found), 1)
	Equal(t, "the outcome", found[0].Outcome, api.AuditUnknown)
}

func TestTheTrailGoesOnAfterAFailedWrite(t *testing.T) {
	backend := newBackend(t)
	trail := open(t, backend)
	backend.failure = errors.New("disk full")
	Fails(t, trail.Begin(api.AuditEntry{}).Announce(), "nothing was done", "disk full")
	backend.failure = nil
	Must(t, trail.Begin(api.AuditEntry{}).Announce())
}

func TestTheOldestGoFirstAndRefusalsPushOutNoChange(t *testing.T) {
	backend := newBackend(t)
	trail := open(t, backend)
	trail.limits = [2]int{changes: 1500, tries: 700} // about ten entries, and five
	add := func(who string, outcome api.AuditOutcome) {
		for i := range 20 {
			act := trail.Begin(api.AuditEntry{Who: who, Name: fmt.Sprint(i)})
			if outcome == api.AuditDone {
				Must(t, act.Announce())
			}
			act.End(outcome)
		}
	}
	names := func(trail *Trail, who string) (names []string) {
		for filter := (api.AuditFilter{Who: who, Limit: 3}); ; {
			page := trail.List(filter)
			for _, entry := range page.Items {
				names = append(names, entry.Name)
			}
			if filter.After = page.Next; page.Next == "" {
				return names
			}
		}
	}
	add("ci", api.AuditDone)
	kept := names(trail, "ci")
	Contains(t, fmt.Sprint(kept), "[19 18 17 16 15 14 13 12 11 ")
	Equal(t, "some are gone", len(kept) < 15, true)
	add("wall", api.AuditDenied)
	for _, trail := range []*Trail{trail, open(t, backend)} {
		Equal(t, "changes", fmt.Sprint(names(trail, "ci")), fmt.Sprint(kept))
		Equal(t, "refusals", fmt.Sprint(names(trail, "wall")), "[19 18 17 16 15]")
	}
}
