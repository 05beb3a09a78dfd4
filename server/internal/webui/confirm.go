package webui

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	"github.com/firesteel/firesteel/api"
)

// order is something that the page does only after it has said what that is.
type order struct {
	Question, Button string
	Preface          string // to its effects
	Back             string // the page that it was given on
	Harsh            bool   // it cuts power
	Naming           *naming
	Hardware         *api.Hardware // of the one machine that it is for
	// run confirms only what plan stands for.
	run func(dryRun bool, plan string) (api.CommandResult, error)
	// done gives the page to go on to, and its notice.
	done func(api.CommandResult) (path, notice string)
}

// naming is what a discovered machine is asked for.
type naming struct {
	Name, Profile string
	Profiles      []api.Resource
}

type confirmView struct {
	*order
	api.CommandResult
	Refusal *api.Problem
	Changed bool // it was confirmed once, for other effects
}

// Grave reports whether the order may erase a disk, or stop a machine that is in service.
func (c confirmView) Grave() bool { return c.Harsh || c.Plan != "" }

// Shown stands for all that the page says the order would do.
func (c confirmView) Shown() string {
	text, _ := json.Marshal(c.Effects) // it holds nothing that JSON cannot
	return fmt.Sprintf("%.12x", sha256.Sum256(append(text, c.Plan...)))
}

// Erased is the effects that erase a disk.
func (c confirmView) Erased() []api.Effect {
	return slices.DeleteFunc(slices.Clone(c.Effects), func(effect api.Effect) bool { return effect.Erases == "" })
}

// ask shows a dry run of an order.
func ask(read func(*visit) (*order, error)) func(*visit) error {
	return func(v *visit) error {
		if !v.mayOperate() {
			return refusal(http.StatusForbidden, "this needs the role operator, and your token has "+string(v.session.caller.Role))
		}
		o, err := read(v)
		if err == nil {
			v.showPlan(confirmView{order: o})
		}
		return err
	}
}

// carryOut does what was shown. If the order would now do anything else, it shows that.
func carryOut(read func(*visit) (*order, error)) func(*visit) error {
	return func(v *visit) error {
		o, err := read(v)
		if err == nil && !v.mayOperate() {
			_, err = o.run(false, "") // the API's refusal is in the audit trail
		}
		if err != nil {
			return err
		}
		var planned confirmView
		if planned.CommandResult, err = o.run(true, ""); err != nil || planned.Shown() != v.r.PostFormValue("plan") {
			v.showPlan(confirmView{order: o, Changed: true})
			return nil //nolint:nilerr // the page has it
		}
		if len(planned.Erased()) > 0 && v.r.PostFormValue("erase") == "" {
			return refusal(http.StatusConflict, "nothing was done, since the box that agrees to erasing was not ticked")
		}
		result, err := o.run(false, planned.Plan)
		if err != nil {
			show(v, "confirm", page[confirmView]{Title: o.Question, Status: asProblem(err).Status, Data: confirmView{order: o, Refusal: asProblem(err)}})
			return nil
		}
		return v.goTo(o.done(result))
	}
}

func (v *visit) showPlan(view confirmView) {
	p := page[confirmView]{Title: view.Question}
	var err error
	if view.CommandResult, err = view.run(true, ""); err != nil {
		view.Refusal = asProblem(err)
		p.Status = view.Refusal.Status
	} else if view.Changed {
		p.Status = http.StatusConflict
	}
	p.Data = view
	show(v, "confirm", p)
}
