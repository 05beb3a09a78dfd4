// Package quiet keeps what strangers can cause from flooding the log.
package quiet

import (
	"log/slog"
	"sync"
	"time"
)

// The limits of a Log.
const (
	Period         = time.Minute
	LinesPerPeriod = 20
)

// Log lets each kind of line through once in a Period, since clients retry, and only so many in all.
// The zero value is ready for use.
type Log struct {
	mu       sync.Mutex
	since    time.Time
	logged   map[string]bool
	unlogged int // since the last line
}

// Admit reports whether a line of this kind may be written. The logger for it also tells how many were held back.
func (l *Log) Admit(log *slog.Logger, kind string) (*slog.Logger, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.since) >= Period {
		l.since, l.logged = time.Now(), map[string]bool{}
	}
	if l.logged[kind] || len(l.logged) == LinesPerPeriod {
		l.unlogged++
		return nil, false
	}
	if l.unlogged > 0 {
		log = log.With("unlogged", l.unlogged)
	}
	l.logged[kind], l.unlogged = true, 0
	return log, true
}
