package driver

import (
	"context"
	"errors"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/wait"
	"github.com/firesteel/firesteel/server/internal/lifecycle"
	"github.com/firesteel/firesteel/server/internal/synced"
)

const (
	// An installer that finished while the daemon was down needs a moment to say so.
	graceAfterStart = 30 * time.Second
	storeRetryAfter = 5 * time.Second
)

// worker drives one machine, and ends when that has no more work.
type worker struct {
	*Driver
	name     string
	wake     chan struct{}
	requests requests // under Driver.mu
}

// requests is when the boot path last heard the machine, if that has not been stored yet.
type requests struct{ asked, scripted time.Time }

// task is a step, with all that would make it a different one.
type task struct {
	step   lifecycle.Step
	ticket string
	bmc    api.BMC
}

func taskOf(machine *api.Machine, state lifecycle.State) task {
	t := task{step: state.NextStep()}
	if t.step == lifecycle.NoStep {
		return t
	}
	if state.Work != nil && t.step != lifecycle.StepPointAtDisk {
		t.ticket = state.Work.Ticket
	}
	if machine != nil && machine.BMC != nil {
		t.bmc = *machine.BMC
	}
	return t
}

func (w *worker) run(ctx context.Context) {
	var current task
	var finished chan struct{}
	stop := func() {}
	defer func() { stop() }()
	for ctx.Err() == nil {
		w.storeRequests(ctx)
		term, since := w.leading()
		if term == nil {
			stop()
			if current, finished, stop = (task{}), nil, func() {}; w.retire() {
				return
			}
			<-w.wake
			continue
		}
		view := w.Inventory.View()
		machine, state := view.FindMachine(w.name), view.State(w.name)
		if next := taskOf(machine, state); next != current {
			stop()
			current, finished, stop = next, nil, func() {}
			if next.step != lifecycle.NoStep {
				finished, stop = inBackground(term, func(ctx context.Context) { w.perform(ctx, next, machine, state) })
			}
		}
		if !state.Busy() && w.retire() {
			return
		}
		select {
		case <-w.wake:
		case <-finished:
			stop()
			current, finished = task{}, nil
		case <-alarm(state.Work, since):
			lastBoot := w.LastBoot(machine, state.Work.Opened)
			w.store(term, func(s lifecycle.State) lifecycle.Change { return s.Tick(machine.BMC, lastBoot, time.Now()) })
		case <-term.Done():
		}
	}
}

// inBackground starts work. stop cancels it, and waits for its end.
func inBackground(ctx context.Context, work func(context.Context)) (finished chan struct{}, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	finished = make(chan struct{})
	go func() {
		defer close(finished)
		work(ctx)
	}()
	return finished, func() {
		cancel()
		<-finished
	}
}

// retire ends the worker, unless it was woken meanwhile.
func (w *worker) retire() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.wake) > 0 {
		return false
	}
	delete(w.workers, w.name)
	return true
}

func (w *worker) storeRequests(ctx context.Context) {
	w.mu.Lock()
	r := w.requests
	w.requests = requests{}
	w.mu.Unlock()
	if !r.asked.IsZero() {
		w.store(ctx, func(s lifecycle.State) lifecycle.Change { return s.Asked(r.asked) })
	}
	if !r.scripted.IsZero() {
		w.store(ctx, func(s lifecycle.State) lifecycle.Change { return s.Scripted(r.scripted) })
	}
}

// alarm is nil for work that does not wait for a time.
func alarm(work *lifecycle.Work, started time.Time) <-chan time.Time {
	if work.Due().IsZero() {
		return nil
	}
	wait := time.Until(work.Due())
	if work.Opened.Before(started.Truncate(time.Millisecond)) {
		wait = max(wait, time.Until(started.Add(graceAfterStart)))
	}
	return time.After(wait)
}

// store tries until the change is durable: the next step must not be taken before.
func (w *worker) store(ctx context.Context, change func(lifecycle.State) lifecycle.Change) {
	for logged := false; ; logged = true {
		err := w.Inventory.Move(ctx, w.name, func(s lifecycle.State) (lifecycle.Change, error) { return change(s), nil })
		if err == nil || errors.Is(err, lifecycle.ErrOver) || ctx.Err() != nil {
			return
		}
		if !logged && !synced.IsOutage(err) {
			w.Log.Error("cannot store a machine's state; it is tried again", "machine", w.name, "error", err)
		}
		if !wait.For(ctx, storeRetryAfter) {
			return
		}
	}
}
