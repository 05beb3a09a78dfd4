package driver

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/bmc"
	"github.com/firesteel/firesteel/internal/bmcurl"
)

// readings is what each BMC showed last, and who is talking to it.
type readings struct {
	mu      sync.RWMutex
	last    map[string]*reading           // by the machine's name in lower case
	working map[string]int                // the calls that someone waits for, by controller
	polling map[string]context.CancelFunc // the reads in the background, by controller
	refresh refresh
}

// reading never changes once it is made.
type reading struct {
	api.PowerReading
	of      api.BMC  // as the machine has it
	refused *api.BMC // the login, with its password, if the BMC refused that
}

// LastPower is what a machine's BMC showed last, or nil if it has not been asked. It does not block.
func (d *Driver) LastPower(name string) *api.PowerReading {
	d.readings.mu.RLock()
	defer d.readings.mu.RUnlock()
	if last := d.readings.last[strings.ToLower(name)]; last != nil {
		return new(last.PowerReading)
	}
	return nil
}

// controllerOf names what takes one call at a time. The machines of one chassis share it.
func controllerOf(machine *api.Machine) string {
	address, _ := bmcurl.Parse(machine.BMC.URL) // it was checked when it was applied
	return cmp.Or(address.Controller(), "machine "+machine.Name)
}

// makeWay ends any read in the background at the machine's BMC, and keeps others away until done is called.
func (r *readings) makeWay(machine *api.Machine) (done func()) {
	controller := controllerOf(machine)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.working[controller]++
	if stop := r.polling[controller]; stop != nil {
		stop()
	}
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.working[controller]--; r.working[controller] == 0 {
			delete(r.working, controller)
		}
	}
}

// note keeps the result of a call that reads or changes the power, unless the caller cut that short.
func (d *Driver) note(ctx context.Context, machine *api.Machine, state api.PowerState, err error) {
	if machine.BMC == nil || errors.Is(err, bmc.ErrUnsupported) || isOurOwn(err) {
		return
	}
	noted := &reading{PowerReading: api.PowerReading{State: state, Time: time.Now().UTC().Truncate(time.Millisecond)}, of: *machine.BMC}
	if err != nil {
		noted.State, noted.Error = "", err.Error()
	}
	if refusal, ok := errors.AsType[*refusedLogin](err); ok {
		noted.refused = &refusal.login
	} else if err != nil && ctx.Err() != nil {
		return
	}
	d.readings.mu.Lock()
	defer d.readings.mu.Unlock()
	// An edit shows in the view before it is told to forget, so the view is read under the lock.
	if hasBMC(d.Inventory.View().FindMachine(machine.Name), noted.of) {
		key := strings.ToLower(machine.Name)
		// Only a login that works lifts a refusal; silence says nothing of the password.
		if before := d.readings.last[key]; before != nil && err != nil && noted.refused == nil {
			noted.refused = before.refused
		}
		d.readings.last[key] = noted
	}
}

// Saw keeps what the leader found when it changed a machine's power for this daemon.
func (d *Driver) Saw(machine *api.Machine, state api.PowerState) {
	d.note(context.Background(), machine, state, nil)
}

// refusedLogin is an error, with the login that the BMC refused.
type refusedLogin struct {
	error
	login api.BMC
}

func (r *refusedLogin) Unwrap() error { return r.error }

func hasBMC(machine *api.Machine, b api.BMC) bool {
	return machine != nil && machine.BMC != nil && *machine.BMC == b
}

// edited forgets a reading that is not of the machine's BMC as it is now. machine is nil if it was deleted.
func (r *readings) edited(name string, machine *api.Machine) {
	name = strings.ToLower(name)
	r.mu.Lock()
	defer r.mu.Unlock()
	if last := r.last[name]; last != nil && !hasBMC(machine, last.of) {
		delete(r.last, name)
	}
}
