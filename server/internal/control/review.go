package control

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/manifest"
	"github.com/firesteel/firesteel/profiles"
	"github.com/firesteel/firesteel/server/internal/inventory"
	"github.com/firesteel/firesteel/server/internal/pools"
	"github.com/firesteel/firesteel/server/internal/render"
)

// review checks what pools do in one write. That may be planned several times, and each machine is rendered once.
type review struct {
	ctx      context.Context
	checker  *render.Checker
	verdicts map[boot]inventory.Verdict

	found    []pools.Effect
	warnings []api.Finding
}

type boot struct {
	machine *api.Machine
	profile *profiles.Profile
}

func (c *Control) newReview(ctx context.Context) *review {
	return &review{ctx: ctx, checker: c.Site.NewChecker(), verdicts: map[boot]inventory.Verdict{}}
}

// take has pools act in draft, and refuses the write if a machine could not boot what they give it.
func (r *review) take(draft *inventory.Draft, act func(*pools.Pass) error) error {
	pass := &pools.Pass{Draft: draft, Now: time.Now()}
	if err := act(pass); err != nil {
		return err
	}
	r.found, r.warnings = pass.Effects, pass.Warnings
	r.renderNew(draft.View)
	var refusals []api.Finding
	for _, effect := range r.found {
		v := r.verdicts[boot{effect.Subject, effect.Profile}]
		if v.Obstacle == nil {
			continue
		}
		finding := api.Finding{Kind: api.KindMachine, Name: effect.Machine, Message: fmt.Sprintf("cannot boot the profile %q: %v", effect.Edition.Profile, v.Obstacle)}
		if v.Refuses {
			refusals = append(refusals, finding)
		} else if len(r.warnings) < manifest.MaxFindings {
			r.warnings = append(r.warnings, finding)
		}
	}
	if len(refusals) > 0 {
		return refuse(http.StatusConflict, "nothing was changed", refusals...)
	}
	return r.ctx.Err()
}

func (r *review) renderNew(view *inventory.View) {
	verdicts := make([]*inventory.Verdict, len(r.found))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, effect := range r.found {
		if _, known := r.verdicts[boot{effect.Subject, effect.Profile}]; !known && effect.Profile != nil && r.ctx.Err() == nil {
			group.Go(func() error {
				verdicts[i] = new(view.Judge(r.checker, effect.Subject, effect.Profile))
				return nil
			})
		}
	}
	_ = group.Wait() // none fails
	for i, v := range verdicts {
		if v != nil {
			r.verdicts[boot{r.found[i].Subject, r.found[i].Profile}] = *v
		}
	}
}

func (r *review) effects() (effects []api.Effect) {
	for _, effect := range r.found {
		effects = append(effects, effect.Effect)
	}
	return effects
}

// plan stands for the pools' effects and for others that need confirming, and is "" if there are none.
func (r *review) plan(others []byte) string {
	for _, effect := range r.found {
		if !effect.NeedsConfirm {
			continue
		}
		machine, _ := json.Marshal(inventory.WithPassword(effect.Subject, "")) // it holds nothing that JSON cannot
		others = fmt.Appendf(others, "%x %s %s %s\n", sha256.Sum256(machine), effect.Edition.Recipe, effect.Edition.Version, effect.Message)
	}
	if others == nil {
		return ""
	}
	return fmt.Sprintf("%.12x", sha256.Sum256(others))
}

// confirm refuses effects that are not confirmed, or are other than those of the plan that was shown, if one was.
// The refusal starts with the given findings.
func confirm(effects []api.Effect, plan, shown string, confirmed bool, unconfirmed ...api.Finding) error {
	if plan != "" && !confirmed {
		for _, effect := range effects {
			if effect.NeedsConfirm {
				unconfirmed = append(unconfirmed, api.Finding{Kind: api.KindMachine, Name: effect.Machine, Message: "this would " + effect.Message})
			}
		}
		// Unlike other refusals, this one names every machine.
		return &api.Problem{Title: http.StatusText(http.StatusConflict), Status: http.StatusConflict, Errors: unconfirmed, Plan: plan,
			Detail: "nothing was changed; to go ahead, pass --yes, or confirm=true to the API"}
	}
	if shown != "" && plan != shown {
		return errReplanned
	}
	return nil
}

var errReplanned = refuse(http.StatusConflict, "the machines or their profiles have changed since this was planned, so nothing was changed; give the command again")
