package webui

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/api/client"
	"github.com/firesteel/firesteel/server/internal/lifecycle"
)

// machineView is the head that every tab of a machine has, and the tab's own data.
type machineView[T any] struct {
	Name    string
	Path    string
	Machine *api.Machine // nil for an unknown MAC
	Buttons []button
	Tab     string
	Data    T
}

// button leads to the page that asks for a confirmation.
type button struct{ Name, Path string }

func showMachine[T any](v *visit, machine *api.Machine, tab string, data T) error {
	view := machineView[T]{Name: v.r.PathValue("name"), Machine: machine, Tab: tab, Data: data}
	if machine != nil {
		view.Name = machine.Name
		if stored := v.Lister.Inventory.View().FindMachine(machine.Name); stored != nil {
			v.Lister.Driver.RefreshPower([]*api.Machine{stored})
		}
		if v.mayOperate() {
			view.Buttons = buttonsFor(machine)
		}
	}
	view.Path = pathOf(api.KindMachine, view.Name)
	show(v, tab, page[machineView[T]]{Title: view.Name, Section: "fleet", Live: tab != "configs", Data: view})
	return nil
}

// buttonsFor offers what makes sense for a machine as it stands.
func buttonsFor(machine *api.Machine) (buttons []button) {
	status, can := machine.Status, lifecycle.ControlsOf(machine.BMC)
	offer := func(when bool, name, path string) {
		if when {
			buttons = append(buttons, button{name, path})
		}
	}
	discovered, busy := status.Phase == api.PhaseDiscovered, status.Attempt != nil || status.Pending != ""
	offer(!busy && (discovered || status.Released || status.Phase == api.PhaseFailed), "Accept", "do/accept")
	offer(busy, "Cancel work", "do/cancel")
	if machine.Protected || discovered {
		return buttons
	}
	offer(status.Attempt == nil && cmp.Or(machine.Profile, status.Profile) != "", "Provision", "do/provision")
	offer(status.Attempt == nil && status.Hardware == nil, "Inspect", "do/inspect")
	offer(can.On, "Power on", "power/on")
	offer(can.Off, "Power cycle", "power/cycle")
	offer(can.Off, "Shut down", "power/soft")
	offer(can.Off, "Power off", "power/off")
	return buttons
}

type bootView struct {
	api.Explanation
	Steps   []step
	Leases  []api.Lease
	History []api.Event // what is no part of the last boot, the latest first
}

// boot also explains a MAC that no machine has.
func (v *visit) boot() error {
	name := v.r.PathValue("name")
	explanation, err := v.daemon.Explain(v.ctx, name)
	if err != nil {
		return err
	}
	machine, err := get[*api.Machine](v, api.KindMachine)
	if err != nil && !hasStatus(err, http.StatusNotFound) {
		return err
	}
	events, err := v.daemon.Events(v.ctx, client.EventOptions{Machine: name})
	if err != nil {
		return err
	}
	view := bootView{Explanation: explanation, History: events.Items}
	if machine != nil && machine.Status.Reason == view.Cause {
		view.Cause = "" // the page's head says it
	}
	if boot := explanation.LastBoot; boot != nil {
		view.Steps = waterfall(boot.Events)
		view.History = slices.DeleteFunc(view.History, func(e api.Event) bool {
			return slices.ContainsFunc(boot.Events, func(step api.Event) bool { return step.ID == e.ID })
		})
	}
	slices.Reverse(view.History)
	view.Leases, _ = v.daemon.Leases(v.ctx, name) // most daemons give none
	return showMachine(v, machine, "boot", view)
}

func (v *visit) hardware() error {
	machine, err := get[*api.Machine](v, api.KindMachine)
	if err != nil {
		return err
	}
	return showMachine(v, machine, "hardware", machine.Status.Hardware)
}

func (v *visit) events() error {
	events, err := v.daemon.Events(v.ctx, client.EventOptions{Limit: 200})
	if slices.Reverse(events.Items); err == nil {
		show(v, "events", page[[]api.Event]{Title: "Events", Section: "events", Live: true, Data: events.Items})
	}
	return err
}
