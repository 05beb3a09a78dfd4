package metrics

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/firesteel/firesteel/store"
)

func (m *Metrics) addStores() {
	m.unreadable = prometheus.NewGauge(prometheus.GaugeOpts{Name: prefix + "stores_unreadable", Help: "Stores of tokens or of the audit trail that could not be read at the start."})
	m.registry.MustRegister(m.unreadable)
	m.commits = family{
		m.counter("store_commits_total", "Commits to each store.", "store", "outcome"),
		m.histogram("store_commit_duration_seconds", "How long a commit took to be durable.", []float64{.001, .005, .025, .1, .25, 1, 2.5, 10}, "store"),
		[]string{outcomeOK, outcomeFailed},
	}
}

// Store counts the commits to the file at path, whose name is the label. It is called at start.
func (m *Metrics) Store(path string, inner store.Backend) store.Backend {
	name := strings.TrimSuffix(filepath.Base(path), ".db")
	size := prometheus.GaugeOpts{Name: prefix + "store_size_bytes", Help: "The size of each store's file.", ConstLabels: prometheus.Labels{"store": name}}
	// It fails only for a path that it has already.
	_ = m.registry.Register(prometheus.NewGaugeFunc(size, func() float64 {
		if file, err := os.Stat(path); err == nil {
			return float64(file.Size())
		}
		return 0
	}))
	return countedStore{inner, m.commits.member(name)}
}

// StoreUnreadable counts a store that the daemon runs without.
func (m *Metrics) StoreUnreadable() { m.unreadable.Inc() }

type countedStore struct {
	store.Backend
	commits operation
}

func (s countedStore) Commit(base uint64, changes []store.Change) error {
	started := time.Now()
	err := s.Backend.Commit(base, changes)
	s.commits.ended(okUnless(err != nil), time.Since(started).Seconds())
	return err
}
