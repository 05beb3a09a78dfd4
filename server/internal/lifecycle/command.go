package lifecycle

import (
	"errors"
	"fmt"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/profiles"
)

const (
	defaultTimeout = api.Duration(time.Hour)
	// Firmware can take ten minutes to test a large machine.
	rebootTimeout = api.Duration(20 * time.Minute)
	defaultTries  = 3
)

// DefaultStagger is the least time between two machines of one command.
const DefaultStagger = api.Duration(time.Second)

// Order is an operator's command to one machine.
type Order struct {
	Verb    api.Verb
	Machine *api.Machine
	Profile *profiles.Profile // the machine's, or nil
	Pin     Pin               // of Profile
	Edition Edition           // of the machine's pool
	// Drain and Founds go to the work.
	Drain, Founds bool
	Wipe          bool
	// AllDisks widens Wipe.
	AllDisks bool
	// Matched is set where a selector took the machine, which the operator may not have foreseen.
	Matched bool
	Stagger api.Duration
	Ticket  string // for any work that it opens
	Now     time.Time
}

// Answer is what an order does. If that is nothing, its State is the one before.
type Answer struct {
	Change
	ManualStep   string
	Erases       string // the disks, in words
	NeedsConfirm bool
}

// ErrProtected is the refusal of a protected machine.
var ErrProtected = errors.New("it is protected; apply it with protected: false first")

// Obey carries out an order, or says why the machine refuses it.
func (s State) Obey(o Order) (Answer, error) {
	switch o.Verb {
	case api.VerbCancel:
		return Answer{Change: s.Cancel("an operator cancelled it", o.Now)}, nil
	case api.VerbAccept:
		return s.accept(o)
	case api.VerbAdopt:
		return s.adopt(o)
	}
	if o.Machine.Protected {
		return Answer{}, ErrProtected
	}
	purpose, err := o.purpose()
	switch {
	case err != nil:
		return Answer{}, err
	case s.isDoing(o, purpose):
		return Answer{Change: Change{State: s, Message: "its " + string(purpose) + " is already under way"}, ManualStep: s.Work.ManualStep}, nil
	case s.Work != nil && s.Work.Purpose != api.PurposeReboot:
		return Answer{}, s.busy()
	}
	return s.open(o, purpose), nil
}

func (s State) isDoing(o Order, purpose api.Purpose) bool {
	w, opened := s.Work, s.Member.Opened
	return w != nil && w.Purpose == purpose && w.Profile == o.pin(purpose) && w.AllDisks == o.AllDisks && w.Pins(o.Machine) &&
		(purpose != api.PurposeInstall || (opened.Recipe == o.Edition.Recipe && opened.Version == o.Edition.Version)) &&
		(o.Drain || !w.Drain || !w.IsPreparing())
}

func (o Order) purpose() (api.Purpose, error) {
	switch {
	case o.Verb == api.VerbInspect:
		return api.PurposeInspect, nil
	case o.Verb == api.VerbRelease && o.Wipe:
		return api.PurposeWipe, nil
	case o.Verb == api.VerbRelease:
		return api.PurposeShutdown, nil
	case o.Profile == nil:
		return "", errors.New("it has no profile; apply it with one first")
	case o.Profile.Spec().Install == nil:
		return api.PurposeReboot, nil
	}
	return api.PurposeInstall, nil
}

func (o Order) pin(purpose api.Purpose) Pin {
	if purpose == api.PurposeInstall {
		return o.Pin
	}
	return Pin{}
}

func (s State) busy() error {
	return fmt.Errorf("other work is under way (%s); wait for that, or cancel it", s.Work.Goal)
}

func (s State) open(o Order, purpose api.Purpose) Answer {
	w := &Work{
		Purpose: purpose, Ticket: o.Ticket, Opened: stamp(o.Now), Profile: o.pin(purpose), Stagger: o.Stagger, Drain: o.Drain, Founds: o.Founds,
		Agent: purpose != api.PurposeInstall || o.Profile.UsesAgent() || o.Profile.UsesInstaller(), Timeout: defaultTimeout, MaxTries: defaultTries, Before: Before{s.Phase, s.Reason, s.Since, s.Released, s.InService()},
	}
	if w.IsAttempt() {
		w.Machine = withoutBMC(o.Machine)
	}
	if s.Work != nil { // a reboot, which this replaces
		w.Before = s.Work.Before
	}
	inService := w.Before.InService
	var a Answer
	switch purpose {
	case api.PurposeInstall:
		a.State, a.Erases = s.enter(api.PhaseProvisioning, o.Now), w.planInstall(o, s)
		a.Message = fmt.Sprintf("install the profile %s (revision %d), erasing %s", o.Pin.Name, o.Pin.Revision, a.Erases)
	case api.PurposeWipe:
		a.State, a.Erases = s.enter(api.PhaseReleasing, o.Now), w.planWipe(o, s.Installed)
		a.Message = "release it, erasing " + a.Erases
	case api.PurposeInspect:
		a.State, a.Message = s, "restart it to read its hardware"
	case api.PurposeReboot:
		w.Timeout = rebootTimeout
		a.State, a.Message = s.enter(api.PhaseAvailable, o.Now), fmt.Sprintf("restart it into the profile %s, which runs in RAM", o.Pin.Name)
	case api.PurposeShutdown:
		a.State, a.Message = s.enter(api.PhaseReleasing, o.Now), "release it; its disks are left as they are"
		if ControlsOf(o.Machine.BMC).Off {
			a.Message = "switch it off and " + a.Message
		}
	}
	if w.Drain {
		a.Message = "drain it, then " + a.Message
	}
	w.Goal, a.Member = a.Message, s.Member.opened(o, purpose)
	if a.NeedsConfirm = w.Erases() || w.Drain || (inService && (purpose != api.PurposeShutdown || o.Matched || s.Member.Cluster != "")); a.NeedsConfirm && inService {
		a.Message += "; it was provisioned, and may be in service"
	}
	a.Work, a.Warning, a.PointAtDisk = w, "", false
	a.Ended.Unbooted = a.Ended.Unbooted && purpose == api.PurposeInspect
	return a.atFirstStage(o)
}

// atFirstStage drops the work if there is nothing in it for the daemon to do.
func (a Answer) atFirstStage(o Order) Answer {
	w := a.Work
	w.Stage, w.ManualStep = firstStage(o.Machine.BMC, w.Purpose)
	if a.ManualStep = w.ManualStep; w.Drain {
		if w.Stage, w.ManualStep = api.StageDraining, ""; a.ManualStep != "" {
			a.ManualStep = "once it is drained, " + a.ManualStep
		}
	}
	switch {
	case w.Stage == api.StageWaiting && w.Purpose == api.PurposeShutdown:
		a.State = a.released(o.Now)
	case w.Stage == api.StageWaiting && !a.awaitsBoot():
		a.Work = nil
	case (w.Purpose == api.PurposeInstall || w.Purpose == api.PurposeReboot) && o.Profile.BootsFromCache():
		w.Stage = api.StageFetching
	}
	return a
}

func (s State) released(now time.Time) State {
	s = s.enter(api.PhaseAvailable, now)
	s.Released, s.Member = !s.Member.HandedBack, Member{}
	return s
}

func (s State) accept(o Order) (Answer, error) {
	switch {
	case s.Phase == api.PhaseAvailable && !s.Released:
		return Answer{Change: Change{State: s, Message: "it is already available"}}, nil
	case s.Work != nil:
		return Answer{}, s.busy()
	case s.InService():
		return Answer{}, errors.New("it was provisioned, and may be in service; release it, or adopt it")
	case s.IsMember():
		return Answer{}, errors.New(s.Member.Holder() + " has claimed it; provision it again, or release it")
	}
	return Answer{Change: Change{State: s.enter(api.PhaseAvailable, o.Now), Message: "make it available"}}, nil
}

func (s State) adopt(o Order) (Answer, error) {
	switch {
	case s.Phase == api.PhaseProvisioned:
		return Answer{Change: Change{State: s, Message: "it is already provisioned"}}, nil
	case s.Work != nil:
		return Answer{}, s.busy()
	}
	message := "mark it provisioned, without touching it"
	if s.Phase == api.PhaseFailed && !s.Intact && !s.Ended.Unbooted {
		message += ", although its disk may not hold a whole system"
	}
	if s.Ended.Unbooted && s.Ended.Unreported != (Pin{}) {
		s = s.installed(s.Ended.Unreported, nil, o.Now)
	} else if !s.Ended.Unbooted && !s.Intact { // else it vouches for what is on record
		s = s.installed(Pin{}, nil, o.Now)
	}
	if s.Ended.Unbooted = false; s.Member.Has == (Install{}) { // a rollout replaces an adopted machine only if that is named
		s.Member.Turn = NoTurn
	}
	return Answer{Change: Change{State: s.enter(api.PhaseProvisioned, o.Now), Message: message}}, nil
}

// Cancel ends any work, and leaves the power as it is.
func (s State) Cancel(why string, now time.Time) Change {
	w := s.Work
	switch {
	case w == nil && s.Warning != "":
		s.Warning = ""
		return Change{State: s, Message: "its warning is cleared"}
	case w == nil && s.Member.Turn != NoTurn:
		return Change{State: s, Message: "it has no work to cancel; its turn in a rollout stays, so pause that"}
	case w == nil:
		return Change{State: s, Message: "there is nothing to cancel"}
	case w.Stage == api.StageFirstBoot:
		return s.Fail(why+" before the installed system had reported; if that is up, adopt the machine", now)
	case w.mayHaveErased():
		return s.Fail(why+" after the installer had begun, so the disk may be partly erased", now)
	}
	s = s.undo()
	s.Member.HandedBack = s.Member.HandedBack && w.Purpose != api.PurposeShutdown
	s.Warning = fmt.Sprintf("its %s ended early: %s", w.Purpose, why)
	if w.Drain && !w.IsPreparing() {
		s.Warning += "; it had left its cluster, and joins again only with a new install"
	}
	return Change{State: s, Message: s.Warning + "; no disk was touched"}
}

// Restored ends the work in a state that comes from a backup. Nobody knows how far it went after that was made.
func (s State) Restored(now time.Time) Change {
	const why = "the inventory was restored from a backup made meanwhile"
	if s.PointAtDisk = false; s.Work == nil {
		return Change{State: s}
	} else if s.Work.Erases() {
		return s.Fail(why+"; if the machine is in service, adopt it", now)
	}
	return s.Cancel(why, now)
}
