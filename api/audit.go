package api

import "time"

// AuditOutcome is how a call in the audit trail has ended.
type AuditOutcome string

// The outcomes.
const (
	AuditStarted   AuditOutcome = "started" // it is under way
	AuditDone      AuditOutcome = "done"
	AuditUnchanged AuditOutcome = "unchanged" // all was already as it asked
	AuditDenied    AuditOutcome = "denied"    // the token's role is too low
	AuditRefused   AuditOutcome = "refused"   // it was invalid, in conflict or unconfirmed
	AuditFailed    AuditOutcome = "failed"    // the daemon or a BMC failed, perhaps after it took effect
	AuditUnknown   AuditOutcome = "unknown"   // the daemon stopped before its end was stored
)

// AuditEntry is one change, one reading of secrets, or one try at either.
type AuditEntry struct {
	ID       string       `json:"id"`
	Time     time.Time    `json:"time" doc:"When it began."`
	Who      string       `json:"who" doc:"A token's name, matchbox: with the name in a client's certificate, or daemon:."`
	TokenID  string       `json:"tokenId,omitempty"`
	Role     TokenRole    `json:"role,omitempty"`
	Address  string       `json:"address,omitempty"`
	Action   string       `json:"action" doc:"The route's operationId, the gRPC method, load or restore."`
	Request  string       `json:"request,omitempty" doc:"The method, path and options; never the body."`
	Kind     string       `json:"kind,omitempty" doc:"Of what the request names."`
	Name     string       `json:"name,omitempty"`
	Selector string       `json:"selector,omitempty"`
	Outcome  AuditOutcome `json:"outcome" enum:"started,done,unchanged,denied,refused,failed,unknown"`
	Status   int          `json:"status,omitempty" doc:"The HTTP status, unless it succeeded."`
	Touched  []Touched    `json:"touched,omitempty" doc:"What it changed, or unless it is done, was about to."`
}

// Touched is the things of one kind that a call changed in one way.
type Touched struct {
	Kind     string   `json:"kind"`
	How      string   `json:"how" doc:"Such as created, updated, deleted, or a machine's new phase. named is for those of a command that changed nothing."`
	Count    int      `json:"count"`
	Names    []string `json:"names,omitempty" doc:"Fewer than count, if the entry would be too large."`
	Revision uint64   `json:"revision,omitempty" doc:"The new one, if this is one resource."`
}

// AuditFilter selects entries. What is left out selects all.
type AuditFilter struct {
	Who     string       `query:"who" maxLength:"253" doc:"A token's name or ID."`
	Action  string       `query:"action" maxLength:"253" doc:"A part of the action, such as provision."`
	Kind    string       `query:"kind" maxLength:"253" doc:"The kind of something that was named or touched."`
	Name    string       `query:"name" maxLength:"4096" doc:"Its name. An entry that had no room for all its names also matches."`
	Outcome AuditOutcome `query:"outcome" enum:"started,done,unchanged,denied,refused,failed,unknown"`
	Since   time.Time    `query:"since"`
	Until   time.Time    `query:"until" doc:"Only what began before this."`
	After   string       `query:"after" pattern:"^[0-9]{19}$" doc:"The next of the page before."`
	Limit   int          `query:"limit" default:"100" minimum:"1" maximum:"10000"`
}
