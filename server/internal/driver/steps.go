package driver

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/bmc"
	"github.com/firesteel/firesteel/internal/wait"
	"github.com/firesteel/firesteel/server/internal/inventory"
	"github.com/firesteel/firesteel/server/internal/lifecycle"
)

const (
	triesPerStep = 3
	retryAfter   = 3 * time.Second
)

// perform takes a step, and stores how it went, unless the state has moved on meanwhile.
func (w *worker) perform(ctx context.Context, t task, machine *api.Machine, state lifecycle.State) {
	// Machines are also switched off in turn, so that a cancel spares those whose turn has not come.
	if (t.step == lifecycle.StepStop || t.step == lifecycle.StepStart) && !w.gates.pass(ctx, gateKey{state.Work.Opened, t.step}, time.Duration(state.Work.Stagger)) {
		return
	}
	ctx = context.WithValue(ctx, reasonKey{}, func() bool { return w.stillCallsFor(t, w.Inventory.View().State(w.name)) })
	if err := w.stillHasReason(ctx); err != nil {
		w.outwait(ctx, err)
		return
	}
	if t.step == lifecycle.StepStop && lifecycle.ControlsOf(machine.BMC).Off &&
		(state.Work.Before.InService || state.Work.Purpose == api.PurposeShutdown) {
		// Its other disks hold data. If it does not shut down, the step goes on to cut the power.
		if _, err := w.SetPower(ctx, machine, api.SoftOff); w.outwait(ctx, err) {
			return
		}
	}
	err := w.step(ctx, t.step, machine)
	for try := 1; errors.Is(err, bmc.ErrTemporary) && try < triesPerStep && wait.For(ctx, retryAfter); try++ {
		err = w.step(ctx, t.step, machine)
	}
	if ctx.Err() != nil || w.outwait(ctx, err) {
		return
	}
	w.store(ctx, func(s lifecycle.State) lifecycle.Change {
		switch {
		case !w.stillCallsFor(t, s), errors.Is(err, errEdited):
			return lifecycle.Change{State: s}
		case err != nil:
			return s.StepFailed(err, time.Now())
		}
		return s.StepDone(machine.BMC, time.Now())
	})
}

// outwait reports whether err says nothing of the machine, so that the step is to be taken afresh.
func (w *worker) outwait(ctx context.Context, err error) bool {
	if !isOurOwn(err) && !errors.Is(err, inventory.ErrUnstored) {
		return false
	}
	wait.For(ctx, time.Second)
	return true
}

func (w *worker) stillCallsFor(t task, state lifecycle.State) bool {
	return taskOf(w.Inventory.View().FindMachine(w.name), state) == t
}

// step leaves out what the machine's controls cannot do.
func (w *worker) step(ctx context.Context, step lifecycle.Step, machine *api.Machine) (err error) {
	switch can := lifecycle.ControlsOf(machine.BMC); {
	case step == lifecycle.StepFetch:
		err = w.Fetch(ctx, machine)
	case step == lifecycle.StepDrain:
		err = w.drain(ctx, machine)
	case step == lifecycle.StepStop && can.Off:
		_, err = w.SetPower(ctx, machine, api.SwitchOff)
	case step == lifecycle.StepPointAtDisk && can.Boot:
		err = w.setNextBoot(ctx, machine, bmc.Disk)
	case step == lifecycle.StepStart && can.On:
		if can.Boot {
			err = w.setNextBoot(ctx, machine, bmc.Network)
		}
		if err == nil {
			_, err = w.SetPower(ctx, machine, api.SwitchOn)
		}
	}
	return err
}

// drain first makes sure of the BMC, since a node that has left its cluster comes back only by an install.
func (w *worker) drain(ctx context.Context, machine *api.Machine) error {
	if work := w.Inventory.View().State(w.name).Work; work.IsAttempt() && lifecycle.ControlsOf(machine.BMC).Off {
		if _, err := w.Power(ctx, machine); err != nil && !errors.Is(err, bmc.ErrUnsupported) {
			return fmt.Errorf("it was not drained, since its BMC fails: %w", err)
		}
	}
	return w.Drain(ctx, machine)
}
