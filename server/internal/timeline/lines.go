package timeline

import (
	"context"
	"log/slog"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/wait"
)

// The log gets so many events a second, which is less than journald takes before it drops any line. A failure is not
// crowded out by the steps that went well, and neither is by a flood of unknown MACs.
const (
	stepLines, failureLines, unknownLines = 200, 100, 10

	// A storm is logged in batches, not with a wake-up for each event.
	logPause = 20 * time.Millisecond
)

// lines puts a timeline's events in the log.
type lines struct {
	timeline *Timeline
	log      *slog.Logger
	logged   uint64 // the ID of the last event that was looked at

	steps, failures, unknown int // in this second
}

func (l *lines) run(ctx context.Context) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for ctx.Err() == nil {
		changed := l.timeline.Changed()
		l.logNew(ctx)
		select {
		case <-changed:
			wait.For(ctx, logPause)
		case <-ticker.C:
			l.sumUp()
		case <-ctx.Done():
		}
	}
	l.logNew(ctx)
	l.sumUp()
}

func (l *lines) sumUp() {
	if steps, failures := max(0, l.steps-stepLines), max(0, l.failures-failureLines); steps+failures > 0 {
		l.log.Info("further events were not logged; `firesteel events MACHINE` has them", "count", steps+failures, "failed", failures)
	}
	if l.unknown > unknownLines {
		l.log.Info("further requests from unknown MACs were not logged", "count", l.unknown-unknownLines)
	}
	l.steps, l.failures, l.unknown = 0, 0, 0
}

func (l *lines) logNew(ctx context.Context) {
	for _, event := range l.timeline.Recent(l.logged) {
		l.logged = event.ID
		level, count, limit := slog.LevelInfo, &l.steps, stepLines
		if event.Step == api.StepLookup {
			level = slog.LevelDebug
		} else if event.Failed {
			level, count, limit = slog.LevelWarn, &l.failures, failureLines
		}
		if event.stranger {
			count, limit = &l.unknown, unknownLines
		}
		if event.foreign || !l.log.Enabled(ctx, level) {
			continue
		}
		if *count++; *count <= limit {
			l.log.LogAttrs(ctx, level, event.Message, slog.String("step", string(event.Step)), slog.String("machine", event.Machine),
				slog.Any("mac", event.MAC), slog.String("address", event.Address), slog.Float64("durationMs", event.DurationMS))
		}
	}
}
