package redfish

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	schema "github.com/stmcginnis/gofish/redfish"

	"github.com/firesteel/firesteel/bmc/internal/fault"
	"github.com/firesteel/firesteel/bmc/internal/provider"
)

var states = map[schema.PowerState]string{
	schema.OnPowerState:          provider.On,
	schema.PausedPowerState:      provider.On,
	schema.OffPowerState:         provider.Off,
	schema.PoweringOnPowerState:  provider.Starting,
	schema.PoweringOffPowerState: provider.Stopping,
}

// PowerStateGet reads the system's PowerState.
func (p *Provider) PowerStateGet(ctx context.Context) (string, error) {
	found, err := p.system(ctx)
	if err != nil {
		return "", err
	}
	for name, state := range states {
		if strings.EqualFold(string(name), string(found.PowerState)) {
			return state, nil
		}
	}
	return "", fault.Temporary.Errorf("gives the power state as %q; it may still be starting, so try again, and use ipmi:// if this lasts",
		p.Login.Quote(string(found.PowerState)))
}

// Each change's reset types, the best first. The button toggles, which is safe once, since the state was just read.
var resetTypes = map[string][]schema.ResetType{
	provider.On:   {schema.OnResetType, schema.ForceOnResetType, schema.PushPowerButtonResetType},
	provider.Off:  {schema.ForceOffResetType},
	provider.Soft: {schema.GracefulShutdownResetType, schema.PushPowerButtonResetType},
}

// PowerSet sends a reset of a type that the system allows.
func (p *Provider) PowerSet(ctx context.Context, state string) (bool, error) {
	found, err := p.system(ctx)
	if err != nil {
		return false, err
	}
	action, choices := found.Actions.Reset, resetTypes[state]
	best := slices.IndexFunc(choices, func(choice schema.ResetType) bool {
		return len(action.Allowed) == 0 || slices.Contains(action.Allowed, choice)
	})
	if best < 0 {
		return false, fault.Refused.Errorf("offers no reset of type %s, only %s; use another power command, or ipmi://",
			choices[0], p.Login.Quote(fmt.Sprint(action.Allowed)))
	}
	if choices[best] == schema.PushPowerButtonResetType {
		if p.pressed {
			return false, fault.Temporary.Errorf("has had its power button pressed, and a second press could undo the first")
		}
		p.pressed = true
	}
	target := cmp.Or(action.Target, strings.TrimSuffix(p.systemPath, "/")+"/Actions/ComputerSystem.Reset")
	_, _, err = p.send(ctx, http.MethodPost, target, fmt.Appendf(nil, `{"ResetType":%q}`, choices[best]), nil)
	return err == nil, err
}
