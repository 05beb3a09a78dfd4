package api

import "time"

// Phase is where a machine stands in its life.
type Phase string

// The phases.
const (
	PhaseDiscovered   Phase = "discovered" // seen, and not yet accepted
	PhaseAvailable    Phase = "available"
	PhaseProvisioning Phase = "provisioning"
	PhaseProvisioned  Phase = "provisioned"
	PhaseReleasing    Phase = "releasing"
	PhaseFailed       Phase = "failed"
)

// MachineStatus is what the server knows of a machine.
type MachineStatus struct {
	Phase     Phase         `json:"phase"`
	Reason    string        `json:"reason,omitempty" doc:"Why it is failed."`
	Warning   string        `json:"warning,omitempty" doc:"Why its last work fell short, where that did not make it failed."`
	Since     time.Time     `json:"since,omitzero" doc:"When the phase began."`
	Released  bool          `json:"released,omitempty" doc:"It was released, and has not been accepted or provisioned since."`
	Pool      string        `json:"pool,omitempty" doc:"The pool that has claimed it."`
	Owner     string        `json:"owner,omitempty" doc:"Whoever has claimed it through the API."`
	Profile   string        `json:"profile,omitempty" doc:"That pool's or that owner's."`
	Attempt   *Attempt      `json:"attempt,omitempty"`
	Pending   Purpose       `json:"pending,omitempty" doc:"Work under way that needs no attempt: reboot or shutdown."`
	Installed *Installation `json:"installed,omitempty"`
	Running   *Running      `json:"running,omitempty"`
	Hardware  *Hardware     `json:"hardware,omitempty"`
	LastBoot  *Progress     `json:"lastBoot,omitempty"`
	Power     *PowerReading `json:"power,omitempty" doc:"What its BMC showed last. Absent if that was not asked since the daemon started."`
}

// Purpose is what work on a machine is for.
type Purpose string

// The purposes. The first three are attempts.
const (
	PurposeInstall  Purpose = "install"
	PurposeWipe     Purpose = "wipe"
	PurposeInspect  Purpose = "inspect"
	PurposeReboot   Purpose = "reboot" // into a profile that runs in RAM
	PurposeShutdown Purpose = "shutdown"
)

// Stage is how far an attempt has come.
type Stage string

// The stages, in order. A machine that its BMC can start from the network skips StageWaiting.
const (
	StageFetching  Stage = "fetching" // the files of its OS are not in the cache yet
	StageDraining  Stage = "draining" // it is being taken out of its cluster
	StageStopping  Stage = "stopping" // it waits for its turn, or is being switched off
	StageStarting  Stage = "starting"
	StageWaiting   Stage = "waiting" // for someone to boot it from the network
	StageBooting   Stage = "booting"
	StageRunning   Stage = "running"   // the installer has reported
	StageFirstBoot Stage = "firstBoot" // the installer is done, and the installed system has yet to report
)

// Attempt is open work for which a machine is served an installer or the agent.
type Attempt struct {
	Purpose    Purpose   `json:"purpose"`
	Stage      Stage     `json:"stage"`
	Profile    string    `json:"profile,omitempty"`
	Revision   uint64    `json:"revision,omitempty" doc:"Of the profile. Later edits do not reach the attempt."`
	Opened     time.Time `json:"opened"`
	Deadline   time.Time `json:"deadline,omitzero" doc:"Absent until the machine is switched on, or first heard."`
	Tries      int       `json:"tries" doc:"How often the machine has booted the installer."`
	MaxTries   int       `json:"maxTries"`
	ManualStep string    `json:"manualStep,omitempty" doc:"What someone has to do at the machine."`
}

// Installation is the last install that finished on a machine, or its adoption.
type Installation struct {
	Profile  string    `json:"profile,omitempty" doc:"Empty for a machine that was adopted."`
	Revision uint64    `json:"revision,omitempty"`
	Time     time.Time `json:"time"`
	Disk     *Disk     `json:"disk,omitempty" doc:"As the agent reported it."`
}
