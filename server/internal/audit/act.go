package audit

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/wording"
	"github.com/firesteel/firesteel/server/internal/access"
)

// ErrUnwritable is in the error of a change that must not go ahead.
var ErrUnwritable = errors.New("the audit trail cannot be written, so nothing was done")

// Act is the entry of a call that is under way. It belongs to that call's goroutine.
type Act struct {
	api.AuditEntry
	trail *Trail
}

// Begin stores nothing yet.
func (t *Trail) Begin(entry api.AuditEntry) *Act { return &Act{entry, t} }

// Announce stores the entry as started, with what is about to be touched. Only after that may it be.
func (a *Act) Announce(touched ...api.Touched) error {
	a.Outcome, a.Touched = api.AuditStarted, append(a.Touched, touched...)
	if err := a.trail.put(&a.AuditEntry); err != nil {
		a.trail.log.Error("cannot write the audit trail", "error", err)
		return fmt.Errorf("%w: %w", ErrUnwritable, err)
	}
	return nil
}

// Touch adds one thing that was changed, for End to store.
func (a *Act) Touch(kind, how, name string) {
	at := slices.IndexFunc(a.Touched, func(group api.Touched) bool { return group.Kind == kind && group.How == how })
	if at < 0 {
		at, a.Touched = len(a.Touched), append(a.Touched, api.Touched{Kind: kind, How: how})
	}
	a.Touched[at].Count++
	a.Touched[at].Names = append(a.Touched[at].Names, name)
}

// End stores and logs the outcome. It is too late to undo anything, so a failure is only logged.
func (a *Act) End(outcome api.AuditOutcome) {
	a.Outcome = outcome
	if err := a.trail.put(&a.AuditEntry); err != nil {
		a.trail.log.Error("cannot write the audit trail", "error", err)
	}
	entry := bounded(a.AuditEntry)
	attributes := slices.DeleteFunc([]slog.Attr{
		slog.String("who", entry.Who), slog.String("from", entry.Address), slog.String("action", entry.Action), slog.String("name", entry.Name),
		slog.String("touched", wording.Touched(entry.Touched)), slog.String("outcome", string(outcome)),
	}, func(attribute slog.Attr) bool { return attribute.Value.String() == "" })
	a.trail.log.LogAttrs(context.Background(), slog.LevelInfo, "audit", attributes...)
}

const (
	maxTextBytes  = 512
	maxNamesBytes = 256 << 10 // of one entry
)

// bounded returns a copy of entry whose size no caller decides.
func bounded(entry api.AuditEntry) api.AuditEntry {
	for _, text := range []*string{&entry.Who, &entry.Request, &entry.Name, &entry.Selector} {
		if *text = access.Hide(*text); len(*text) > maxTextBytes {
			*text = strings.ToValidUTF8((*text)[:maxTextBytes], "") + "…"
		}
	}
	entry.Touched = slices.Clone(entry.Touched)
	// The smallest groups come first, and each takes at most its part of the room that is left.
	groups := make([]*api.Touched, len(entry.Touched))
	for i := range groups {
		groups[i] = &entry.Touched[i]
	}
	slices.SortStableFunc(groups, func(a, b *api.Touched) int { return a.Count - b.Count })
	room := maxNamesBytes
	for i, group := range groups {
		part, used, fitting := room/(len(groups)-i), 0, 0
		for ; fitting < len(group.Names) && used+len(group.Names[fitting]) <= part; fitting++ {
			used += len(group.Names[fitting])
		}
		group.Names, room = slices.Clone(group.Names[:fitting]), room-used
	}
	return entry
}
