package api

import (
	"fmt"
	"strings"

	"github.com/firesteel/firesteel/internal/selector"
)

// Pool claims machines that have no profile of their own, and installs its profile on them.
type Pool struct {
	Meta
	Selector Selector       `json:"selector,omitempty" doc:"The machines that it may claim. Left out, any."`
	Prefer   []Preference   `json:"prefer,omitempty" doc:"Those whose weights add up highest are claimed first."`
	SpreadBy string         `json:"spreadBy,omitempty" doc:"A label over whose values its machines are spread evenly. This comes before prefer."`
	Replicas *int           `json:"replicas,omitempty" doc:"Left out, it takes every available machine that matches."`
	Profile  string         `json:"profile"`
	Vars     Vars           `json:"vars,omitempty" doc:"Values for templates, over the profile's and under a machine's."`
	Rollout  *RolloutLimits `json:"rollout,omitempty"`
	Cluster  string         `json:"cluster,omitempty"`
	Role     Role           `json:"role,omitempty" doc:"In its cluster: controller or worker. The default is worker."`
	Kubernetes
	Status *PoolStatus `json:"status,omitempty" readOnly:"true" doc:"Ignored on writes."`
}

// Selector is in Kubernetes' selector syntax. A file may give a map of labels in its place.
type Selector string

// Preference makes some machines a better choice than others.
type Preference struct {
	Selector Selector `json:"selector"`
	Weight   int      `json:"weight,omitempty" doc:"1 to 100. The default is 1."`
}

// Role is a machine's part in a cluster.
type Role string

// The roles.
const (
	RoleController Role = "controller"
	RoleWorker     Role = "worker"
)

// UnmarshalText reads a role in any case.
func (r *Role) UnmarshalText(text []byte) error {
	*r = Role(keyword(text))
	return nil
}

// PoolStatus is how a pool stands.
type PoolStatus struct {
	Machines  int      `json:"machines" doc:"How many it has."`
	Available int      `json:"available" doc:"Those in service, and in a cluster also Ready."`
	Outdated  int      `json:"outdated" doc:"Those installed with an earlier profile, or earlier settings of the pool or its cluster."`
	Failed    int      `json:"failed"`
	Short     int      `json:"short" doc:"How many it lacks."`
	Paused    bool     `json:"paused,omitempty" doc:"After a restore: it claims and releases nothing until claims are resumed."`
	Messages  []string `json:"messages,omitempty" doc:"What is amiss, and what to do about it."`
	Rollout   *Rollout `json:"rollout,omitempty" doc:"The last one, without its machines."`
}

const (
	maxReplicas       = 100_000
	maxPreferences    = 64
	maxWeight         = 100
	maxSelectorLength = 64 << 10
)

// Validate implements Resource.
func (p *Pool) Validate() []Finding {
	var f findings
	f.checkMeta(&p.Meta)
	f.checkName("profile", p.Profile)
	f.checkChoice(p)
	switch {
	case p.Replicas == nil && p.Role == RoleController:
		f.add("replicas", "is missing: a pool of controllers would take every machine that matches; say how many, such as 1 or 3")
	case p.Replicas != nil && (*p.Replicas < 0 || *p.Replicas > maxReplicas):
		f.add("replicas", "use 0 to %d", maxReplicas)
	}
	f.checkRolloutLimits(p.Rollout)
	f.checkRole(p.Role)
	if p.Cluster != "" {
		f.checkName("cluster", p.Cluster)
		f.checkSharedSettings(p.Kubernetes)
	} else if p.Role != "" || p.Kubernetes != (Kubernetes{}) {
		f.add("cluster", "is missing: role, node, k0s and kubeadm have no use without it; name a Cluster, or leave them out")
	}
	return f
}

func (f *findings) checkChoice(p *Pool) {
	f.checkSelector("selector", p.Selector)
	f.checkPreferences(p.Prefer)
	if p.SpreadBy != "" && !isLabelKey(p.SpreadBy) {
		f.add("spreadBy", "give the key of one label, such as rack")
	}
}

func (f *findings) checkPreferences(preferences []Preference) {
	f.checkCount("prefer", len(preferences), maxPreferences)
	for i, preference := range preferences[:min(len(preferences), maxPreferences)] {
		field := fmt.Sprintf("prefer[%d]", i)
		if preference.Selector == "" {
			f.add(field+".selector", "is missing: say which machines are preferred, as in rack=r1")
		}
		f.checkSelector(field+".selector", preference.Selector)
		if preference.Weight < 0 || preference.Weight > maxWeight {
			f.add(field+".weight", "use 1 to %d", maxWeight)
		}
	}
}

func (f *findings) checkSelector(field string, text Selector) {
	if len(text) > maxSelectorLength {
		f.add(field, "is %d bytes long; the limit is %d, so give those machines a label in common", len(text), maxSelectorLength)
	} else if _, err := selector.Parse(string(text)); err != nil {
		f.add(field, "%s", strings.TrimPrefix(err.Error(), "selector "))
	}
}

func (f *findings) checkRole(role Role) {
	switch role {
	case "", RoleController, RoleWorker:
	case "control-plane", "controlplane", "control plane", "master":
		f.add("role", "%s is called controller here; use that", role)
	case "controller+worker":
		f.add("role", "use controller, and have it run pods with k0s: {args: [--enable-worker]}")
	default:
		f.add("role", "%.40q is no role; use controller or worker", role)
	}
}
