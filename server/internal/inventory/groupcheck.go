package inventory

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/profiles"
	"github.com/firesteel/firesteel/server/internal/bootstrap"
)

// about is a finding on a resource that the write may or may not hold.
func (p *plan) about(meta *api.Meta, field, format string, args ...any) api.Finding {
	if document := p.documents[recordKey(meta)]; document != nil {
		return document.Finding(field, 0, fmt.Sprintf(format, args...))
	}
	return api.Finding{Kind: meta.Kind, Name: meta.Name, Field: field, Message: fmt.Sprintf(format, args...)}
}

func (p *plan) failOn(meta *api.Meta, field, format string, args ...any) {
	p.faults = append(p.faults, p.about(meta, field, format, args...))
}

// checkGroups checks pools and clusters against what they refer to, and against the machines that they have.
func (p *plan) checkGroups() {
	editsOf(p, func(e edit, _, after *api.Machine) {
		if after != nil && after.Profile != "" && p.next.State(after.Name).IsMember() {
			p.fail(e.document, "profile", "cannot be given to a machine that %s has claimed; release it first, or leave this out", p.next.State(after.Name).Member.Holder())
		}
	})
	editsOf(p, p.checkClusterEdit)
	editsOf(p, p.checkPoolEdit)
	if !p.edited(api.KindPool, api.KindCluster, api.KindProfile, api.KindSecret) {
		return
	}
	for cluster := range p.next.Clusters() {
		if _, err := p.next.Keys(cluster); err != nil {
			p.failOn(&cluster.Meta, "existing", "%v", err)
		}
	}
	for pool := range p.next.Pools() {
		profile, cluster := p.next.Profile(pool.Profile), p.next.Cluster(pool.Cluster)
		switch {
		case profile == nil:
			p.failOn(&pool.Meta, "profile", "%s", p.next.NotFound(api.KindProfile, pool.Profile))
		case pool.Cluster == "":
		case cluster == nil:
			p.failOn(&pool.Meta, "cluster", "%s", p.next.NotFound(api.KindCluster, pool.Cluster))
		case profile.Spec().Install == nil:
			p.failOn(&pool.Meta, "profile", "%q has no install, and a cluster's nodes keep their keys on a disk", pool.Profile)
		case len(p.faults) == 0 && (p.isNew(pool) || p.isNew(cluster) || p.isNew(profile.Spec()) || cluster.Existing != ""):
			p.checkNodes(pool, cluster)
		}
	}
}

func (p *plan) isNew(resource api.Resource) bool {
	meta := resource.Metadata()
	return p.base.Get(meta.Kind, meta.Name) != p.next.Get(meta.Kind, meta.Name)
}

// checkNodes finds what would go wrong on any machine of a pool, even before it has one.
func (p *plan) checkNodes(pool *api.Pool, cluster *api.Cluster) {
	for _, fault := range bootstrap.Check(cluster, pool.Kubernetes) {
		p.failOn(&pool.Meta, fault.Field, "%s", fault.Message)
	}
	keys, _ := p.next.Keys(cluster)
	if RoleOf(pool) == api.RoleController && cluster.Distribution == api.DistributionKubeadm && !keys.Complete() {
		p.failOn(&pool.Meta, "role", "a kubeadm controller needs all of its cluster's keys, and the Secret %q lacks some; the manual lists them", cluster.Existing)
	}
	profile, _ := p.next.Resolve(p.next.Latest(pool))
	if _, err := profile.Check(); err != nil && asFault(err).InCluster {
		p.failOn(&cluster.Meta, asFault(err).Field, "%s", asFault(err).Message)
	}
	if !profile.ReportsFirstBoot(&api.Machine{}) && p.isNew(pool) {
		p.result.Warnings = append(p.result.Warnings, p.about(&pool.Meta, "profile",
			"%q has neither os nor install.image, so the node's setup is in the config that its own installer gets, which must hand it on", pool.Profile))
	}
	if len(p.faults) > 0 {
		return
	}
	sample := bootstrap.Node{
		Cluster: cluster, Settings: bootstrap.Merge(cluster.Kubernetes, pool.Kubernetes), Name: "sample", Role: RoleOf(pool), Arch: api.AMD64,
		Server: p.config.Site.URL(), Keys: keys, Founds: RoleOf(pool) == api.RoleController && cluster.Existing == "", FoundURL: p.config.Site.URL(),
		Token: keys.Token(profiles.SampleTicket, RoleOf(pool), p.next.Latest(pool).Time),
	}
	if _, err := bootstrap.System(sample); err != nil {
		p.failOn(&pool.Meta, "", "%v", err)
	}
}

func (p *plan) checkPoolEdit(e edit, before, after *api.Pool) {
	if after == nil {
		return
	}
	if RoleOf(after) == api.RoleController && after.Replicas != nil && *after.Replicas > 0 && *after.Replicas%2 == 0 {
		p.warn(e.document, "replicas", "with an even number of controllers, etcd outlasts no more failures than with one fewer")
	}
	if cluster := p.next.Cluster(after.Cluster); cluster != nil && cluster.Existing == "" &&
		!slices.ContainsFunc(p.next.PoolsOf(cluster.Name), func(pool *api.Pool) bool { return RoleOf(pool) == api.RoleController }) {
		p.warn(e.document, "role", "cluster %q has no pool with role: controller, so these workers have nothing to join", cluster.Name)
	}
	if before == nil || (strings.EqualFold(before.Cluster, after.Cluster) && RoleOf(before) == RoleOf(after)) {
		return
	}
	for range p.next.Members(after.Name) {
		p.fail(e.document, "cluster", "neither the cluster nor the role of a pool with machines can change; make another pool")
		break
	}
}

func (p *plan) checkClusterEdit(e edit, before, after *api.Cluster) {
	if after == nil {
		return
	}
	for _, fault := range bootstrap.Check(after, after.Kubernetes) {
		p.fail(e.document, fault.Field, "%s", fault.Message)
	}
	if before == nil || before.Endpoint != after.Endpoint {
		p.warnOfEndpoint(e, after)
	}
	if before == nil {
		return
	}
	for field, changed := range map[string]bool{"distribution": before.Distribution != after.Distribution, "existing": (before.Existing == "") != (after.Existing == "")} {
		if changed {
			p.fail(e.document, field, "cannot change; for that, delete the cluster and apply it anew")
		}
	}
	state := p.next.ClusterState(after.Name)
	started := state.Started && after.Existing == ""
	if field := fixedField(before, after); field != "" && started {
		p.fail(e.document, field, "cannot change once the cluster has started; for that, delete it and apply it anew")
	} else if field != "" && state.Founder != "" {
		p.warn(e.document, field, "does not reach the machines that are installed or being installed, so none of them will start the cluster; provision them again")
	}
	if started && !sameSpec(&api.Cluster{Manifests: before.Manifests}, &api.Cluster{Manifests: after.Manifests}) {
		p.warn(e.document, "manifests", "are applied only when the cluster starts, which it has; use kubectl")
	}
	if before.Release() != after.Release() && p.next.IsStarted(after.Name) {
		if err := p.next.checkVersion(after.Name, after.Release()); err != nil {
			p.fail(e.document, "version", "%v", err)
		}
	}
}

func (p *plan) warnOfEndpoint(e edit, cluster *api.Cluster) {
	host, port := cluster.Address()
	_, notAddress := netip.ParseAddr(host)
	ports := fmt.Sprint("port ", port)
	if cluster.Distribution == api.DistributionK0s {
		ports = fmt.Sprintf("the ports %d, 8132 and 9443", port)
	}
	switch {
	case cluster.Existing != "":
	case cluster.VIP == nil:
		p.warn(e.document, "endpoint", "%s must point at the controllers, the first one to begin with, or at a load balancer in front of them for %s; "+
			"vip: would set up such an address", host, ports)
	case notAddress != nil:
		address, _, _ := strings.Cut(cluster.VIP.Address, "/")
		p.warn(e.document, "endpoint", "%s must point at %s, for the nodes and for this server", host, address)
	}
}

// checkNodeNames refuses a write after which a node would have no name, or the same as another.
func (p *plan) checkNodeNames() {
	clusters := map[string]bool{}
	for _, m := range p.draft.moves {
		if !p.base.State(m.machine.Name).IsMember() {
			clusters[m.Member.Cluster] = true
		}
	}
	editsOf(p, func(_ edit, before, after *api.Machine) {
		clusters[p.next.State(cmp.Or(after, before).Name).Member.Cluster] = true
	})
	for cluster := range clusters {
		owners := map[string]string{}
		for machine, state := range p.next.Nodes(cluster, "") {
			named := api.Machine{Meta: api.Meta{Name: machine.Name}, MACs: machine.MACs}
			if named.Node = (&api.Node{Name: machine.NodeName()}); len(named.Validate()) > 0 {
				p.failOn(&machine.Meta, "node.name", "is needed, since the machine's own name is too long for a node, or is no host name")
			}
			for _, name := range []string{machine.NodeName(), state.Member.Has.Node} {
				if other := owners[name]; name != "" && other != "" && other != machine.Name {
					p.failOn(&machine.Meta, "node.name", "%q is already the node of machine %q, in cluster %q", name, other, cluster)
					break
				}
				owners[name] = machine.Name
			}
		}
	}
}
