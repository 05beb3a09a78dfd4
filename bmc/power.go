package bmc

import (
	"context"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/bmc/internal/fault"
	"github.com/firesteel/firesteel/bmc/internal/provider"
)

const (
	settleTime = time.Minute
	// A BMC may lose an "on" that comes soon after an "off". One that has not shown by now is sent once more.
	repeatOnAfter = 15 * time.Second
	// How long a cycle leaves the power off where that cannot be seen.
	blindPause = 2 * time.Second

	firstPoll   = 100 * time.Millisecond
	slowestPoll = 2 * time.Second
)

// A cycle is two steps, never the BMC's own command: that fails on a machine that is off, and cannot be read back.
var powerSteps = map[api.PowerChange][]string{
	api.SwitchOn:  {provider.On},
	api.SwitchOff: {provider.Off},
	api.SoftOff:   {provider.Soft},
	api.Cycle:     {provider.Off, provider.On},
}

func powerState(state string) api.PowerState {
	switch state {
	case provider.On, provider.Starting, provider.Stopping:
		return api.PowerOn
	case provider.Off:
		return api.PowerOff
	}
	return api.PowerUnknown
}

// powerSwitch changes a machine's power and watches the result.
type powerSwitch struct {
	*session
	state string // as last read
}

func (p *powerSwitch) run(ctx context.Context, steps []string) error {
	if err := p.read(ctx); err != nil {
		return err
	}
	for i, step := range steps {
		if i > 0 && p.state == provider.Unknown && !provider.Pause(ctx, blindPause) {
			return ctx.Err()
		}
		if err := p.take(ctx, step); err != nil {
			return err
		}
	}
	return nil
}

func (p *powerSwitch) read(ctx context.Context) error {
	state, err := p.client.GetPowerState(ctx)
	if err == nil {
		p.state = state
	}
	return err
}

func (p *powerSwitch) send(ctx context.Context, step string) error {
	err := p.askLeave(ctx)
	if err == nil {
		_, err = p.client.SetPowerState(ctx, step)
	}
	return err
}

func (p *powerSwitch) take(ctx context.Context, step string) error {
	goal := provider.Off
	if step == provider.On {
		goal = provider.On
	}
	switch {
	case p.state == goal:
		return nil
	case p.state == provider.Unknown:
		return p.send(ctx, step)
	case p.state == provider.Starting && step == provider.On, p.state == provider.Stopping && step == provider.Soft:
		return p.await(ctx, step, goal)
	case p.state == provider.Stopping && step == provider.On:
		if err := p.await(ctx, provider.Off, provider.Off); err != nil {
			return err
		}
	}
	if err := p.send(ctx, step); err != nil {
		// The machine may have got there by itself since we looked, and then some BMCs refuse.
		if fault.Silent.Has(err) || fault.BadLogin.Has(err) || p.read(ctx) != nil || p.state != goal {
			return err
		}
		return nil
	}
	return p.await(ctx, step, goal)
}

// await polls until the state is goal. A BMC that shares its port may lose the link for a while when the power changes.
func (p *powerSwitch) await(ctx context.Context, step, goal string) error {
	start, mayRepeat := time.Now(), step == provider.On
	for pause := firstPoll; ; pause = min(2*pause, slowestPoll) {
		err := p.read(ctx)
		switch {
		case err == nil && p.state == goal:
			return nil
		case err != nil && ctx.Err() == nil && ((!fault.Temporary.Has(err) && !fault.Silent.Has(err)) || time.Since(start) >= settleTime):
			return err
		case time.Since(start) >= settleTime:
			return notReached(step, time.Since(start))
		case err == nil && mayRepeat && p.state == provider.Off && time.Since(start) >= repeatOnAfter:
			mayRepeat = false
			_ = p.send(ctx, step) // refused if the first is only slow; the next reads will tell
		}
		if !provider.Pause(ctx, pause) {
			return notReached(step, time.Since(start))
		}
	}
}

func notReached(step string, waited time.Duration) error {
	waited = waited.Round(time.Second)
	switch step {
	case provider.Soft:
		return fault.Temporary.Errorf("asked the machine to shut down, but it is still on after %s; wait, or cut the power with off", waited)
	case provider.Off:
		return fault.Temporary.Errorf("took the command to switch off, but the machine is still on after %s; try again, and restart the BMC if this lasts", waited)
	}
	return fault.Temporary.Errorf("took the command to switch on, but the machine is not on after %s; try again, and check its power supply if this lasts", waited)
}
