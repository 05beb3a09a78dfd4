package inventory

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/profiles"
	"github.com/firesteel/firesteel/server/internal/bootstrap"
	"github.com/firesteel/firesteel/server/internal/lifecycle"
	"github.com/firesteel/firesteel/server/internal/pki"
)

const (
	defaultTokenLifetime = 2 * time.Hour
	// The tokens of any further machines go through the cluster's API.
	maxInvited = 500
)

// Keys returns those of a cluster: its own, or those in the Secret that it names.
func (v *View) Keys(cluster *api.Cluster) (*pki.Keys, error) {
	own, _ := v.keys.Get(nameKey(cluster.Name))
	if cluster.Existing == "" {
		return own, nil
	}
	secret := v.Get(api.KindSecret, cluster.Existing)
	if secret == nil {
		return nil, errors.New(v.NotFound(api.KindSecret, cluster.Existing))
	}
	read, err := secret.clusterKeys()
	if err != nil {
		return nil, fmt.Errorf("the Secret %q: %w", cluster.Existing, err)
	}
	keys := *read
	keys.TokenKey = own.TokenKey
	return &keys, nil
}

// ClusterID tells the cluster of that name from any earlier one. It is "" if there is none.
func (v *View) ClusterID(name string) string {
	keys, ok := v.keys.Get(nameKey(name))
	if !ok {
		return ""
	}
	return fmt.Sprintf("%.8x", sha256.Sum256(keys.TokenKey))
}

// IsStarted reports whether the cluster of that name may be running.
func (v *View) IsStarted(cluster string) bool {
	return v.ClusterState(cluster).Started || cmp.Or(v.Cluster(cluster), &api.Cluster{}).Existing != ""
}

// Founds reports whether the next install of a machine is to start its cluster. Whichever install had that task
// before loses it, and its system is refused when it asks leave.
func (v *View) Founds(machine string, force bool) bool {
	member := v.State(machine).Member
	if member.Role != api.RoleController || v.IsStarted(member.Cluster) {
		return false
	}
	cluster := v.ClusterState(member.Cluster)
	founder := v.State(cluster.Founder)
	if v.FounderIsStale(member.Cluster) {
		return true
	}
	if cluster.Booted {
		return force && (cluster.Founder == machine || founder.Member.Has.Ticket != cluster.Ticket)
	}
	return cluster.Founder == machine || !founder.Work.Holds(cluster.Ticket)
}

// Settings returns a node's cluster as an edition has it, and its settings with the machine's own merged in.
func (v *View) Settings(machine *api.Machine, edition lifecycle.Edition) (*api.Cluster, api.Kubernetes) {
	cluster := *v.Cluster(v.State(machine.Name).Member.Cluster)
	if r := v.recipes.get(edition.Recipe); r != nil && r.Cluster != nil {
		manifests := cluster.Manifests
		cluster = *r.Cluster
		cluster.Version, cluster.Manifests = edition.Version, manifests
	} else if pool := v.PoolOf(machine); pool != nil { // it was adopted
		cluster.Kubernetes = bootstrap.Merge(cluster.Kubernetes, pool.Kubernetes)
	}
	return &cluster, bootstrap.Merge(cluster.Kubernetes, machine.Kubernetes)
}

// Invitation is the install of a node that has yet to join, and when its token expires. That is a set time after
// the attempt's end, or after the cluster has first answered if that was later.
func (v *View) Invitation(state lifecycle.State, now time.Time) (install lifecycle.Install, expires time.Time, ok bool) {
	member, cluster := state.Member, v.ClusterState(state.Member.Cluster)
	switch w := state.Work; {
	case w != nil && w.Purpose == api.PurposeInstall:
		install, expires = member.Opened, cmp.Or(w.Deadline, now.Add(time.Duration(w.Timeout)))
	case member.Joined || member.Has.Ticket == "" || member.Has != member.Opened || state.Installed == nil || state.IsLeaving():
		return install, expires, false
	default:
		install, expires = member.Has, state.Installed.Time
		for _, later := range []time.Time{state.Since, cmp.Or(cluster.Answered, now)} {
			if later.After(expires) {
				expires = later
			}
		}
	}
	expires = expires.Add(v.TokenLifetime(member.Cluster)).Truncate(time.Second)
	return install, expires, install.Ticket != cluster.Ticket
}

// TokenLifetime is how long the tokens of a cluster outlive their attempts.
func (v *View) TokenLifetime(cluster string) time.Duration {
	return cmp.Or(time.Duration(v.Cluster(cluster).TokenLifetime), defaultTokenLifetime)
}

// Node gives the files and units that make machine a node: those of the attempt with the host's ticket, or else
// those that its next would get, with a token that opens nothing.
func (v *View) Node(machine *api.Machine, host profiles.Host) (api.System, error) {
	return v.node(machine, host, v.State(machine.Name).Work.Holds(host.Ticket), v.Keys)
}

func (v *View) node(machine *api.Machine, host profiles.Host, ofAttempt bool, keysOf func(*api.Cluster) (*pki.Keys, error)) (api.System, error) {
	state, now := v.State(machine.Name), time.Now()
	node := bootstrap.Node{Name: machine.NodeName(), Role: state.Member.Role, Arch: host.Arch, OS: host.OS, ReadOnly: host.ReadOnly, Server: host.Server}
	edition, pool := state.Member.Opened.Edition, v.PoolOf(machine)
	switch {
	case ofAttempt:
		node.Founds = state.Work.Founds
	case pool == nil:
		return api.System{}, errors.New("the machine has left its pool")
	default:
		edition, node.Founds = v.Next(pool), v.Founds(machine.Name, false)
	}
	node.Cluster, node.Settings = v.Settings(machine, edition)
	if faults := bootstrap.Check(node.Cluster, machine.Kubernetes); len(faults) > 0 {
		return api.System{}, &profiles.Fault{InMachine: true, Field: faults[0].Field, Message: faults[0].Message}
	}
	var err error
	if node.Keys, err = keysOf(v.Cluster(state.Member.Cluster)); err != nil {
		return api.System{}, err
	}
	if node.Founds {
		node.FoundURL, node.Invited = host.FoundURL, v.invited(machine, node.Keys, now)
	} else {
		node.Token = node.Keys.Token(host.Ticket, node.Role, time.Time{})
	}
	return bootstrap.System(node)
}

// invited is the tokens that a cluster starts with, so that it forms even if this daemon cannot reach it.
func (v *View) invited(founder *api.Machine, keys *pki.Keys, now time.Time) (tokens []pki.Token) {
	_, least, _ := v.Invitation(v.State(founder.Name), now)
	for machine, state := range v.Nodes(v.State(founder.Name).Member.Cluster, "") {
		if install, expires, ok := v.Invitation(state, now); ok && machine.Name != founder.Name && len(tokens) < maxInvited {
			if expires.Before(least) {
				expires = least
			}
			tokens = append(tokens, keys.Token(install.Ticket, state.Member.Role, expires))
		}
	}
	return tokens
}

// ServerURL is the address of a cluster's API.
func ServerURL(cluster *api.Cluster) string {
	host, port := cluster.Address()
	return "https://" + net.JoinHostPort(host, strconv.Itoa(port))
}
