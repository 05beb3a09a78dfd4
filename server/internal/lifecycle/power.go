package lifecycle

import (
	"fmt"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/bmcurl"
)

// Controls is what the daemon can do to a machine.
type Controls struct{ On, Off, Boot bool }

// ControlsOf reads them from bmc, which may be nil.
func ControlsOf(bmc *api.BMC) Controls {
	if bmc == nil {
		return Controls{}
	}
	address, err := bmcurl.Parse(bmc.URL)
	return Controls{On: err == nil, Off: err == nil && address.Scheme != bmcurl.WakeOnLAN, Boot: address.SetsBoot()}
}

// firstStage skips what the daemon cannot do, and names what is left for a person.
func firstStage(bmc *api.BMC, purpose api.Purpose) (stage api.Stage, manualStep string) {
	switch can := ControlsOf(bmc); {
	case purpose == api.PurposeShutdown && !can.Off:
		return api.StageWaiting, "switch it off; it may still be running"
	case purpose == api.PurposeShutdown, can.Boot:
		return api.StageStopping, ""
	case can.Off:
		return api.StageStopping, "have it boot from the network, unless that is first in its boot order"
	case can.On:
		return api.StageStarting, "restart it if it is on, and have it boot from the network, unless that is first in its boot order"
	}
	return api.StageWaiting, "restart it, or switch it on, and have it boot from the network"
}

// Rewired follows a change of the BMC's address. What was done through the old one may have gone to another
// machine, so work that its own has not taken up starts afresh.
func (s State) Rewired(bmc *api.BMC) Change {
	if w := s.Work; !w.IsAttempt() || w.Tries > 0 || w.IsPreparing() {
		return Change{State: s}
	}
	return Change{Message: "its bmc was changed, so the attempt starts afresh", State: s.edit(func(w *Work) {
		w.Stage, w.ManualStep = firstStage(bmc, w.Purpose)
		w.Deadline, w.RestartAt, w.Restarts = time.Time{}, time.Time{}, 0
	})}
}

// Step is one thing for the daemon to do. Each can be repeated after a restart without harm:
// none is a power cycle, and no installer is given its job before StepStop has been seen to succeed.
type Step int

// The steps.
const (
	NoStep    Step = iota
	StepFetch      // the files of its OS
	StepDrain
	StepStop
	StepStart // from the network
	StepPointAtDisk
)

// NextStep is what the daemon has to do now.
func (s State) NextStep() Step {
	switch {
	case s.PointAtDisk:
		return StepPointAtDisk
	case s.Work != nil && s.Work.Stage == api.StageFetching:
		return StepFetch
	case s.Work != nil && s.Work.Stage == api.StageDraining:
		return StepDrain
	case s.Work != nil && s.Work.Stage == api.StageStopping:
		return StepStop
	case s.Work != nil && s.Work.Stage == api.StageStarting:
		return StepStart
	}
	return NoStep
}

// StepDone follows the success of the next step, which was made with bmc.
func (s State) StepDone(bmc *api.BMC, now time.Time) Change {
	switch step := s.NextStep(); {
	case step == StepPointAtDisk:
		s.PointAtDisk = false
	case step == StepFetch, step == StepDrain:
		return s.prepared(bmc, now)
	case step == StepStop && s.Work.Purpose == api.PurposeShutdown && !ControlsOf(bmc).Off:
		return s.Fail("it no longer has a bmc that can switch it off", now)
	case step == StepStop && s.Work.Purpose == api.PurposeShutdown:
		return Change{State: s.released(now), Message: "it is off, and released"}
	case step == StepStop:
		s = s.edit(func(w *Work) { w.Stage = api.StageStarting })
	case step == StepStart && ControlsOf(bmc).Boot:
		s = s.edit(func(w *Work) {
			w.reach(api.StageBooting, now)
			w.restartAfter(firmwareTime, now)
		})
	case step == StepStart && !s.awaitsBoot():
		s.Work = nil
	case step == StepStart:
		s = s.edit(func(w *Work) { w.Stage = api.StageWaiting })
	}
	return Change{State: s}
}

// prepared follows a download or a drain.
func (s State) prepared(bmc *api.BMC, now time.Time) Change {
	w, message := s.Work, ""
	if w.Stage == api.StageDraining {
		s.Member.Joined, message = false, "it has left its cluster"
	}
	switch stage, manualStep := firstStage(bmc, w.Purpose); {
	case w.Stage == api.StageFetching && w.Drain:
		s = s.edit(func(w *Work) { w.Stage = api.StageDraining })
	case stage == api.StageWaiting && w.Purpose == api.PurposeShutdown:
		s, message = s.released(now), message+", and is released; "+manualStep
	case stage == api.StageWaiting && !s.awaitsBoot():
		s.Work = nil
	default:
		s = s.edit(func(w *Work) { w.Stage, w.ManualStep = stage, manualStep })
	}
	return Change{State: s, Message: message}
}

// StepFailed follows the failure of the next step.
func (s State) StepFailed(cause error, now time.Time) Change {
	switch s.NextStep() {
	case StepPointAtDisk: // if it boots from the network, it is sent to its disk all the same
		s.PointAtDisk = false
		return Change{State: s}
	case StepFetch:
		return s.Fail(fmt.Sprintf("%v; its power was not touched", cause), now)
	case StepDrain:
		change := s.Cancel(cause.Error(), now)
		change.Warning, change.Failed = change.Message, true
		return change
	case StepStop:
		return s.Fail(fmt.Sprintf("cannot switch it off: %v", cause), now)
	default:
		return s.Fail(fmt.Sprintf("cannot start it: %v", cause), now)
	}
}

// Fail ends the work short of its goal. Only work that erases makes the machine failed: a dead BMC must not keep
// one from being released.
func (s State) Fail(reason string, now time.Time) Change {
	w := s.Work
	switch {
	case w.Erases():
		s = s.enter(api.PhaseFailed, now)
		s.Reason, s.Intact = reason, w.Before.InService && !w.mayHaveErased() && w.Stage != api.StageFirstBoot
	case w.Purpose == api.PurposeShutdown:
		s = s.released(now)
		s.Released, s.Warning = true, "it was released, and may still be running: "+reason
		return Change{State: s, Message: s.Warning, Failed: true}
	default:
		if w.isUnstarted() { // it still runs what it did
			s = s.undo()
		}
		s.Work, s.Warning = nil, fmt.Sprintf("its %s failed: %s", w.Purpose, reason)
	}
	return Change{State: s, Message: fmt.Sprintf("its %s failed: %s", w.Purpose, reason), Failed: true}
}
