package lifecycle

import (
	"time"

	"github.com/firesteel/firesteel/api"
)

// PoolState is where a pool stands. It is stored as JSON.
type PoolState struct {
	Recipe  string  `json:"recipe"` // the ID of its settings as they are now
	Rollout Rollout `json:"rollout,omitzero"`
	Paused  bool    `json:"paused,omitempty"` // claims are; only in the state that all pools share
}

// Rollout is a pool's last rollout. Each machine's state has its own part in that.
type Rollout struct {
	State  api.RolloutState `json:"state"`
	Reason string           `json:"reason,omitempty"` // why it halted
	To     Edition          `json:"to"`
	From   Edition          `json:"from,omitzero"` // what an undo goes back to
	// Undone is set by an undo: while the pool stands at that edition, it installs To in its place.
	Undone  Edition   `json:"undone,omitzero"`
	Total   int       `json:"total"`
	Started time.Time `json:"started"`
	Resumed time.Time `json:"resumed,omitzero"`
	Ended   time.Time `json:"ended,omitzero"`
}

// IsOpen reports whether the rollout has begun, and is not complete.
func (r Rollout) IsOpen() bool { return r.State != "" && r.State != api.RolloutComplete }

// ClusterState is where a cluster stands. It is stored as JSON.
type ClusterState struct {
	// Founder is the first controller, and Ticket that of the one install whose system may start the cluster.
	Founder string `json:"founder,omitempty"`
	Ticket  string `json:"ticket,omitempty"`
	// Booted is set once that system has booted.
	Booted bool `json:"booted,omitempty"`
	// Started is set for good before that system is let start the cluster. Until then there certainly is none.
	Started  bool      `json:"started,omitempty"`
	Answered time.Time `json:"answered,omitzero"` // when its API first did
	// Version is the last that all of its controllers ran.
	Version string `json:"version,omitempty"`
}
