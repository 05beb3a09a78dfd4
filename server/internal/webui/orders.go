package webui

import (
	"fmt"
	"strings"

	"github.com/firesteel/firesteel/api"
)

var machineVerbs = map[api.Verb]string{
	api.VerbProvision: "Provision", api.VerbAccept: "Accept", api.VerbInspect: "Inspect", api.VerbCancel: "Cancel the work on",
}

func machineOrder(v *visit) (*order, error) {
	verb := api.Verb(v.r.PathValue("verb"))
	words, known := machineVerbs[verb]
	if !known {
		return nil, errNoPage
	}
	machine, err := get[*api.Machine](v, api.KindMachine)
	if err != nil {
		return nil, err
	}
	o := &order{Question: words + " " + machine.Name + "?", Button: words + " " + machine.Name, Back: pathOf(api.KindMachine, machine.Name)}
	o.Hardware = machine.Status.Hardware
	if verb == api.VerbCancel {
		o.Preface = "Its power stays as it is, and its timeline will say:"
	}
	var options api.CommandOptions
	if verb == api.VerbAccept && machine.Status.Phase == api.PhaseDiscovered {
		options.Name, options.Profile = strings.TrimSpace(v.r.FormValue("name")), v.r.FormValue("profile")
		o.Button, o.Naming = words, &naming{Name: options.Name, Profile: options.Profile}
		if v.session.caller.Role.Includes(api.RoleAdmin) { // a profile decides which Secrets a machine gets
			if o.Naming.Profiles, err = v.daemon.List(v.ctx, api.KindProfile, ""); err != nil {
				return nil, err
			}
		}
	}
	o.run = func(dryRun bool, plan string) (api.CommandResult, error) {
		options.DryRun, options.Confirm, options.Plan = dryRun, plan != "", plan
		return v.daemon.Command(v.ctx, verb, api.Targets{Machines: []string{machine.Name}}, options)
	}
	o.done = func(result api.CommandResult) (string, string) {
		own := result.Effects[0] // a discovered machine has its new name there
		if own.Outcome == api.Unchanged {
			return o.Back, "Nothing was changed: " + own.Message
		}
		return pathOf(api.KindMachine, own.Machine), "Ordered: " + own.Message
	}
	return o, nil
}

var powerChanges = map[api.PowerChange]struct{ words, effect string }{
	api.SwitchOn:  {"Power on", "switch it on, unless it is on"},
	api.Cycle:     {"Power cycle", "cut its power, without asking its system, and switch it on again"},
	api.SoftOff:   {"Shut down", "ask its system to shut down"},
	api.SwitchOff: {"Power off", "cut its power, without asking its system"},
}

func powerOrder(v *visit) (*order, error) {
	change := api.PowerChange(v.r.PathValue("verb"))
	described, known := powerChanges[change]
	if !known {
		return nil, errNoPage
	}
	machine, err := get[*api.Machine](v, api.KindMachine)
	if err != nil {
		return nil, err
	}
	words, effect := described.words+" "+machine.Name, api.Effect{Machine: machine.Name, Message: described.effect}
	o := &order{Question: words + "?", Button: words, Back: pathOf(api.KindMachine, machine.Name), Harsh: change != api.SwitchOn}
	if attempt := machine.Status.Attempt; attempt != nil {
		effect.Message += fmt.Sprintf("; its %s is under way", attempt.Purpose)
	} else if o.Harsh && machine.Status.Phase == api.PhaseProvisioned {
		effect.Message += "; it was provisioned, and may be in service"
	}
	var power api.Power
	o.run = func(dryRun bool, _ string) (_ api.CommandResult, err error) {
		if !dryRun {
			power, err = v.daemon.SetPower(v.ctx, machine.Name, change)
		}
		return api.CommandResult{Effects: []api.Effect{effect}}, err
	}
	o.done = func(api.CommandResult) (string, string) {
		if power.State == api.PowerUnknown {
			return o.Back, described.words + " was sent. This BMC cannot tell the result."
		}
		return o.Back, fmt.Sprintf("%s is done: %s is %s.", described.words, machine.Name, power.State)
	}
	return o, nil
}

var rolloutVerbs = map[api.RolloutVerb]struct{ words, notice string }{
	api.RolloutPause:  {"Pause", "The rollout is paused. It begins with no further machine."},
	api.RolloutResume: {"Resume", "The rollout goes on."},
}

func rolloutOrder(v *visit) (*order, error) {
	verb := api.RolloutVerb(v.r.PathValue("verb"))
	described, known := rolloutVerbs[verb]
	if !known {
		return nil, errNoPage
	}
	pool := v.r.PathValue("name")
	o := &order{Question: described.words + " the rollout of " + pool + "?", Button: described.words + " the rollout", Back: pathOf(api.KindPool, pool)}
	o.run = func(dryRun bool, plan string) (api.CommandResult, error) {
		return v.daemon.CommandRollout(v.ctx, pool, verb, nil, api.RolloutOptions{DryRun: dryRun, Confirm: plan != "", Plan: plan})
	}
	o.done = func(api.CommandResult) (string, string) { return o.Back, described.notice }
	return o, nil
}
