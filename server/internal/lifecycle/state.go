// Package lifecycle holds a machine's state, and every way that it can change. It is pure: others store the
// result, and act on it.
package lifecycle

import (
	"bytes"
	"encoding/json"
	"time"

	"github.com/firesteel/firesteel/api"
)

// State is where a machine stands. It is stored as JSON, and is a value: nothing that it points to ever changes.
type State struct {
	Phase     api.Phase         `json:"phase"`
	Reason    string            `json:"reason,omitempty"`
	Warning   string            `json:"warning,omitempty"`
	Since     time.Time         `json:"since,omitzero"`
	Released  bool              `json:"released,omitempty"`
	Installed *api.Installation `json:"installed,omitempty"`
	// InstalledBy is the rule that picked the disk in Installed.
	InstalledBy api.DiskRule `json:"installedBy,omitzero"`
	// Intact is set on a machine that was provisioned, and has failed before anything could write to its disk.
	Intact   bool          `json:"intact,omitempty"`
	Hardware *api.Hardware `json:"hardware,omitempty"`
	Member   Member        `json:"member,omitzero"`
	Work     *Work         `json:"work,omitempty"`
	Ended    Ended         `json:"ended,omitzero"`
	// PointAtDisk is set from the installer's last report until the BMC has been told to boot the disk.
	PointAtDisk bool `json:"pointAtDisk,omitempty"`
	// Unstored is set, in memory, from a change that could not be stored until one that could.
	Unstored bool `json:"-"`
}

// New is the state of a machine that has just been applied.
var New = State{Phase: api.PhaseAvailable}

// Work is an attempt, or a change of power that must outlast a restart.
type Work struct {
	Purpose api.Purpose `json:"purpose"`
	Stage   api.Stage   `json:"stage"`
	Ticket  string      `json:"ticket"`
	Opened  time.Time   `json:"opened"`
	Goal    string      `json:"goal"` // as the operator was told

	// Machine and Profile are what the operator confirmed. Machine has no BMC, and is nil without an attempt.
	Machine *api.Machine `json:"machine,omitempty"`
	Profile Pin          `json:"profile,omitzero"`
	// Disk and AllDisks are what the agent may erase. Rule is what the profile or the machine said.
	Rule     api.DiskRule `json:"rule,omitzero"`
	Disk     api.DiskRule `json:"disk,omitzero"`
	AllDisks bool         `json:"allDisks,omitempty"`
	// FirstBoot is set where the installed system reports.
	FirstBoot bool `json:"firstBoot,omitempty"`

	// Drain is set where the machine has to leave its cluster first, and Founds where its system is to start that.
	Drain  bool `json:"drain,omitempty"`
	Founds bool `json:"founds,omitempty"`
	// HoldsControlPlane is set on the one controller of a cluster that may be taken out of service.
	HoldsControlPlane bool `json:"holdsControlPlane,omitempty"`

	Stagger    api.Duration `json:"stagger,omitempty"`
	Timeout    api.Duration `json:"timeout"`
	Deadline   time.Time    `json:"deadline,omitzero"`
	ManualStep string       `json:"manualStep,omitempty"`

	Tries    int       `json:"tries,omitempty"`
	MaxTries int       `json:"maxTries"`
	LastTry  time.Time `json:"lastTry,omitzero"`
	// RestartAt is when a machine that has not reached its installer is started afresh, and Restarts how often it was.
	RestartAt time.Time `json:"restartAt,omitzero"`
	Restarts  int       `json:"restarts,omitempty"`
	// OwnBoot is set where the profile boots something of its own, which may write to a disk without a word.
	OwnBoot bool `json:"ownBoot,omitempty"`
	// Agent is set where the installer writes nothing before it was given a job, and Writing once an installer has said that it is at it.
	Agent   bool `json:"agent,omitempty"`
	Writing bool `json:"writing,omitempty"`
	// Vendor is set where that is the installer of an OS, and not the agent.
	Vendor bool `json:"vendor,omitempty"`
	// AgentBoot is the boot of the agent that was last given the job.
	AgentBoot string `json:"agentBoot,omitempty"`
	// Looping is set once the machine has come back for a try that it does not have.
	Looping bool `json:"looping,omitempty"`

	Before Before `json:"before"`
}

// Pin names one revision of a profile for good, even if the profile is deleted and made again.
type Pin struct {
	Name     string `json:"name"`
	Revision uint64 `json:"revision"`
	Version  uint64 `json:"version"` // of the store
}

// Before is what a cancel goes back to, if no disk was touched.
type Before struct {
	Phase     api.Phase `json:"phase"`
	Reason    string    `json:"reason,omitempty"`
	Since     time.Time `json:"since,omitzero"`
	Released  bool      `json:"released,omitempty"`
	InService bool      `json:"inService,omitempty"`
}

// Ended is the last work that its installer finished, so that a report may come twice, or late.
type Ended struct {
	Ticket string `json:"ticket"`
	// Unbooted is set while the installed system's report is all that is missing.
	Unbooted bool `json:"unbooted,omitempty"`
	// Unreported is the profile of an installer that was not heard to finish, and may have.
	Unreported Pin `json:"unreported,omitzero"`
}

// IsAttempt reports whether the machine boots an installer or the agent for w, which may be nil.
func (w *Work) IsAttempt() bool {
	return w != nil && (w.Erases() || w.Purpose == api.PurposeInspect)
}

// Erases reports whether w writes to a disk.
func (w *Work) Erases() bool { return w.Purpose == api.PurposeInstall || w.Purpose == api.PurposeWipe }

// Overdue reports whether the deadline has passed, whether or not that is stored yet.
func (w *Work) Overdue(now time.Time) bool { return !w.Deadline.IsZero() && !now.Before(w.Deadline) }

// Due is when time alone next changes w, which may be nil. It is the zero time for never.
func (w *Work) Due() time.Time {
	switch {
	case w == nil:
		return time.Time{}
	case !w.RestartAt.IsZero() && w.RestartAt.Before(w.Deadline):
		return w.RestartAt
	}
	return w.Deadline
}

// isUnstarted reports whether the machine has yet to be switched off for w.
func (w *Work) isUnstarted() bool {
	return w.IsPreparing() || w.Stage == api.StageStopping
}

// IsPreparing reports whether neither a BMC nor a person has been told to do anything for w yet.
func (w *Work) IsPreparing() bool {
	return w.Stage == api.StageFetching || w.Stage == api.StageDraining
}

// mayHaveErased reports whether anything that writes to a disk has been started.
func (w *Work) mayHaveErased() bool {
	return w.Erases() && (w.Writing || (w.OwnBoot && w.Tries > 0))
}

// HasTry reports whether the installer may be booted now.
func (w *Work) HasTry(now time.Time) bool { return w.Tries < w.MaxTries || w.isSameBoot(now) }

// isSameBoot allows for iPXE's fetching its script again, as from a second port.
func (w *Work) isSameBoot(now time.Time) bool {
	return w.Tries > 0 && now.Sub(w.LastTry) < 10*time.Second
}

// Pins reports whether machine is still as it was confirmed, apart from its BMC.
func (w *Work) Pins(machine *api.Machine) bool {
	pinned, _ := json.Marshal(w.Machine) // a machine holds nothing that JSON cannot
	current, _ := json.Marshal(withoutBMC(machine))
	return !w.IsAttempt() || bytes.Equal(pinned, current)
}

func withoutBMC(machine *api.Machine) *api.Machine {
	bare := *machine
	bare.BMC = nil
	return &bare
}

// InService reports whether the machine may be running a system that someone depends on.
func (s State) InService() bool { return s.Phase == api.PhaseProvisioned || s.Intact }

// Busy reports whether the daemon has anything to do, or to wait for.
func (s State) Busy() bool { return s.Work != nil || s.PointAtDisk }

// Status is the state as the API shows it, without the ticket.
func (s State) Status() *api.MachineStatus {
	status := &api.MachineStatus{
		Phase: s.Phase, Reason: s.Reason, Warning: s.Warning, Since: s.Since, Released: s.Released, Installed: s.Installed, Hardware: s.Hardware,
		Pool: s.Member.Pool, Owner: s.Member.Owner,
	}
	if w := s.Work; w.IsAttempt() {
		status.Attempt = &api.Attempt{
			Purpose: w.Purpose, Stage: w.Stage, Profile: w.Profile.Name, Revision: w.Profile.Revision,
			Opened: w.Opened, Deadline: w.Deadline, Tries: w.Tries, MaxTries: w.MaxTries, ManualStep: w.ManualStep,
		}
	} else if w != nil {
		status.Pending = w.Purpose
	}
	return status
}

// Change is a new state, and what the timeline says of it. Without a Message it says nothing.
type Change struct {
	State
	Message string
	Failed  bool
}

// enter puts the machine in a phase, with no work.
func (s State) enter(phase api.Phase, now time.Time) State {
	if s.Phase != phase {
		s.Since = stamp(now)
	}
	s.Phase, s.Reason, s.Warning, s.Released, s.Intact, s.Work = phase, "", "", false, false, nil
	return s
}

// undo ends the work, and goes back to where the machine stood before it.
func (s State) undo() State {
	b := s.Work.Before
	s.Phase, s.Reason, s.Since, s.Released, s.Intact, s.Work = b.Phase, b.Reason, b.Since, b.Released, b.InService && b.Phase == api.PhaseFailed, nil
	return s
}

// edit changes a copy of the work.
func (s State) edit(change func(*Work)) State {
	work := *s.Work
	change(&work)
	s.Work = &work
	return s
}

// stamp is a time as it is after being stored.
func stamp(now time.Time) time.Time { return now.UTC().Truncate(time.Millisecond) }
