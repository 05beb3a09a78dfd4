package api

// Verb is something that an operator tells machines to do.
type Verb string

// The verbs.
const (
	VerbProvision Verb = "provision"
	VerbRelease   Verb = "release"
	VerbCancel    Verb = "cancel"
	VerbAccept    Verb = "accept"
	VerbAdopt     Verb = "adopt"
	VerbInspect   Verb = "inspect"
	VerbTrust     Verb = "trust" // pin the certificate that the BMC shows
)

// Targets picks machines, either by name or MAC, or by their labels.
type Targets struct {
	Machines []string `json:"machines,omitempty" doc:"If any of them refuses the verb, none is changed."`
	Selector string   `json:"selector,omitempty" doc:"Machines that refuse the verb are skipped."`
}

// CommandOptions changes what a verb does. A verb refuses those that are not its own.
type CommandOptions struct {
	DryRun    bool     `query:"dryRun" doc:"Say what would be done, without doing it."`
	Confirm   bool     `query:"confirm" doc:"Needed to erase a disk, to restart a machine that is provisioned, or to release one by a selector."`
	Plan      string   `query:"plan" doc:"The plan of a dry run. The command is refused if it would now do anything else."`
	Stagger   Duration // provision, release, inspect: the least time between two machines; 0 for the default, which is 1s
	Reinstall bool     `query:"reinstall" doc:"provision: let a selector take machines that are provisioned."`
	Wipe      bool     `query:"wipe" doc:"release: wipe the system's disk."`
	AllDisks  bool     `query:"allDisks" doc:"release, with wipe: wipe every disk that is not removable."`
	Name      string   `query:"name" doc:"accept, adopt: the name for one discovered machine."`
	Profile   string   `query:"profile" doc:"accept, adopt: the profile for discovered machines."`
	Pool      string   `query:"pool" doc:"adopt: the pool that the machines become part of, untouched."`
	Force     bool     `query:"force" doc:"provision, release, inspect: do not drain a node, nor take a controller out of etcd."`
	Replace   bool     `query:"replace" doc:"trust: replace a fingerprint that is already pinned."`
}

// The further outcomes of a command.
const (
	Skipped Outcome = "skipped" // a selector matched it, and it refuses the verb
	Failed  Outcome = "failed"  // its BMC could not be asked
)

// Effect is what a command does to one machine.
type Effect struct {
	Machine      string  `json:"machine"`
	Outcome      Outcome `json:"outcome" enum:"created,updated,unchanged,skipped,failed"`
	Phase        Phase   `json:"phase" doc:"After the command."`
	Message      string  `json:"message"`
	ManualStep   string  `json:"manualStep,omitempty" doc:"What someone has to do at the machine."`
	Erases       string  `json:"erases,omitempty" doc:"The disks whose content is lost, in words."`
	NeedsConfirm bool    `json:"needsConfirm,omitempty"`
}

// CommandResult is the reply to a command. Work that it starts goes on afterwards.
type CommandResult struct {
	DryRun   bool      `json:"dryRun"`
	Plan     string    `json:"plan,omitempty" doc:"Set if any effect needs confirming. It stands for those effects."`
	Effects  []Effect  `json:"effects" nullable:"false"`
	Warnings []Finding `json:"warnings,omitempty"`
}
