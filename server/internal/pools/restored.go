package pools

import (
	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/server/internal/inventory"
)

const paused = "claims are paused after a restore, so no machine is claimed and no pool releases one; " +
	"adopt those that went into service since the backup, then run `firesteel claims resume`"

// Restored follows a restore from a backup, after which nobody knows which machines are spare, or how far rollouts
// and new clusters had come. The pause holds for pools that are yet to be applied too.
func Restored(draft *inventory.Draft) {
	draft.PauseClaims(true)
	for pool := range draft.Pools() {
		if rollout := draft.PoolState(pool.Name).Rollout; rollout.State == api.RolloutRunning {
			rollout.State, rollout.Reason = api.RolloutHalted, "the inventory was restored from a backup made meanwhile"
			draft.SetRollout(pool.Name, rollout)
		}
	}
	for cluster := range draft.Clusters() {
		state := draft.ClusterState(cluster.Name)
		state.Started = state.Started || state.Founder != ""
		draft.SetCluster(cluster.Name, state)
	}
}

// ResumeClaims ends the pause, and does what applying every pool would.
func (p *Pass) ResumeClaims() error {
	if !p.ClaimsPaused() {
		p.Warnings = append(p.Warnings, api.Finding{Message: "claims were not paused, so nothing was changed"})
		return nil
	}
	p.PauseClaims(false)
	var scope Scope
	for pool := range p.Pools() {
		scope.Applied = append(scope.Applied, pool.Name)
		if rollout := p.PoolState(pool.Name).Rollout; rollout.State == api.RolloutHalted {
			p.warn(pool, "its rollout stays halted until `firesteel rollout resume %s`", pool.Name)
		}
	}
	return p.Settle(scope)
}

// warnOfPause has nothing to tell a site without pools.
func (p *Pass) warnOfPause() {
	if p.Count(api.KindPool) > 0 {
		p.Warnings = append(p.Warnings, api.Finding{Message: paused})
	}
}
