package api

// CheckStatus is how one of doctor's checks came out.
type CheckStatus string

// The outcomes. Only CheckFailed makes doctor fail.
const (
	CheckOK      CheckStatus = "ok"
	CheckWarning CheckStatus = "warn"
	CheckFailed  CheckStatus = "fail"
	CheckSkipped CheckStatus = "skip"
)

// Check is one line of `firesteel doctor`.
type Check struct {
	Status  CheckStatus `json:"status"`
	Name    string      `json:"name"`
	Message string      `json:"message"` // what was found and, for a problem, the way out
}

// Checkup is what the inventory needs of the daemon's files.
type Checkup struct {
	DHCP     string    `json:"dhcp,omitempty" doc:"The daemon's --dhcp."`
	Machines int       `json:"machines"`
	Profiles int       `json:"profiles"`
	Loaders  []string  `json:"loaders,omitempty" doc:"Those that machines and profiles call for, as FIRMWARE=PATH where the firmware is known."`
	Problems []Finding `json:"problems,omitempty" doc:"What would stop a machine's boot, such as a missing file. The list is cut at 20."`
	Unused   []Finding `json:"unused,omitempty" doc:"Likewise, for the profiles that no machine has."`
}
