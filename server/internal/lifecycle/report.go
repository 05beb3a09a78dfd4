package lifecycle

import (
	"crypto/subtle"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/agentwire"
)

const (
	// An installed system has at least this long to report, unless the whole timeout is shorter.
	firstBootTime = 15 * time.Minute
	// A machine that is out of tries was sent to its disk. A late report from its installer has this long.
	loopingTime = 5 * time.Minute
)

// The refusals of a report.
var (
	ErrOver   = errors.New("no attempt with this ticket is open")
	ErrNotYet = errors.New("this machine is about to be restarted by its BMC")
)

// Holds reports whether ticket is that of w, which may be nil.
func (w *Work) Holds(ticket string) bool { return w.IsAttempt() && sameTicket(w.Ticket, ticket) }

// Knows reports whether ticket is that of the open attempt, or of the last that was finished.
func (s State) Knows(ticket string) bool {
	return s.Work.Holds(ticket) || sameTicket(s.Ended.Ticket, ticket)
}

func sameTicket(own, given string) bool {
	return own != "" && subtle.ConstantTimeCompare([]byte(own), []byte(given)) == 1
}

// Asked follows the first request of a machine that someone had to start.
func (s State) Asked(now time.Time) Change {
	if s.Work != nil && s.Work.Stage == api.StageWaiting && !now.Before(s.Work.Opened) {
		s = s.edit(func(w *Work) { w.reach(api.StageBooting, now) })
	}
	return Change{State: s}
}

// Scripted follows iPXE's download of the machine's script. It counts tries, and changes no phase.
func (s State) Scripted(now time.Time) Change {
	switch w := s.Work; {
	case w == nil, w.isUnstarted(), w.Stage == api.StageFirstBoot, w.Looping, w.Overdue(now), now.Before(w.Opened):
	case !w.IsAttempt():
		return Change{State: s.rebooted(now), Message: "it has restarted"}
	case w.isSameBoot(now):
	case w.Tries >= w.MaxTries:
		s = s.edit(func(w *Work) {
			patience := loopingTime
			if !w.Agent && w.FirstBoot {
				patience = firstBootTime
			}
			if limit := stamp(now).Add(patience); limit.Before(w.Deadline) {
				w.Deadline = limit
			}
			w.Looping = true
		})
		return Change{State: s, Message: "it restarted without a report and has no try left, so it was sent to its disk"}
	default:
		s = s.edit(func(w *Work) {
			w.Tries, w.LastTry = w.Tries+1, stamp(now)
			if w.reach(api.StageBooting, now); !w.OwnBoot && !w.Vendor { // that may first download gigabytes
				w.restartAfter(agentTime, now)
			}
		})
		if s.Work.Tries > 1 {
			return Change{State: s, Message: fmt.Sprintf("it restarted without a report; this is try %d of %d", s.Work.Tries, w.MaxTries)}
		}
	}
	return Change{State: s}
}

// Report is a message from a machine.
type Report struct {
	Path   agentwire.Path
	Ticket string
	Start  agentwire.Start // for PathStart
	Disk   *api.Disk       // for PathDone
	Text   string          // for PathFailed
	From   netip.Addr
	Now    time.Time
}

// Receive takes a report. Its errors are ErrOver and ErrNotYet.
func (s State) Receive(r Report) (Change, error) {
	switch {
	case sameTicket(s.Ended.Ticket, r.Ticket):
		return s.afterEnd(r)
	case !s.Work.Holds(r.Ticket):
		return Change{}, ErrOver
	case r.Path == agentwire.PathStart:
		return s.started(r)
	case r.Path == agentwire.PathProgress:
		return Change{State: s.progressed(r)}, nil
	case r.Path != agentwire.PathFailed:
		return s.done(r)
	case !s.Work.Agent:
		s = s.edit(func(w *Work) { w.Writing = true })
	case s.Work.Writing:
		r.Text += "; what the disk held is lost"
	}
	return s.Fail(r.Text, r.Now), nil
}

// afterEnd takes a report whose installer has ended: a repeat, or the installed system's.
func (s State) afterEnd(r Report) (Change, error) {
	open, unreported := s.Work.Holds(r.Ticket), s.Ended.Unreported != Pin{}
	switch {
	case r.Path == agentwire.PathBooted && s.Ended.Unbooted && (open || (s.Work == nil && s.Phase == api.PhaseFailed)):
		if unreported {
			s = s.installed(s.Ended.Unreported, nil, r.Now)
		}
		return s.booted(r), nil
	case (r.Path == agentwire.PathDone || r.Path == agentwire.PathBooted) && !unreported:
		return Change{State: s}, nil
	case r.Path == agentwire.PathFailed && (open || (s.Ended.Unbooted && s.Work == nil && s.Phase == api.PhaseFailed)):
		if !open { // it comes after the deadline, and tells more than that did
			s.Reason, s.Ended.Unbooted = r.Text, false
			return Change{State: s}, nil
		}
		s.Ended.Unbooted = false
		return s.Fail(r.Text, r.Now), nil
	}
	return Change{}, ErrOver
}

// progressed counts on the agent's writing nothing until its first line is acknowledged.
func (s State) progressed(r Report) State {
	w := s.Work
	writing := w.Writing || !w.Agent || r.Text != ""
	if w.isUnstarted() || (w.Stage == api.StageRunning && writing == w.Writing) {
		return s
	}
	return s.running(r.Now).edit(func(w *Work) { w.Writing = writing })
}

// running notes that an installer is at work, whether or not its script was seen.
func (s State) running(now time.Time) State {
	return s.edit(func(w *Work) {
		if w.Tries == 0 {
			w.Tries, w.LastTry = 1, stamp(now)
		}
		w.reach(api.StageRunning, now)
	})
}

func (s State) started(r Report) (Change, error) {
	switch w := s.Work; {
	case w.isUnstarted():
		return Change{}, ErrNotYet
	case w.Overdue(r.Now):
		return Change{}, ErrOver
	case w.Purpose == api.PurposeInspect:
		s.Hardware, s.Work = &r.Start.Hardware, nil
		return Change{State: s, Message: "its hardware was read"}, nil
	case w.Stage == api.StageRunning && w.AgentBoot == r.Start.Boot:
		return Change{State: s}, nil
	}
	s = s.running(r.Now).edit(func(w *Work) { w.AgentBoot = r.Start.Boot })
	s.Hardware = &r.Start.Hardware
	return Change{State: s}, nil
}

// done takes the installer's last report. One from the installed system shows as much, if that one was lost.
func (s State) done(r Report) (Change, error) {
	w := s.Work
	switch {
	case w.Purpose == api.PurposeInspect, w.Purpose == api.PurposeWipe && r.Path == agentwire.PathBooted:
		return Change{}, ErrOver
	case w.Purpose == api.PurposeWipe:
		s = s.released(r.Now)
		s.Installed, s.Ended = nil, Ended{Ticket: w.Ticket}
		return Change{State: s, Message: "it is wiped, and released"}, nil
	}
	s = s.installed(w.Profile, r.Disk, r.Now)
	s.InstalledBy = w.Rule
	s.Ended, s.PointAtDisk = Ended{Ticket: w.Ticket, Unbooted: true}, r.Path == agentwire.PathDone
	if r.Path == agentwire.PathBooted {
		return s.booted(r), nil
	}
	if !w.FirstBoot {
		return s.provisioned("the installer is done", r.Now), nil
	}
	s = s.edit(func(w *Work) {
		w.Tries = max(w.Tries, 1)
		w.reach(api.StageFirstBoot, r.Now)
		if least := stamp(r.Now).Add(min(time.Duration(w.Timeout), firstBootTime)); least.After(w.Deadline) {
			w.Deadline = least
		}
	})
	return Change{State: s, Message: "the installer is done; from now on it is sent to its disk"}, nil
}

// installed keeps the disk on record, since a rule alone may pick one with data, unless an installer has picked its own.
func (s State) installed(profile Pin, disk *api.Disk, now time.Time) State {
	if disk == nil && s.Installed != nil && (profile == Pin{} || (s.Work != nil && s.Work.Agent)) {
		disk = s.Installed.Disk
	}
	s.Installed, s.Ended.Unreported = &api.Installation{Profile: profile.Name, Revision: profile.Revision, Time: stamp(now), Disk: disk}, Pin{}
	if s.Member.Has, s.Member.Joined = s.Member.Opened, false; profile == (Pin{}) {
		s.Member.Has = Install{}
	}
	return s
}

func (s State) booted(r Report) Change {
	if s.Member.Owner != "" {
		s.Member.ReportedFrom = r.From
	}
	return s.provisioned("the installed system has booted", r.Now)
}

func (s State) provisioned(why string, now time.Time) Change {
	s = s.enter(api.PhaseProvisioned, now)
	s.Ended.Unbooted = false
	return Change{State: s, Message: "it is provisioned: " + why}
}
