package driver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/bmc"
	"github.com/firesteel/firesteel/server/internal/lifecycle"
	"github.com/firesteel/firesteel/server/internal/timeline"
)

// ErrNoBMC is the error for a machine that has none.
var ErrNoBMC = errors.New("it has no bmc")

func withTarget[T any](d *Driver, machine *api.Machine, call func(bmc.Target) (T, error)) (none T, err error) {
	if machine.BMC == nil {
		return none, ErrNoBMC
	}
	view := d.Inventory.View()
	target := bmc.Target{Machine: machine.Name, MACs: machine.MACs, Firmware: machine.Firmware}
	if hardware := view.State(machine.Name).Hardware; hardware != nil && target.Firmware == "" {
		target.Firmware = hardware.Firmware
	}
	if target.BMC, err = view.Login(machine); err != nil {
		return none, fmt.Errorf("bmc.passwordFrom: %w", err)
	}
	return call(target)
}

// change makes a change through the BMC, and puts it on the timeline. Every change passes here.
func (d *Driver) change(ctx context.Context, machine *api.Machine, what string, call func(bmc.Target) (api.PowerState, error)) (api.PowerState, error) {
	if latest := d.Inventory.View().FindMachine(machine.Name); latest != nil && latest.Protected {
		return "", lifecycle.ErrProtected
	}
	started := time.Now()
	state, err := withTarget(d, machine, call)
	if errors.Is(err, ErrNoBMC) || errors.Is(err, bmc.ErrUnsupported) {
		return state, err
	}
	event := timeline.NewEvent(api.StepPower, machine, machine.MACs[0], netip.Addr{}, started)
	switch event.Message = what; {
	case err != nil && ctx.Err() != nil:
		event.Message += ": interrupted"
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
	return d.change(ctx, machine, changeNames[change], func(t bmc.Target) (api.PowerState, error) { return d.BMCs.SetPower(ctx, t, change) })
}

func (d *Driver) setNextBoot(ctx context.Context, machine *api.Machine, device bmc.Device) error {
	what := map[bmc.Device]string{bmc.Network: "next boot from the network", bmc.Disk: "next boot from the disk"}[device]
	_, err := d.change(ctx, machine, what, func(t bmc.Target) (api.PowerState, error) { return "", d.BMCs.SetNextBoot(ctx, t, device) })
	return err
}

// Power asks whether a machine is on.
func (d *Driver) Power(ctx context.Context, machine *api.Machine) (api.PowerState, error) {
	return withTarget(d, machine, func(t bmc.Target) (api.PowerState, error) { return d.BMCs.Power(ctx, t) })
}

// Fingerprint returns that of the certificate which a machine's BMC shows.
func (d *Driver) Fingerprint(ctx context.Context, machine *api.Machine) (api.Fingerprint, error) {
	return withTarget(d, machine, func(t bmc.Target) (api.Fingerprint, error) { return d.BMCs.Fingerprint(ctx, t) })
}

// Console connects to a machine's serial port.
func (d *Driver) Console(ctx context.Context, machine *api.Machine) (io.ReadWriteCloser, error) {
	return withTarget(d, machine, func(t bmc.Target) (io.ReadWriteCloser, error) { return d.BMCs.Console(ctx, t) })
}
