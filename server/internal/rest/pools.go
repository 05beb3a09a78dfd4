package rest

import (
	"context"
	"net/http"
	"reflect"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/server/internal/inventory"
	"github.com/firesteel/firesteel/server/internal/pools"
)

type rolloutInput struct {
	Named
	api.RolloutOptions
	Upload
}

// amount is how the OpenAPI document shows an api.Amount.
type amount struct{}

func (amount) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{OneOf: []*huma.Schema{{Type: huma.TypeInteger}, {Type: huma.TypeString, Pattern: `^\d+%$`}}}
}

func (h *handlers) registerPools() {
	tags, path := []string{api.KindPool.Plural()}, prefix+"/pools/{name}/rollout"
	register(h, viewer, huma.Operation{Method: http.MethodGet, Path: path, OperationID: "get-rollout", Tags: tags, Summary: "Say how a pool's rollout stands, and each of its machines"}, h.rollout)
	machines := requestBody(h.api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[api.RolloutMachines](), true, ""))
	machines.Required = false
	for _, each := range []struct {
		verb    api.RolloutVerb
		summary string
		body    *huma.RequestBody
	}{
		{api.RolloutStart, "Replace the machines that are out of date, a few at a time", machines},
		{api.RolloutPause, "Begin with no further machine", nil},
		{api.RolloutResume, "Go on after a pause or a halt, and try again what failed", machines},
		{api.RolloutUndo, "Give the machines that the last rollout replaced what the pool had before", nil},
	} {
		register(h, operator, huma.Operation{
			Method: http.MethodPost, Path: path + "/" + string(each.verb), OperationID: string(each.verb) + "-rollout", Summary: each.summary,
			Tags: tags, RequestBody: each.body, Errors: []int{http.StatusNotFound, http.StatusConflict},
		}, func(ctx context.Context, input *rolloutInput) (*body[api.CommandResult], error) {
			return h.roll(ctx, each.verb, input)
		})
	}
	register(h, admin, huma.Operation{
		Method: http.MethodGet, Path: prefix + "/clusters/{name}/kubeconfig", OperationID: "get-kubeconfig", Tags: []string{api.KindCluster.Plural()},
		Summary: "Get an admin's kubeconfig", Responses: fileResponse("application/yaml"),
	}, h.kubeconfig)
}

func (h *handlers) rollout(_ context.Context, input *Named) (*body[*api.Rollout], error) {
	view := h.Inventory.View()
	pool := view.Pool(input.Name)
	if pool == nil {
		return nil, newProblem(http.StatusNotFound, view.NotFound(api.KindPool, input.Name))
	}
	return &body[*api.Rollout]{pools.Rollout(view, pool, h.Clusters.Health(view, pool.Cluster))}, nil
}

func (h *handlers) roll(ctx context.Context, verb api.RolloutVerb, input *rolloutInput) (*body[api.CommandResult], error) {
	var named api.RolloutMachines
	if err := input.decode(&named); err != nil {
		return nil, newProblem(http.StatusBadRequest, `want no body, or one such as {"machines": ["node1"]}; options go in the query`)
	}
	result, err := h.Control.Roll(ctx, pools.Command{Verb: verb, Pool: input.Name, Machines: named.Machines, Force: input.Force}, input.RolloutOptions)
	if err == nil && !input.DryRun {
		h.Log.Info("rollout "+string(verb), "pool", input.Name, "machines", len(result.Effects))
	}
	return &body[api.CommandResult]{result}, err
}

func (h *handlers) kubeconfig(_ context.Context, input *Named) (*file, error) {
	view := h.Inventory.View()
	cluster := view.Cluster(input.Name)
	if cluster == nil {
		return nil, newProblem(http.StatusNotFound, view.NotFound(api.KindCluster, input.Name))
	}
	keys, err := view.Keys(cluster)
	if err != nil {
		return nil, err
	}
	text, err := keys.AdminKubeconfig(cluster.Name, inventory.ServerURL(cluster), time.Now())
	if err == nil {
		h.Log.Info("gave out an admin's kubeconfig", "cluster", cluster.Name)
	}
	return &file{"application/yaml", []byte(text)}, err
}
