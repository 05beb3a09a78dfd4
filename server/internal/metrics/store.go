package metrics

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/firesteel/firesteel/server/internal/synced"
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

// Store counts the commits to the store that is, or on its own would be, the file at path. It is called at start.
func (m *Metrics) Store(path string, inner store.Backend) store.Backend {
	name := strings.TrimSuffix(filepath.Base(path), ".db")
	counted := countedStore{inner, m.commits.member(name)}
	if shared, ok := inner.(synced.Shared); ok {
		return countedShared{shared, counted}
	}
	size := prometheus.GaugeOpts{Name: prefix + "store_size_bytes", Help: "The size of each store's file.", ConstLabels: prometheus.Labels{"store": name}}
	// It fails only for a path that it has already.
	_ = m.registry.Register(prometheus.NewGaugeFunc(size, func() float64 {
		if file, err := os.Stat(path); err == nil {
			return float64(file.Size())
		}
		return 0
	}))
	return counted
}

// StoreUnreadable counts a store that the daemon runs without.
func (m *Metrics) StoreUnreadable() { m.unreadable.Inc() }

type countedStore struct {
	store.Backend
	commits operation
}

func (s countedStore) Commit(ctx context.Context, base uint64, changes []store.Change) error {
	started := time.Now()
	err := s.Backend.Commit(ctx, base, changes)
	// Neither is a fault of the store: one is made again, and the other is the caller's to split.
	if !errors.Is(err, store.ErrConflict) && !errors.Is(err, synced.ErrTooLarge) {
		s.commits.ended(okUnless(err != nil), time.Since(started).Seconds())
	}
	return err
}

// Version counts a failure, since it is the first step of a commit to a file.
func (s countedStore) Version(ctx context.Context) (uint64, error) {
	started := time.Now()
	version, err := s.Backend.Version(ctx)
	if err != nil {
		s.commits.ended(outcomeFailed, time.Since(started).Seconds())
	}
	return version, err
}

type countedShared struct {
	synced.Shared
	counted countedStore
}

func (s countedShared) Commit(ctx context.Context, base uint64, changes []store.Change) error {
	return s.counted.Commit(ctx, base, changes)
}

// Standing adds how the daemon stands among several. It is called once.
func (m *Metrics) Standing(leads, reachesStore func() bool, daemons func() int) {
	gauge := func(name, help string, value func() float64) {
		promauto.With(m.registry).NewGaugeFunc(prometheus.GaugeOpts{Name: prefix + name, Help: help}, value)
	}
	oneIf := func(holds func() bool) func() float64 {
		return func() float64 { return map[bool]float64{true: 1}[holds()] }
	}
	gauge("leader", "1 while this daemon drives BMCs, attempts, rollouts and leases.", oneIf(leads))
	gauge("store_reachable", "0 while this daemon cannot read etcd, or that takes no write.", oneIf(reachesStore))
	gauge("daemons", "The daemons that share the store, as this one last saw them.", func() float64 { return float64(daemons()) })
}
