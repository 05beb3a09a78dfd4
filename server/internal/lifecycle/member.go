package lifecycle

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/netip"
	"time"

	"github.com/firesteel/firesteel/api"
)

// Member is a machine's place in a pool, or with an owner. A release ends it.
type Member struct {
	// Owner has claimed it through the API, with Profile. It is then in no pool.
	Owner   string `json:"owner,omitempty"`
	Profile string `json:"profile,omitempty"`
	// ReportedFrom is the address of the system that was installed for Owner.
	ReportedFrom netip.Addr `json:"reportedFrom,omitzero"`
	// HandedBack is set where Owner's release is to leave it free for the next claim.
	HandedBack bool `json:"handedBack,omitempty"`

	// Pool is "" for a node that has yet to be drained, and whose pool was deleted.
	Pool    string   `json:"pool,omitempty"`
	Cluster string   `json:"cluster,omitempty"`
	Role    api.Role `json:"role,omitempty"`
	// Opened is its last install, and Has the last that was finished. An adopted machine has neither.
	Opened Install `json:"opened,omitzero"`
	Has    Install `json:"has,omitzero"`
	// Joined is set once its node has been Ready, until it is drained or installed again.
	Joined bool `json:"joined,omitempty"`
	Turn   Turn `json:"turn,omitempty"`
	// Confirmed is the machine's Aim when its turn was confirmed.
	Confirmed string `json:"confirmed,omitempty"`
	// Restarted is when it last fetched its script for a restart into RAM, which is the last that is heard of that.
	Restarted time.Time `json:"restarted,omitzero"`
}

// Edition is all that a pool installs with, at one time.
type Edition struct {
	Profile  string `json:"profile"`
	Revision uint64 `json:"revision"`
	// Time tells that revision from one of a later profile by the same name.
	Time    time.Time `json:"time"`
	Recipe  string    `json:"recipe"`            // the ID of the pool's and the cluster's settings
	Version string    `json:"version,omitempty"` // of the cluster
}

// Install is one install of an edition or, for a profile that runs in RAM, one restart into it.
type Install struct {
	Edition
	Ticket string `json:"ticket"`
	Node   string `json:"node,omitempty"` // its name in the cluster
}

// Turn is what a rollout has yet to do with a machine.
type Turn string

// The turns.
const (
	NoTurn      Turn = ""
	TurnDue     Turn = "due"
	TurnCleared Turn = "cleared" // it is due, and someone is ready to restart it by hand
	TurnTaken   Turn = "taken"   // its install was opened, and it has yet to be available
	TurnRetire  Turn = "retire"  // it is to be released, since a spare machine takes its place
	TurnRetired Turn = "retired" // that release was opened
)

// Aim stands for the fields of a machine that decide what an install erases.
func Aim(machine *api.Machine) string {
	text, _ := json.Marshal(api.Machine{MACs: machine.MACs, Disk: machine.Disk}) // it holds nothing that JSON cannot
	return fmt.Sprintf("%.8x", sha256.Sum256(text))
}

// Holder names whoever has claimed the machine, to start a sentence.
func (m Member) Holder() string {
	if m.Owner != "" {
		return "the owner " + m.Owner
	}
	return "a pool"
}

// IsMember reports whether a pool, a cluster or an owner has the machine.
func (s State) IsMember() bool { return s.Member != Member{} }

// IsClaimable reports whether a pool may take the machine, as far as its state goes.
func (s State) IsClaimable() bool {
	return s.Phase == api.PhaseAvailable && !s.Released && s.Work == nil && !s.IsMember()
}

// IsAdopted reports whether the machine runs a system that its pool did not install.
func (s State) IsAdopted() bool { return s.InService() && s.Member.Has == Install{} }

// IsLeaving reports whether the machine's release is under way.
func (s State) IsLeaving() bool { return s.Phase == api.PhaseReleasing }

// MayBeNode reports whether the machine's cluster may know it.
func (s State) MayBeNode() bool {
	phase := s.Phase
	if s.Work != nil {
		phase = s.Work.Before.Phase
	}
	return s.Member.Cluster != "" && phase != api.PhaseAvailable
}

// Version is that of the node on its disk or, before it has one, of the one that it is being given. It is "" if none is known.
func (s State) Version() string {
	if s.Member.Has.Version == "" && s.Work.Holds(s.Member.Opened.Ticket) {
		return s.Member.Opened.Version
	}
	return s.Member.Has.Version
}

// Knows reports whether ticket is that of its last install, or of the last that was finished.
func (m Member) Knows(ticket string) bool {
	return sameTicket(m.Opened.Ticket, ticket) || sameTicket(m.Has.Ticket, ticket)
}

// opened notes the work that an order opens.
func (m Member) opened(o Order, purpose api.Purpose) Member {
	if m.Pool == "" || (purpose != api.PurposeInstall && purpose != api.PurposeReboot) {
		return m
	}
	if m.Opened = (Install{Edition: o.Edition, Ticket: o.Ticket}); m.Cluster != "" {
		m.Opened.Node = o.Machine.NodeName()
	}
	if m.Turn == TurnDue || m.Turn == TurnCleared {
		m.Turn = TurnTaken
	}
	return m
}

// rebooted ends a restart into a profile that runs in RAM.
func (s State) rebooted(now time.Time) State {
	if s.Work = nil; s.IsMember() {
		s.Member.Has, s.Member.Restarted = s.Member.Opened, stamp(now)
	}
	return s
}

// awaitsBoot reports whether the work goes on until the machine is heard, where someone has to start it.
func (s State) awaitsBoot() bool { return s.Work.IsAttempt() || s.Member.Pool != "" }

// TakeControlPlane notes that of its cluster's controllers, this is the one that may be out of service.
func (s State) TakeControlPlane() State {
	return s.edit(func(w *Work) { w.HoldsControlPlane = true })
}
