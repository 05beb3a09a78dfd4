package control

import (
	"cmp"
	"context"
	"errors"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/server/internal/inventory"
	"github.com/firesteel/firesteel/server/internal/pools"
)

// Past this many machines that cannot boot the profile, the fault is hardly theirs.
const maxUnfit = 16

// Claim takes one machine for owner, unless it has one.
func (c *Control) Claim(ctx context.Context, owner string, request api.ClaimRequest, options api.ClaimsOptions) (api.CommandResult, error) {
	if faults := request.Validate(owner); len(faults) > 0 {
		return api.CommandResult{}, inventory.Invalid(faults)
	}
	configs := &inventory.OwnerConfigs{Format: request.Format, Texts: request.Configs}
	var unfit []string
	var firstRefusal error
	for len(unfit) < maxUnfit {
		result, err := c.commandPools(ctx, func(pass *pools.Pass) error { return pass.ClaimFor(owner, request, configs, unfit) }, options)
		switch refusal, _ := errors.AsType[*api.Problem](err); {
		case refusal != nil && refusal.Plan == "" && len(refusal.Errors) == 1 && refusal.Errors[0].Kind == api.KindMachine:
			unfit, firstRefusal = append(unfit, refusal.Errors[0].Name), cmp.Or(firstRefusal, err)
		case refusal != nil && refusal.Type == api.ProblemNoMachine:
			return result, cmp.Or(firstRefusal, err)
		default:
			return result, err
		}
	}
	return api.CommandResult{}, firstRefusal
}

// ReleaseClaim releases the machine that owner has. It waits for any write under way, so that it misses no claim.
func (c *Control) ReleaseClaim(ctx context.Context, owner string, options api.ClaimsOptions) (api.CommandResult, error) {
	return c.commandPools(ctx, func(pass *pools.Pass) error { return pass.ReleaseFor(owner) }, options)
}

// ResumeClaims ends the pause that follows a restore, with what pools then claim and release.
func (c *Control) ResumeClaims(ctx context.Context, options api.ClaimsOptions) (api.CommandResult, error) {
	return c.commandPools(ctx, (*pools.Pass).ResumeClaims, options)
}
