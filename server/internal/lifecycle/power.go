package lifecycle

import (
	"cmp"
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

// Step is one thing for the daemon to do with a BMC. Each can be repeated after a restart without harm:
// none is a power cycle, and no installer is given its job before StepStop has been seen to succeed.
type Step int

// The steps.
const (
	NoStep Step = iota
	StepStop
	StepStart // from the network
	StepPointAtDisk
)

// NextStep is what the daemon has to do now.
func (s State) NextStep() Step {
	switch {
	case s.PointAtDisk:
		return StepPointAtDisk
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
	case step == StepStart && !s.Work.IsAttempt():
		s.Work = nil
	case step == StepStart:
		s = s.edit(func(w *Work) { w.Stage = api.StageWaiting })
	}
	return Change{State: s}
}

// StepFailed follows the failure of the next step.
func (s State) StepFailed(cause error, now time.Time) Change {
	switch s.NextStep() {
	case StepPointAtDisk: // if it boots from the network, it is sent to its disk all the same
		s.PointAtDisk = false
		return Change{State: s}
	case StepStop:
		return s.Fail(fmt.Sprintf("cannot switch it off: %v", cause), now)
	default:
		return s.Fail(fmt.Sprintf("cannot start it: %v", cause), now)
	}
}

// reach moves on to a stage in which the machine is on its way, and so starts the clock.
func (w *Work) reach(stage api.Stage, now time.Time) {
	if w.Stage, w.ManualStep, w.RestartAt = stage, "", (time.Time{}); w.Deadline.IsZero() {
		w.Deadline = stamp(now).Add(time.Duration(w.Timeout))
	}
}

const (
	firmwareTime = 20 * time.Minute // from power-on to the script
	agentTime    = 5 * time.Minute  // from the script to the agent's first word
)

// restartAfter gives the machine that long to go on. Firmware that finds no server, as while the daemon is
// down, does not try again by itself.
func (w *Work) restartAfter(patience time.Duration, now time.Time) {
	if w.IsAttempt() && w.Tries < w.MaxTries && w.Restarts+1 < w.MaxTries {
		w.RestartAt = stamp(now).Add(min(patience, time.Duration(w.Timeout)/time.Duration(w.MaxTries)))
	}
}

// Fail ends the work short of its goal. Only work that erases makes the machine failed: a dead BMC must not keep
// one from being released.
func (s State) Fail(reason string, now time.Time) Change {
	w := s.Work
	switch {
	case w.Erases():
		s = s.enter(api.PhaseFailed, now)
		s.Reason = reason
	case w.Purpose == api.PurposeShutdown:
		s = s.released(now)
		s.Warning = "it was released, and may still be running: " + reason
		return Change{State: s, Message: s.Warning, Failed: true}
	default:
		s.Work, s.Warning = nil, fmt.Sprintf("its %s failed: %s", w.Purpose, reason)
	}
	return Change{State: s, Message: fmt.Sprintf("its %s failed: %s", w.Purpose, reason), Failed: true}
}

// Tick does what is due, with the machine's bmc. lastBoot says where its boot stopped, and is "" if it has not
// been heard since the work was opened.
func (s State) Tick(bmc *api.BMC, lastBoot string, now time.Time) Change {
	switch due := s.Work.Due(); {
	case due.IsZero() || now.Before(due):
		return Change{State: s}
	case s.Work.Overdue(now):
		return s.expire(lastBoot, now)
	case !ControlsOf(bmc).Boot:
		return Change{State: s.edit(func(w *Work) { w.RestartAt = time.Time{} })}
	}
	s = s.edit(func(w *Work) {
		w.Restarts++
		w.reach(api.StageStopping, now)
	})
	return Change{State: s, Message: "it has not reached the installer, and is started again: " + cmp.Or(lastBoot, "it did not ask to boot from the network")}
}

func (s State) expire(lastBoot string, now time.Time) Change {
	w := s.Work
	var reason string
	switch {
	case w.Stage == api.StageFirstBoot:
		reason = "the installer finished, and the installed system did not report: it does not boot in this firmware mode, " +
			"has no network, or cannot reach this server; see its console, and adopt the machine if it is up"
	case w.Looping:
		reason = fmt.Sprintf("it booted the installer %s and restarted without a report; see its console. "+
			"An installer of your own must POST to .ReportURL before it reboots", map[bool]string{true: "once", false: fmt.Sprint(w.Tries, " times")}[w.Tries == 1])
	case w.Stage == api.StageRunning:
		reason = fmt.Sprintf("the installer did not finish within %s; see its last events and its console, or raise install.timeout", w.Timeout)
	case lastBoot == "":
		reason = fmt.Sprintf("it did not ask to boot from the network within %s: check that the bmc and the macs are this machine's, "+
			"that its firmware mode is right, and that its port has PXE turned on and reaches this server", w.Timeout)
	default:
		reason = fmt.Sprintf("there was no report within %s; %s", w.Timeout, lastBoot)
	}
	return s.Fail(reason, now)
}
