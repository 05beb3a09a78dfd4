package webui

import (
	"cmp"
	"slices"

	"github.com/firesteel/firesteel/api"
)

func (v *visit) pools() error    { return showAll(v, api.KindPool, "Pools") }
func (v *visit) clusters() error { return showAll(v, api.KindCluster, "Clusters") }

type poolView struct {
	*api.Pool
	Members    []api.Member // those that need a look first
	More       int          // how many are left out
	MayOperate bool
}

func (v *visit) pool() error {
	pool, err := get[*api.Pool](v, api.KindPool)
	if err != nil {
		return err
	}
	rollout, err := v.daemon.Rollout(v.ctx, pool.Name)
	if err != nil {
		return err
	}
	members := rollout.Machines
	slices.SortStableFunc(members, func(a, b api.Member) int { return cmp.Compare(urgency(b), urgency(a)) })
	shown := min(len(members), pageSize)
	view := poolView{Pool: pool, Members: members[:shown], More: len(members) - shown, MayOperate: v.mayOperate()}
	show(v, "pool", page[poolView]{Title: pool.Name, Section: "pools", Live: true, Data: view})
	return nil
}

func urgency(member api.Member) int {
	switch {
	case member.Phase == api.PhaseFailed:
		return 3
	case !member.Available:
		return 2
	case member.Pending:
		return 1
	}
	return 0
}
