package api

import "time"

// Action is what the server does with a machine that boots from the network.
type Action string

// The actions.
const (
	ActionIgnore  Action = "ignore"  // it gets no answer
	ActionLocal   Action = "local"   // it is sent to its own disk
	ActionLive    Action = "live"    // it boots its profile
	ActionInstall Action = "install" // it boots what writes to its disk, for an open attempt
	ActionInspect Action = "inspect" // it boots the agent, which only reads
)

// Arch is a processor architecture, as templates see it in .Arch.
type Arch string

// The architectures.
const (
	AMD64 Arch = "amd64"
	ARM64 Arch = "arm64"
)

// Firmware is what a machine starts with, which decides the loader that it can run.
type Firmware string

// The firmwares that have a default loader.
const (
	BIOS      Firmware = "bios"
	UEFI      Firmware = "uefi" // on x86-64
	UEFIARM64 Firmware = "uefi-arm64"
)

// Step is one thing that happens in a boot.
type Step string

// The steps, in their usual order.
const (
	StepIgnored  Step = "ignored" // an unknown MAC asked to boot
	StepOffer    Step = "offer"   // DHCP named a loader or a script
	StepLease    Step = "lease"   // the machine asked for an address that it was offered, or could get none
	StepLoader   Step = "loader"  // the firmware downloaded iPXE, a shim or GRUB
	StepRouter   Step = "router"  // iPXE's wait for an IPv6 router was ended
	StepScript   Step = "script"
	StepKernel   Step = "kernel"
	StepInitrd   Step = "initrd"
	StepFile     Step = "file"     // the loader downloaded some other asset
	StepConfig   Step = "config"   // Ignition downloaded its config
	StepProgress Step = "progress" // the installer is at work
	StepReport   Step = "report"   // the installer, or the installed system, said how it ended
	StepPower    Step = "power"    // the daemon used the BMC; no part of a boot
	StepPhase    Step = "phase"    // work was opened or ended; no part of a boot
	StepLookup   Step = "lookup"   // something else, such as curl, asked in the machine's name; no part of a boot
)

// Event is one step on a machine's timeline.
type Event struct {
	ID         uint64    `json:"id" doc:"Grows with each event."`
	Time       time.Time `json:"time" doc:"When the step ended."`
	Machine    string    `json:"machine,omitempty" doc:"Empty for an unknown MAC."`
	MAC        MAC       `json:"mac"`
	Step       Step      `json:"step"`
	DurationMS float64   `json:"durationMs" doc:"From the request to the end of the reply."`
	Address    string    `json:"address,omitempty" doc:"The client's IP address, where it had one."`
	Message    string    `json:"message"`
	Failed     bool      `json:"failed,omitempty"`
}

// BootState tells whether a boot has come to its end.
type BootState string

// The states of a boot.
const (
	BootRunning  BootState = "running"  // its next step is not overdue yet
	BootStopped  BootState = "stopped"  // a step failed or is overdue
	BootComplete BootState = "complete" // the machine has all that it needs from the server
)

// Progress is how far a boot came.
type Progress struct {
	State BootState `json:"state"`
	Step  Step      `json:"step" doc:"The last step seen."`
	Time  time.Time `json:"time"`
}

// LastBoot is a machine's latest boot.
type LastBoot struct {
	Progress
	Events []Event `json:"events"`
}

// Explanation says what a machine would get and why, and what became of its last boot.
type Explanation struct {
	Machine  string          `json:"machine,omitempty" doc:"Empty for an unknown MAC."`
	MACs     []MAC           `json:"macs"`
	Phase    Phase           `json:"phase,omitempty"`
	Action   Action          `json:"action"`
	Profile  string          `json:"profile,omitempty"`
	Reasons  []string        `json:"reasons"`
	Matchbox *MatchboxChoice `json:"matchbox,omitempty" doc:"Where a Matchbox folder is served, and the machine is not the inventory's own."`
	Problems []string        `json:"problems,omitempty" doc:"What would stop a boot that started now."`
	LastBoot *LastBoot       `json:"lastBoot,omitempty" doc:"Absent if the machine has not been heard."`
	Summary  string          `json:"summary" doc:"Where the last boot stopped."`
	Cause    string          `json:"cause,omitempty" doc:"The likely cause, and what to do."`
}
