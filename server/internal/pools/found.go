package pools

import (
	"crypto/subtle"
	"fmt"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/server/internal/inventory"
	"github.com/firesteel/firesteel/server/internal/lifecycle"
)

// LetFound lets the system that was installed with ticket start its cluster, which from then on no other may.
// The error is lifecycle.ErrOver if it never may, and any other if it should ask again.
func LetFound(draft *inventory.Draft, machine, ticket string) error {
	member := draft.State(machine).Member
	cluster := draft.ClusterState(member.Cluster)
	if cluster.Founder != machine || subtle.ConstantTimeCompare([]byte(cluster.Ticket), []byte(ticket)) != 1 {
		return lifecycle.ErrOver
	}
	if cluster.Started {
		return nil
	}
	if draft.FounderIsStale(member.Cluster) {
		return lifecycle.ErrOver
	}
	// With no cluster to leave, such a controller is not drained. It must not join one before it is erased.
	for other, state := range draft.Nodes(member.Cluster, api.RoleController) {
		if w := state.Work; w != nil && w.Ticket != ticket && w.Tries == 0 && state.MayBeNode() {
			return fmt.Errorf("the cluster starts once controller %s, whose %s is under way, has left its old system", other.Name, w.Purpose)
		}
	}
	cluster.Started = true
	draft.SetCluster(member.Cluster, cluster)
	return nil
}
