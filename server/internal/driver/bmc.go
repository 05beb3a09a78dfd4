package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/bmc"
	"github.com/firesteel/firesteel/server/internal/lifecycle"
	"github.com/firesteel/firesteel/server/internal/timeline"
)

// ErrNoBMC is the error for a machine that has none.
var ErrNoBMC = errors.New("it has no bmc")

// withTarget makes a call that someone waits for.
func withTarget[T any](d *Driver, machine *api.Machine, call func(bmc.Target) (T, error)) (none T, err error) {
	if machine.BMC == nil {
		return none, ErrNoBMC
	}
	defer d.readings.makeWay(machine)()
	result, err := ask(d, machine, call)
	if errors.Is(err, bmc.ErrLogin) { // of whatever call, so that no read in the background adds to it
		d.note(context.Background(), machine, "", err)
	}
	return result, err
}

func ask[T any](d *Driver, machine *api.Machine, call func(bmc.Target) (T, error)) (none T, err error) {
	view := d.Inventory.View()
	target := bmc.Target{Machine: machine.Name, MACs: machine.MACs, Firmware: machine.Firmware}
	if hardware := view.State(machine.Name).Hardware; hardware != nil && target.Firmware == "" {
		target.Firmware = hardware.Firmware
	}
	if target.BMC, err = view.Login(machine); err != nil {
		return none, fmt.Errorf("bmc.passwordFrom: %w", err)
	}
	result, err := call(target)
	if err != nil && target.BMC.Username != "" && target.BMC.Password == "" {
		err = fmt.Errorf("%w (no password is stored for it)", err)
	}
	if errors.Is(err, bmc.ErrLogin) {
		err = &refusedLogin{err, target.BMC}
	}
	return result, err
}

// change is one under way. It may wait minutes for its turn at the BMC.
type change struct {
	of   *api.Machine
	stop context.CancelCauseFunc
}

var errEdited = errors.New("the machine was deleted, or its bmc changed, meanwhile")

// objection is why the change must not be made to the machine as it is now, which may be nil.
func (c *change) objection(now *api.Machine) error {
	switch {
	case now != nil && now.Protected:
		return lifecycle.ErrProtected
	case now == nil, *cmp.Or(now.BMC, &api.BMC{}) != *cmp.Or(c.of.BMC, &api.BMC{}):
		return errEdited
	}
	return nil
}

// Edited stops the changes that an edit of a machine rules out. machine is nil if it was deleted. It does not block.
func (d *Driver) Edited(name string, machine *api.Machine) {
	d.readings.edited(name, machine)
	d.mu.Lock()
	for _, c := range d.changes[name] {
		if err := c.objection(machine); err != nil {
			c.stop(err)
		}
	}
	_, busy := d.workers[name]
	d.mu.Unlock()
	if busy {
		d.Wake(name)
	}
}

// watch has Edited stop c, until done is called.
func (d *Driver) watch(c *change) (done func()) {
	name := c.of.Name
	d.mu.Lock()
	defer d.mu.Unlock()
	d.changes[name] = append(d.changes[name], c)
	return func() {
		c.stop(nil)
		d.mu.Lock()
		defer d.mu.Unlock()
		if d.changes[name] = slices.DeleteFunc(d.changes[name], func(other *change) bool { return other == c }); len(d.changes[name]) == 0 {
			delete(d.changes, name)
		}
	}
}

// change makes a change through the BMC, and puts it on the timeline. Every change passes here.
func (d *Driver) change(ctx context.Context, machine *api.Machine, what string, call func(context.Context, bmc.Target) (api.PowerState, error)) (api.PowerState, error) {
	c := &change{of: machine}
	ctx, c.stop = context.WithCancelCause(ctx)
	defer d.watch(c)()
	permit := func(context.Context) error {
		if err := d.stillHasReason(ctx); err != nil {
			return err
		}
		return c.objection(d.Inventory.View().FindMachine(machine.Name))
	}
	if err := permit(ctx); err != nil {
		return "", err
	}
	started := time.Now()
	state, err := withTarget(d, machine, func(t bmc.Target) (api.PowerState, error) {
		t.Permit = permit
		return call(ctx, t)
	})
	if errors.Is(err, ErrNoBMC) || errors.Is(err, bmc.ErrUnsupported) {
		return state, err
	}
	event := timeline.NewEvent(api.StepPower, machine, machine.MACs[0], netip.Addr{}, started)
	switch event.Message = what; {
	case err != nil && ctx.Err() != nil:
		event.Message, err = what+": interrupted", context.Cause(ctx)
	case isOurOwn(err):
		event.Message = what + ": interrupted"
	case err != nil:
		event.Message, event.Failed = what+": "+err.Error(), true
	case state == api.PowerUnknown:
		event.Message += ": sent, and there is no way to read it back"
	}
	d.Timeline.Record(event)
	return state, err
}

var changeNames = map[api.PowerChange]string{api.SwitchOn: "power on", api.SwitchOff: "power off", api.SoftOff: "shut down", api.Cycle: "power cycle"}

// SetPower changes the power of a machine that is not protected.
func (d *Driver) SetPower(ctx context.Context, machine *api.Machine, change api.PowerChange) (api.PowerState, error) {
	return d.change(ctx, machine, changeNames[change], func(ctx context.Context, t bmc.Target) (api.PowerState, error) {
		state, err := d.BMCs.SetPower(ctx, t, change)
		d.note(ctx, machine, state, err)
		return state, err
	})
}

func (d *Driver) setNextBoot(ctx context.Context, machine *api.Machine, device bmc.Device) error {
	what := map[bmc.Device]string{bmc.Network: "next boot from the network", bmc.Disk: "next boot from the disk"}[device]
	_, err := d.change(ctx, machine, what, func(ctx context.Context, t bmc.Target) (api.PowerState, error) {
		return "", d.BMCs.SetNextBoot(ctx, t, device)
	})
	return err
}

// Power asks whether a machine is on.
func (d *Driver) Power(ctx context.Context, machine *api.Machine) (api.PowerState, error) {
	state, err := withTarget(d, machine, func(t bmc.Target) (api.PowerState, error) { return d.BMCs.Power(ctx, t) })
	d.note(ctx, machine, state, err)
	return state, err
}

// Fingerprint returns that of the certificate which a machine's BMC shows.
func (d *Driver) Fingerprint(ctx context.Context, machine *api.Machine) (api.Fingerprint, error) {
	return withTarget(d, machine, func(t bmc.Target) (api.Fingerprint, error) { return d.BMCs.Fingerprint(ctx, t) })
}

// Console connects to a machine's serial port.
func (d *Driver) Console(ctx context.Context, machine *api.Machine) (io.ReadWriteCloser, error) {
	return withTarget(d, machine, func(t bmc.Target) (io.ReadWriteCloser, error) { return d.BMCs.Console(ctx, t) })
}
