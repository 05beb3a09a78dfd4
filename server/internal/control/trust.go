package control

import (
	"context"
	"net/http"

	"golang.org/x/sync/errgroup"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/bmcurl"
	"github.com/firesteel/firesteel/internal/manifest"
	"github.com/firesteel/firesteel/server/internal/inventory"
)

const handshakesAtOnce = 256

// trust pins the certificates of the BMCs that answer. One that does not keeps no other from being pinned.
func (c *Control) trust(ctx context.Context, command Command, targets []*target) (api.CommandResult, error) {
	result := api.CommandResult{DryRun: command.DryRun, Effects: make([]api.Effect, len(targets))}
	shown := make([]api.Fingerprint, len(targets))
	var group errgroup.Group
	group.SetLimit(handshakesAtOnce)
	for i, t := range targets {
		group.Go(func() error {
			shown[i], result.Effects[i] = c.examine(ctx, t.machine, command.Replace)
			return nil
		})
	}
	_ = group.Wait() // none fails
	var documents []*manifest.Document
	var before []*api.Machine
	for i, t := range targets {
		effect := &result.Effects[i]
		if effect.Machine, effect.Phase = t.name, c.Inventory.View().State(t.name).Phase; t.stranger != nil {
			effect.Phase = api.PhaseDiscovered
		}
		if effect.Outcome == api.Updated {
			pinned := inventory.WithPassword(t.machine, "") // the stored one is kept
			pinned.BMC.Fingerprint = shown[i]
			documents, before = append(documents, &manifest.Document{Resource: pinned}), append(before, t.machine)
		}
	}
	_, _, err := c.Inventory.Write(ctx, inventory.Write{Apply: documents, DryRun: command.DryRun, Require: func(view *inventory.View) error {
		for _, machine := range before {
			if view.FindMachine(machine.Name) != machine {
				return refuse(http.StatusConflict, "machine "+machine.Name+" was changed meanwhile, so nothing was pinned; give the command again")
			}
		}
		return nil
	}})
	return result, err
}

func (c *Control) examine(ctx context.Context, machine *api.Machine, replace bool) (api.Fingerprint, api.Effect) {
	var bmc api.BMC
	if machine.BMC != nil {
		bmc = *machine.BMC
	}
	var none api.Fingerprint
	switch address, _ := bmcurl.Parse(bmc.URL); {
	case address.Scheme != bmcurl.Redfish:
		return none, api.Effect{Outcome: api.Skipped, Message: "it has no redfish:// BMC"}
	case bmc.CA != "" || bmc.Insecure:
		return none, api.Effect{Outcome: api.Skipped, Message: "its bmc has ca or insecure; take that out first"}
	}
	switch shown, err := c.Fingerprint(ctx, machine); {
	case err != nil:
		return none, api.Effect{Outcome: api.Failed, Message: err.Error()}
	case shown == bmc.Fingerprint:
		return none, api.Effect{Outcome: api.Unchanged, Message: shown.String() + " is already pinned"}
	case bmc.Fingerprint != none && !replace:
		return none, api.Effect{Outcome: api.Failed, Message: "its BMC shows " + shown.String() + ", and another is pinned; if its certificate was renewed, pass --replace"}
	default:
		return shown, api.Effect{Outcome: api.Updated, Message: "pin " + shown.String()}
	}
}
