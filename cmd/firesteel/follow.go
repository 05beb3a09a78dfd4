package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/api/client"
)

const (
	// The daemon may be restarted in the middle of an install.
	outageLimit = 5 * time.Minute
	// Events can be lost, so every machine is asked after this often.
	lookEvery = 10 * time.Second
)

// follower shows machines' events until their work has ended, and writes that end into their effects.
type follower struct {
	daemon  *client.Client
	verb    api.Verb
	out     io.Writer
	effects []api.Effect

	pending map[string]*api.Effect
	looked  time.Time
}

func (f *follower) follow(ctx context.Context, after string) error {
	f.pending = map[string]*api.Effect{}
	for i, effect := range f.effects {
		if effect.Outcome != api.Skipped {
			f.pending[effect.Machine] = &f.effects[i]
		}
	}
	for reached, lost := time.Now(), false; len(f.pending) > 0; {
		next, err := f.round(ctx, after)
		after = cmp.Or(next, after)
		_, refused := errors.AsType[*api.Problem](err)
		switch {
		case err == nil:
			reached, lost = time.Now(), false
		case ctx.Err() != nil:
			return errors.New("stopped waiting; the work goes on, unless `firesteel cancel` ends it")
		case refused || time.Since(reached) > outageLimit:
			return err
		case !lost:
			lost = true
			fmt.Fprintf(f.out, "lost the daemon, and will try for %.0f minutes; the work resumes when it is back\n", outageLimit.Minutes())
		default:
			time.Sleep(time.Second)
		}
	}
	return nil
}

// round shows the next events, and returns where they end.
func (f *follower) round(ctx context.Context, after string) (string, error) {
	events, err := f.daemon.Events(ctx, client.EventOptions{After: after, Limit: 10_000, Wait: min(2*time.Second, max(0, lookEvery-time.Since(f.looked)))})
	if err != nil {
		return "", err
	}
	moved := map[string]bool{}
	for _, event := range events.Items {
		if f.pending[event.Machine] == nil {
			continue
		}
		moved[event.Machine] = moved[event.Machine] || event.Step == api.StepPhase || event.Step == api.StepPower
		if event.Step != api.StepLookup && event.Step != api.StepReport { // a report's phase says as much
			_ = streamEvent(f.out, asTable, event) // a table cannot fail
		}
	}
	all := time.Since(f.looked) > lookEvery
	for name, effect := range f.pending {
		if all || moved[name] {
			if err := f.look(ctx, effect); err != nil {
				return events.Next, err
			}
		}
	}
	if all {
		f.looked = time.Now()
	}
	return events.Next, nil
}

func (f *follower) look(ctx context.Context, effect *api.Effect) error {
	resource, err := f.daemon.Get(ctx, api.KindMachine, effect.Machine)
	status := &api.MachineStatus{Warning: "it was deleted"}
	if problem, ok := errors.AsType[*api.Problem](err); err == nil {
		status = resource.(*api.Machine).Status
	} else if !ok || problem.Status != http.StatusNotFound {
		return err
	}
	if status.Attempt != nil || status.Pending != "" {
		return nil
	}
	delete(f.pending, effect.Machine)
	if f.verb == api.VerbInspect { // which leaves a failed machine as it was
		status.Reason = ""
	}
	effect.Phase = status.Phase
	if problem := cmp.Or(status.Warning, status.Reason); problem != "" {
		effect.Outcome, effect.Message = api.Failed, problem
		fmt.Fprintf(f.out, "%s is %s: %s\n", effect.Machine, cmp.Or(status.Phase, "gone"), printable(problem))
	} else {
		fmt.Fprintf(f.out, "%s is %s\n", effect.Machine, status.Phase)
	}
	return nil
}
