package rest

import (
	"context"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/manifest"
	"github.com/firesteel/firesteel/internal/selector"
	"github.com/firesteel/firesteel/server/internal/inventory"
	"github.com/firesteel/firesteel/server/internal/listing"
)

type listInput struct {
	Selector string `query:"selector" maxLength:"65536" doc:"Kubernetes selector syntax, such as rack in (r1, r2)."`
	After    string `query:"after" doc:"The next of the page before."`
	Limit    int    `query:"limit" default:"1000" minimum:"1" maximum:"10000"`
}

// Named is exported because huma reads only exported embedded fields; so are the types beside it.
type Named struct {
	Name string `path:"name" doc:"The resource's name. For a machine, except in a PUT, also any of its MACs."`
}

// Confirmable is part of every write.
type Confirmable struct {
	Confirm bool   `query:"confirm" doc:"Accepted by every write. It is needed where a pool would claim or release a machine, and to take install from a profile in use."`
	Plan    string `query:"plan" doc:"The plan of a dry run or of a refusal. The write is refused if it would now do anything else to machines."`
}

// Conditional is the headers that make a write depend on what is stored.
type Conditional struct {
	IfMatch     string `header:"If-Match" doc:"Write only if the resource still has this ETag."`
	IfNoneMatch string `header:"If-None-Match" doc:"With *, write only if there is no such resource."`
}

type putInput struct {
	Named
	Conditional
	Confirmable
	Upload
}

type deleteInput struct {
	Named
	Conditional
	Confirmable
	Force bool `query:"force" doc:"Delete a machine although it is provisioned, is protected, or has work under way. Its BMC is not contacted."`
}

type deleted struct {
	Warnings []string `header:"Firesteel-Warning" doc:"One for each warning."`
}

type body[T any] struct{ Body T }

type tagged[T any] struct {
	ETag string `header:"ETag"`
	Body *T
}

type written[T any] struct {
	Status   int
	ETag     string   `header:"ETag"`
	Warnings []string `header:"Firesteel-Warning" doc:"One for each warning."`
	Body     *T
}

// kindRoutes serves one kind, whose Go type is T.
type kindRoutes[T any] struct {
	*handlers
	kind api.Kind
}

func registerKind[T any](h *handlers, kind api.Kind) {
	k := kindRoutes[T]{h, kind}
	operation := func(method, verb, path, summary string) huma.Operation {
		return huma.Operation{
			Method: method, Path: prefix + "/" + kind.Plural() + path, OperationID: verb + "-" + kind.Singular(),
			Summary: summary, Tags: []string{kind.Plural()},
		}
	}
	schema := h.api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[T](), true, "")
	put := operation(http.MethodPut, "put", "/{name}", "Create or replace a "+kind.Singular())
	put.RequestBody = requestBody(schema)
	put.Responses = map[string]*huma.Response{"201": {Description: "Created", Content: map[string]*huma.MediaType{"application/json": {Schema: schema}}}}
	put.Errors = []int{http.StatusPreconditionFailed, http.StatusRequestEntityTooLarge}
	register(h, viewer, operation(http.MethodGet, "list", "", "List "+kind.Plural()), k.list)
	register(h, viewer, operation(http.MethodGet, "get", "/{name}", "Get a "+kind.Singular()), k.get)
	register(h, admin, put, k.put)
	register(h, admin, operation(http.MethodDelete, "delete", "/{name}", "Delete a "+kind.Singular()), k.delete)
}

func (k kindRoutes[T]) typed(i listing.Item) *T { return any(k.Lister.Show(i)).(*T) }

func (k kindRoutes[T]) list(_ context.Context, input *listInput) (*body[api.List[T]], error) {
	wanted, err := selector.Parse(input.Selector)
	if err != nil {
		return nil, newProblem(http.StatusBadRequest, err.Error())
	}
	page, last := api.List[T]{Items: []T{}}, ""
	for found := range k.Lister.After(k.Inventory.View(), k.kind, input.After) {
		if !wanted.Matches(found.Labels()) {
			continue
		}
		if len(page.Items) == input.Limit {
			page.Next = last
			break
		}
		page.Items, last = append(page.Items, *k.typed(found)), found.Name()
	}
	return &body[api.List[T]]{page}, nil
}

func (k kindRoutes[T]) get(_ context.Context, input *Named) (*tagged[T], error) {
	view := k.Inventory.View()
	found, ok := k.Lister.Find(view, k.kind, input.Name)
	if !ok {
		return nil, newProblem(http.StatusNotFound, view.NotFound(k.kind, input.Name))
	}
	return &tagged[T]{ETag: etag(found.Entry), Body: k.typed(found)}, nil
}

func (k kindRoutes[T]) put(ctx context.Context, input *putInput) (*written[T], error) {
	data, err := input.read()
	if err != nil {
		return nil, err
	}
	document, faults := manifest.ParseOne(data, k.kind, input.Name)
	if len(faults) > 0 {
		return nil, inventory.Invalid(faults)
	}
	result, view, err := k.write(ctx, inventory.Write{Apply: []*manifest.Document{document}, Require: input.require(k.kind, input.Name)}, input.Confirmable)
	if err != nil {
		return nil, err
	}
	found, ok := k.Lister.Find(view, k.kind, input.Name)
	if !ok {
		return nil, newProblem(http.StatusUnprocessableEntity, "this form of name is kept for discovered machines")
	}
	output := &written[T]{Status: http.StatusOK, ETag: etag(found.Entry), Warnings: asHeaders(result.Warnings), Body: k.typed(found)}
	if result.Changes[0].Outcome == api.Created {
		output.Status = http.StatusCreated
	}
	return output, nil
}

func asHeaders(warnings []api.Finding) (headers []string) {
	for _, warning := range warnings {
		headers = append(headers, strconv.QuoteToASCII(warning.String()))
	}
	return headers
}

func (k kindRoutes[T]) delete(ctx context.Context, input *deleteInput) (*deleted, error) {
	name := input.Name
	if found, ok := k.Lister.Find(k.Inventory.View(), k.kind, name); found.State.Phase == api.PhaseDiscovered {
		k.Discovered.Forget(found.Resource.(*api.Machine).MACs[0])
		return &deleted{}, nil
	} else if ok {
		name = found.Name()
	}
	result, _, err := k.write(ctx, inventory.Write{Delete: &api.Meta{Kind: k.kind, Name: name}, Force: input.Force, Require: input.require(k.kind, name)}, input.Confirmable)
	return &deleted{Warnings: asHeaders(result.Warnings)}, err
}

func etag(entry *inventory.Entry) string { return `"` + strconv.FormatUint(entry.Version, 10) + `"` }

func (c Conditional) require(kind api.Kind, name string) func(*inventory.View) error {
	matches := func(header string, entry *inventory.Entry) bool {
		return entry != nil && slices.ContainsFunc(strings.Split(header, ","), func(tag string) bool {
			tag = strings.TrimSpace(tag)
			return tag == "*" || tag == etag(entry) || `"`+tag+`"` == etag(entry) // a shell may have eaten the quotes
		})
	}
	return func(view *inventory.View) error {
		switch entry := view.Get(kind, name); {
		case c.IfMatch != "" && !matches(c.IfMatch, entry):
			return newProblem(http.StatusPreconditionFailed, "the "+kind.Singular()+" has changed or gone since that ETag was read; get it again")
		case c.IfNoneMatch != "" && matches(c.IfNoneMatch, entry):
			return newProblem(http.StatusPreconditionFailed, "the "+kind.Singular()+" already exists")
		}
		return nil
	}
}
