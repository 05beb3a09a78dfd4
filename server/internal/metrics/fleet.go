package metrics

import (
	"cmp"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/server/internal/discovery"
	"github.com/firesteel/firesteel/server/internal/explain"
	"github.com/firesteel/firesteel/server/internal/inventory"
	"github.com/firesteel/firesteel/server/internal/leases"
	"github.com/firesteel/firesteel/server/internal/webhook"
)

// Fleet is what a scrape reads.
type Fleet struct {
	Inventory  *inventory.Inventory
	Discovered *discovery.List
	Explainer  *explain.Explainer
	Leases     *leases.File    // may be nil
	Webhook    *webhook.Sender // may be nil
}

// Watch adds the metrics that are read at each scrape. It is called once.
func (m *Metrics) Watch(fleet Fleet) {
	m.registry.MustRegister(&collector{fleet})
}

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(prefix+name, help, labels, nil)
}

var (
	machinesDesc = describe("machines", "Machines in each phase.", "phase")
	openDesc     = describe("attempts_open", "Attempts that are open now.", "purpose")
	oldestDesc   = describe("oldest_attempt_age_seconds", "How long the oldest open attempt has been open, or 0 without one.")
	stoppedDesc  = describe("boots_stopped", "Machines whose last boot has stopped, by its last step.", "step")
	rolloutsDesc = describe("rollouts", "Pools, by the state of their last rollout.", "state")
	pausedDesc   = describe("claims_paused", "1 from a restore until claims are resumed.")
	leasesDesc   = describe("leases", "Addresses that DHCP holds.", "state")
	messagesDesc = describe("webhook_messages_total", "Messages for the webhook, by what became of them.", "outcome")
	retriesDesc  = describe("webhook_retries_total", "Requests to the webhook that failed, and were to be made again.")
	waitingDesc  = describe("webhook_messages_waiting", "Messages that the webhook's receiver has yet to take.")

	phases        = []api.Phase{api.PhaseDiscovered, api.PhaseAvailable, api.PhaseProvisioning, api.PhaseProvisioned, api.PhaseReleasing, api.PhaseFailed}
	rolloutStates = []api.RolloutState{api.RolloutNone, api.RolloutRunning, api.RolloutPaused, api.RolloutHalted, api.RolloutComplete}
	leaseStates   = []api.LeaseState{api.LeaseActive, api.LeaseDeclined}
)

type collector struct {
	Fleet
}

func (c *collector) Describe(out chan<- *prometheus.Desc) { prometheus.DescribeByCollect(c, out) }

func (c *collector) Collect(out chan<- prometheus.Metric) {
	view := c.Inventory.View()
	c.collectMachines(out, view)
	stopped := map[api.Step]int{}
	for _, step := range c.Explainer.Stopped(view) {
		stopped[step]++
	}
	send(out, stoppedDesc, prometheus.GaugeValue, bootSteps, stopped)

	rollouts := map[api.RolloutState]int{}
	for pool := range view.Pools() {
		rollouts[cmp.Or(view.PoolState(pool.Name).Rollout.State, api.RolloutNone)]++
	}
	send(out, rolloutsDesc, prometheus.GaugeValue, rolloutStates, rollouts)
	paused := 0.0
	if view.ClaimsPaused() {
		paused = 1
	}
	out <- prometheus.MustNewConstMetric(pausedDesc, prometheus.GaugeValue, paused)
	send(out, leasesDesc, prometheus.GaugeValue, leaseStates, c.Leases.Count())

	stats := c.Webhook.Stats()
	send(out, messagesDesc, prometheus.CounterValue, webhook.Outcomes(), stats.Messages)
	out <- prometheus.MustNewConstMetric(retriesDesc, prometheus.CounterValue, float64(stats.Retries))
	out <- prometheus.MustNewConstMetric(waitingDesc, prometheus.GaugeValue, float64(stats.Waiting))
}

func (c *collector) collectMachines(out chan<- prometheus.Metric, view *inventory.View) {
	machines := map[api.Phase]int{api.PhaseDiscovered: c.Discovered.Len(), api.PhaseAvailable: view.Count(api.KindMachine)}
	open, now, oldest, moved := map[api.Purpose]int{}, time.Now(), time.Duration(0), 0
	for state := range view.States() {
		machines[state.Phase]++
		if moved++; state.Work.IsAttempt() {
			open[state.Work.Purpose]++
			oldest = max(oldest, now.Sub(state.Work.Opened))
		}
	}
	machines[api.PhaseAvailable] -= moved
	send(out, machinesDesc, prometheus.GaugeValue, phases, machines)
	send(out, openDesc, prometheus.GaugeValue, purposes, open)
	out <- prometheus.MustNewConstMetric(oldestDesc, prometheus.GaugeValue, oldest.Seconds())
}

// send gives one series for each of labels, and none for any other key of values.
func send[L ~string, V int | uint64](out chan<- prometheus.Metric, desc *prometheus.Desc, kind prometheus.ValueType, labels []L, values map[L]V) {
	for _, label := range labels {
		out <- prometheus.MustNewConstMetric(desc, kind, float64(values[label]), string(label))
	}
}
