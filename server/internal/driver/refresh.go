package driver

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/bmc"
	"github.com/firesteel/firesteel/server/internal/lifecycle"
)

const (
	maxPollers       = 8
	pollEvery        = time.Minute
	pollAfterFailure = 15 * time.Minute
	pollTime         = 20 * time.Second // so that dead BMCs do not hold the pollers for long
	wantedFor        = 15 * time.Second // after the last RefreshPower
)

// refresh is the latest request for readings. Reads take turns between two places in it. One starts at the front
// again with each request; the other goes round, so that the end of a long list is reached too.
type refresh struct {
	machines  []*api.Machine
	asked     time.Time
	front     int
	round     int
	roundLeft int // of this request's one lap
	roundNext bool
	pollers   int
}

// RefreshPower has those of machines whose reading is old read in the background, the first first. It does not block,
// and takes the place of any earlier request. The reads stop soon after the last call.
func (d *Driver) RefreshPower(machines []*api.Machine) {
	machines = slices.Clone(machines)
	d.readings.mu.Lock()
	r := &d.readings.refresh
	r.machines, r.asked, r.front, r.roundLeft = machines, time.Now(), 0, len(machines)
	d.readings.mu.Unlock()

	d.mu.Lock()
	defer d.mu.Unlock()
	for ctx := d.ctx; ctx != nil && d.readings.addPoller(); {
		d.running.Go(func() {
			for d.poll(ctx) {
			}
		})
	}
}

func (r *readings) addPoller() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.refresh.pollers == maxPollers {
		return false
	}
	r.refresh.pollers++
	return true
}

// next is nil at the end of the request.
func (r *refresh) next() *api.Machine {
	switch {
	case time.Since(r.asked) > wantedFor:
	case r.roundLeft > 0 && (r.roundNext || r.front == len(r.machines)):
		r.round, r.roundLeft = r.round+1, r.roundLeft-1
		return r.machines[(r.round-1)%len(r.machines)]
	case r.front < len(r.machines):
		r.front++
		return r.machines[r.front-1]
	}
	return nil
}

// poll looks at the next machine of the request, and reads it if that is due. It is false if there is none.
func (d *Driver) poll(ctx context.Context) bool {
	r := &d.readings
	r.mu.Lock()
	defer r.mu.Unlock()
	wanted := r.refresh.next()
	if wanted == nil || ctx.Err() != nil {
		r.refresh.pollers--
		return false
	}
	machine := d.due(wanted)
	if machine == nil {
		return true
	}
	controller := controllerOf(machine)
	if r.working[controller] > 0 || r.polling[controller] != nil {
		return true
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	r.polling[controller], r.refresh.roundNext = stop, !r.refresh.roundNext
	r.mu.Unlock()
	state, err := ask(d, machine, func(t bmc.Target) (api.PowerState, error) {
		ctx, cancel := context.WithTimeout(ctx, pollTime)
		defer cancel()
		return d.BMCs.Power(ctx, t)
	})
	d.note(ctx, machine, state, err)
	r.mu.Lock()
	delete(r.polling, controller)
	return true
}

// due returns the machine as it is stored now, if it is time to read it. The caller holds the lock.
func (d *Driver) due(wanted *api.Machine) *api.Machine {
	last := d.readings.last[strings.ToLower(wanted.Name)]
	if wanted.BMC == nil || (last != nil && last.refused == nil && time.Since(last.Time) < last.lifetime()) {
		return nil
	}
	view := d.Inventory.View()
	machine := view.FindMachine(wanted.Name)
	if machine == nil || !lifecycle.ControlsOf(machine.BMC).Off {
		return nil
	}
	if last != nil && last.refused != nil {
		// A password may also be mended in its Secret, which is no edit of the machine.
		if login, err := view.Login(machine); err != nil || login == *last.refused {
			return nil
		}
		delete(d.readings.last, strings.ToLower(wanted.Name))
	}
	return machine
}

func (r *reading) lifetime() time.Duration {
	if r.State == api.PowerOn || r.State == api.PowerOff {
		return pollEvery
	}
	return pollAfterFailure
}
