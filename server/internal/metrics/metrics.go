// Package metrics counts what the daemon does, for Prometheus. Anyone who reaches the API may read the result, and the
// boot network causes much of it, so each label's values are listed here, and each series exists from the start.
package metrics

import (
	"net/http"
	"runtime"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/version"
	"github.com/firesteel/firesteel/server/internal/timeline"
)

const (
	prefix     = "firesteel_"
	maxScrapes = 4 // at once

	outcomeOK     = "ok"
	outcomeFailed = "failed"
)

// Metrics is safe for concurrent use.
type Metrics struct {
	// CertificateExpires tells of the API's certificate, if it has one. It is set before the first scrape.
	CertificateExpires func() time.Time

	registry           *prometheus.Registry
	steps              map[api.Step]operation
	attempts           map[api.Purpose]attempts
	calls              map[callKey]operation
	commits            family
	backup, unreadable prometheus.Gauge
}

// New returns metrics at zero.
func New() *Metrics {
	m := &Metrics{registry: prometheus.NewRegistry(), CertificateExpires: func() time.Time { return time.Unix(0, 0) }}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m.gauge("build_info", "Always 1, with the version of this program.", prometheus.Labels{"version": version.String(), "goversion": runtime.Version()}).Set(1)
	m.backup = m.gauge("last_backup_timestamp_seconds", "When the API last served a backup, or 0 if it has not since the daemon started.", nil)
	expiry := prometheus.GaugeOpts{Name: prefix + "api_certificate_expiry_timestamp_seconds", Help: "When the API's certificate expires, or 0 without TLS."}
	promauto.With(m.registry).NewGaugeFunc(expiry, func() float64 { return float64(m.CertificateExpires().Unix()) })
	m.addSteps()
	m.addAttempts()
	m.addCalls()
	m.addStores()
	return m
}

// Handler serves the metrics.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes})
}

// BackedUp notes that a backup was served.
func (m *Metrics) BackedUp() { m.backup.SetToCurrentTime() }

func (m *Metrics) gauge(name, help string, labels prometheus.Labels) prometheus.Gauge {
	return promauto.With(m.registry).NewGauge(prometheus.GaugeOpts{Name: prefix + name, Help: help, ConstLabels: labels})
}

func (m *Metrics) counter(name, help string, labels ...string) *prometheus.CounterVec {
	return promauto.With(m.registry).NewCounterVec(prometheus.CounterOpts{Name: prefix + name, Help: help}, labels)
}

func (m *Metrics) histogram(name, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
	return promauto.With(m.registry).NewHistogramVec(prometheus.HistogramOpts{Name: prefix + name, Help: help, Buckets: buckets}, labels)
}

// family is a counter and a histogram of one kind of operation. The counter has one more label, the outcome.
type family struct {
	total    *prometheus.CounterVec
	seconds  *prometheus.HistogramVec
	outcomes []string
}

// operation is the series of one member of a family. To count through it takes no lock, and can make no new series.
type operation struct {
	total   map[string]prometheus.Counter
	seconds prometheus.Observer
}

func (f family) member(labels ...string) operation {
	o := operation{total: map[string]prometheus.Counter{}, seconds: f.seconds.WithLabelValues(labels...)}
	for _, outcome := range f.outcomes {
		o.total[outcome] = f.total.WithLabelValues(slices.Concat(labels, []string{outcome})...)
	}
	return o
}

func (o operation) ended(outcome string, seconds float64) {
	o.total[outcome].Inc()
	o.seconds.Observe(seconds)
}

func okUnless(failed bool) string {
	if failed {
		return outcomeFailed
	}
	return outcomeOK
}

var bootSteps = []api.Step{
	api.StepIgnored, api.StepOffer, api.StepLease, api.StepLoader, api.StepRouter, api.StepScript,
	api.StepKernel, api.StepInitrd, api.StepFile, api.StepConfig, api.StepProgress, api.StepReport,
}

func (m *Metrics) addSteps() {
	steps := family{
		m.counter("boot_steps_total", "Steps of network boots, as on the machines' timelines.", "step", "outcome"),
		m.histogram("boot_step_duration_seconds", "From a step's request to the end of its reply.", []float64{.001, .005, .025, .1, .5, 2, 10, 30, 120, 600}, "step"),
		[]string{outcomeOK, outcomeFailed},
	}
	m.steps = map[api.Step]operation{}
	for _, step := range bootSteps {
		m.steps[step] = steps.member(string(step))
	}
}

// Recorded counts an event, if it is part of a boot.
func (m *Metrics) Recorded(event *timeline.Event) {
	if step, ok := m.steps[event.Step]; ok {
		step.ended(okUnless(event.Failed), event.DurationMS/1000)
	}
}
