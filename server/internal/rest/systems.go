package rest

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"github.com/firesteel/firesteel/api"
)

// Rehearsable is part of a write that can be tried out.
type Rehearsable struct {
	DryRun bool `query:"dryRun" doc:"Say what would be done, without doing it."`
}

type updateInput struct {
	Rehearsable
	Confirmable
	Profiles []string `query:"profile,explode" doc:"The default is every profile with an os."`
}

type pruneInput struct {
	Rehearsable
	Confirmable
}

type fetchInput struct {
	Confirmable
	Upload
}

func (h *handlers) registerSystems() {
	operation := func(method, path, id, summary string) huma.Operation {
		return huma.Operation{Method: method, Path: prefix + "/os" + path, OperationID: id, Summary: summary, Tags: []string{"os"}}
	}
	fetch := operation(http.MethodPost, "/fetch", "fetch-os", "Start downloads into the cache")
	status := operation(http.MethodPost, "/status", "os-status", "Tell how far the cache is with some needs")
	fetch.RequestBody = &huma.RequestBody{Content: map[string]*huma.MediaType{
		"application/json": {Schema: h.api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[api.OSFetch](), true, "")},
	}}
	status.RequestBody = fetch.RequestBody
	register(h, viewer, operation(http.MethodGet, "", "list-os", "List the catalogue and the cache"), func(context.Context, *struct{}) (*body[api.OSList], error) {
		return &body[api.OSList]{h.Releases.List()}, nil
	})
	register(h, operator, fetch, func(ctx context.Context, input *fetchInput) (*body[api.List[api.Cached]], error) {
		request, err := input.decode()
		if err != nil {
			return nil, err
		}
		started, err := h.Releases.StartFetch(ctx, request)
		return listed(touchReleases(ctx, "fetched", started), err)
	})
	register(h, viewer.unaudited(), status, h.cacheStatus)
	register(h, admin, operation(http.MethodPost, "/update", "update-os", "Pin the current release in profiles"),
		func(ctx context.Context, input *updateInput) (*body[api.List[api.OSUpdate]], error) {
			return listed(h.Releases.Update(ctx, input.Profiles, input.DryRun))
		})
	register(h, admin.evenIfUnaudited(), operation(http.MethodPost, "/prune", "prune-os", "Remove the releases that nothing uses from the cache"),
		func(ctx context.Context, input *pruneInput) (*body[api.List[api.Cached]], error) {
			removed, err := h.Releases.Prune(input.DryRun)
			return listed(touchReleases(ctx, string(api.Deleted), removed), err)
		})
}

func touchReleases(ctx context.Context, how string, releases []api.Cached) []api.Cached {
	for _, release := range releases {
		actOf(ctx).Touch("Release", how, release.Path())
	}
	return releases
}

func listed[T any](items []T, err error) (*body[api.List[T]], error) {
	return &body[api.List[T]]{api.List[T]{Items: append([]T{}, items...)}}, err
}

func (f *fetchInput) decode() (request api.OSFetch, _ error) {
	const maxNeeds = 1000
	data, err := f.read()
	if err != nil || len(bytes.TrimSpace(data)) == 0 {
		return request, err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&request); err != nil {
		return request, newProblem(http.StatusBadRequest, "cannot read the body as JSON with needs, profiles or architectures: "+err.Error())
	}
	if len(request.Needs) > maxNeeds {
		return request, newProblem(http.StatusUnprocessableEntity, "one request may have up to 1,000 needs")
	}
	return request, nil
}

func (h *handlers) cacheStatus(_ context.Context, input *fetchInput) (*body[api.List[api.Cached]], error) {
	request, err := input.decode()
	if err != nil {
		return nil, err
	}
	var states []api.Cached
	for _, need := range request.Needs {
		if need, err = h.Releases.Complete(need); err != nil {
			return nil, err
		}
		states = append(states, h.Releases.Cache.Status(need))
	}
	return listed(states, nil)
}
