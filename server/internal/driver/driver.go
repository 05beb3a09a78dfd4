// Package driver does what machines' states call for: it works their BMCs, and keeps their deadlines. Each step
// is read from the stored state and its result is stored, so a restart goes on where the last run stopped.
package driver

import (
	"context"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/bmc"
	"github.com/firesteel/firesteel/server/internal/decision"
	"github.com/firesteel/firesteel/server/internal/inventory"
	"github.com/firesteel/firesteel/server/internal/timeline"
)

// BMCs is a *bmc.Fleet.
type BMCs interface {
	Power(context.Context, bmc.Target) (api.PowerState, error)
	SetPower(context.Context, bmc.Target, api.PowerChange) (api.PowerState, error)
	SetNextBoot(context.Context, bmc.Target, bmc.Device) error
	Fingerprint(context.Context, bmc.Target) (api.Fingerprint, error)
	Console(context.Context, bmc.Target) (io.ReadWriteCloser, error)
}

// Config is what a Driver works with.
type Config struct {
	Inventory *inventory.Inventory
	Timeline  *timeline.Timeline
	BMCs      BMCs
	// LastBoot says where a machine's boot stopped, or is "" if it has not been heard since the given time.
	LastBoot func(machine *api.Machine, since time.Time) string
	// Fetch returns once the cache has the files that a machine's work boots.
	Fetch func(context.Context, *api.Machine) error
	// Drain returns once a machine has left its cluster.
	Drain func(context.Context, *api.Machine) error
	Log   *slog.Logger
}

// Driver has a goroutine for each machine with work, so that none waits for another.
type Driver struct {
	Config
	gates    gates
	readings readings

	mu      sync.Mutex
	ctx     context.Context // nil until Run
	term    context.Context // in which it leads; nil before the first
	started time.Time       // that term
	workers map[string]*worker
	changes map[string][]*change // that are under way, by machine
	running sync.WaitGroup
}

// New returns a driver that does nothing until Run, and takes no step until Lead.
func New(config Config) *Driver {
	return &Driver{
		Config: config, workers: map[string]*worker{}, changes: map[string][]*change{},
		readings: readings{last: map[string]*reading{}, working: map[string]int{}, polling: map[string]context.CancelFunc{}},
	}
}

// Run stores what the boot path hears, and reads BMCs, until ctx ends.
func (d *Driver) Run(ctx context.Context) error {
	d.mu.Lock()
	d.ctx = ctx
	for _, w := range d.workers {
		d.running.Go(func() { w.run(ctx) })
	}
	d.mu.Unlock()
	<-ctx.Done()
	d.mu.Lock() // no worker starts after this
	d.ctx = nil
	d.mu.Unlock()
	d.running.Wait()
	return nil
}

// Lead has steps taken and deadlines kept until term ends, which is with Run's context at the latest. It does not block.
func (d *Driver) Lead(term context.Context) {
	d.mu.Lock()
	d.term, d.started = term, time.Now()
	d.mu.Unlock()
	for machine := range d.Inventory.View().Busy() {
		d.Wake(machine.Name)
	}
}

// leading returns nil while that is for another daemon.
func (d *Driver) leading() (term context.Context, since time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.term == nil || d.term.Err() != nil {
		return nil, since
	}
	return d.term, d.started
}

// Wake has the machine's state looked at again. It does not block.
func (d *Driver) Wake(machine string) { d.tell(machine, func(*requests) {}) }

// Asked notes that a machine's firmware has asked to boot, and what was decided. It does not block.
func (d *Driver) Asked(decided decision.Decision) {
	if work := decided.State.Work; work != nil && work.Stage == api.StageWaiting && decided.Profile != nil {
		d.tell(decided.Machine.Name, func(r *requests) { r.asked = time.Now() })
	}
}

// Scripted notes that a machine's iPXE has fetched its script, and what was decided. It does not block.
func (d *Driver) Scripted(decided decision.Decision) {
	if decided.State.Work != nil && decided.Profile != nil && !decided.State.Unstored {
		d.tell(decided.Machine.Name, func(r *requests) { r.scripted = time.Now() })
	}
}

func (d *Driver) tell(machine string, note func(*requests)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	w := d.workers[machine]
	if w == nil {
		w = &worker{Driver: d, name: machine, wake: make(chan struct{}, 1)}
		if d.workers[machine] = w; d.ctx != nil {
			ctx := d.ctx
			d.running.Go(func() { w.run(ctx) })
		}
	}
	note(&w.requests)
	select {
	case w.wake <- struct{}{}:
	default:
	}
}
