package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/server/internal/inventory"
)

const outcomeCancelled = "cancelled"

var purposes = []api.Purpose{api.PurposeInstall, api.PurposeWipe, api.PurposeInspect}

// attempts is those of one purpose.
type attempts struct {
	opened prometheus.Counter
	operation
}

func (m *Metrics) addAttempts() {
	opened := m.counter("attempts_opened_total", "Attempts that were opened.", "purpose")
	ended := family{
		m.counter("attempts_ended_total", "Attempts that have ended.", "purpose", "outcome"),
		m.histogram("attempt_duration_seconds", "From an attempt's opening to its end, whatever the outcome.", []float64{30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 21600}, "purpose"),
		[]string{outcomeOK, outcomeFailed, outcomeCancelled},
	}
	m.attempts = map[api.Purpose]attempts{}
	for _, purpose := range purposes {
		m.attempts[purpose] = attempts{opened.WithLabelValues(string(purpose)), ended.member(string(purpose))}
	}
}

// Moved counts the attempts that a transition ends or opens.
func (m *Metrics) Moved(t inventory.Transition) {
	if before := t.Before.Work; before.IsAttempt() && !t.Work.Holds(before.Ticket) {
		outcome := okUnless(t.Failed)
		if !t.Failed && (t.Warning != "" || t.Phase == "") { // it ended early, or its machine was deleted
			outcome = outcomeCancelled
		}
		m.attempts[before.Purpose].ended(outcome, time.Since(before.Opened).Seconds())
	}
	if t.Work.IsAttempt() && !t.Before.Work.Holds(t.Work.Ticket) {
		m.attempts[t.Work.Purpose].opened.Inc()
	}
}
