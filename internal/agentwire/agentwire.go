// Package agentwire is what the daemon and a machine's installer say to each other. An agent image outlives
// the daemon that it was built with, so these names only ever grow.
//
// Every message is a POST to the report URL, with one of the paths below added. The reply is 2xx once the
// message is durable, 5xx if it should be sent again later, and any other status for good: 410 means that
// the attempt is over. The body of a refusal is a sentence. Sending a message twice does no harm.
package agentwire

import "github.com/firesteel/firesteel/api"

// KernelArgument is the name of the argument whose value is the report URL. That holds a ticket, so it is
// kept out of messages.
const KernelArgument = "firesteel.report"

// OthersArgument names the site's other daemons, each of which takes the same messages: their URLs, with commas between.
const OthersArgument = "firesteel.others"

// Path is the last part of a message's URL.
type Path string

// The messages.
const (
	PathStart    Path = "start"    // a Start in JSON; the reply is a Job
	PathSurvey   Path = "survey"   // in place of a Start, from the installer of an OS; see package survey
	PathProgress Path = "progress" // a line of text for the timeline, or nothing, to learn whether the attempt is still open
	PathDone     Path = "done"     // a Done in JSON, or anything else; also what the bare URL means
	PathFailed   Path = "failed"   // the reason, as text
	// PathFound is where a first controller asks leave to start its cluster.
	PathFound  Path = "found"
	PathBooted Path = "booted" // from the installed system
)

// The limits on a message. The daemon cuts what is longer.
const (
	MaxText  = 2000 // of progress or a reason
	MaxField = 128  // of a text in api.Hardware
	MaxDisks = 256
	MaxNICs  = 64
)

// Start asks for work. The agent writes nothing until it has the reply.
type Start struct {
	// Boot is random, and the same in every Start of one boot.
	Boot     string       `json:"boot"`
	Hardware api.Hardware `json:"hardware"`
}

// Task is the kind of a Job. An agent that does not know it reports a failure.
type Task string

// The tasks.
const (
	Inspect Task = "inspect" // the Start was all: the agent sends no more, and restarts the machine
	Install Task = "install" // the agent writes the image, sends Done, and restarts the machine
	Wipe    Task = "wipe"    // the agent wipes, sends Done, and switches the machine off
)

// Job is the agent's work.
type Job struct {
	Task Task         `json:"task"`
	Disk api.DiskRule `json:"disk,omitzero"`
	// WipeOtherDisks adds every other disk that is not removable.
	WipeOtherDisks bool `json:"wipeOtherDisks,omitempty"`
	// AllDisks, for Wipe, takes every disk that is not removable, and Disk plays no part.
	AllDisks bool `json:"allDisks,omitempty"`

	Image  string `json:"image,omitempty"`  // an http or https URL
	SHA256 string `json:"sha256,omitempty"` // of the file as it is served, in lower-case hex

	Ignition  string            `json:"ignition,omitempty"`  // JSON
	CloudInit map[string]string `json:"cloudInit,omitempty"` // the files of a CIDATA partition, by name
	// EitherConfig is set where the two say the same, and nothing tells which the image reads.
	EitherConfig bool `json:"eitherConfig,omitempty"`

	BeforeReboot []string `json:"beforeReboot,omitempty"` // each for sh -c
	// Confidential is set where those commands may hold a Secret. Their text and output then stay on the machine.
	Confidential bool `json:"confidential,omitempty"`
}

// Done says that the work is complete, and on the disk.
type Done struct {
	Disk *api.Disk `json:"disk,omitempty"` // the one that the rule picked
}
