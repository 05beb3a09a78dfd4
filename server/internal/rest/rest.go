// Package rest is the management API. Its OpenAPI document is generated from the handlers.
package rest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/netip"
	"reflect"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humachi"
	"github.com/go-chi/chi/v5"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/yamldoc"
	"github.com/firesteel/firesteel/server/internal/access"
	"github.com/firesteel/firesteel/server/internal/audit"
	"github.com/firesteel/firesteel/server/internal/clusters"
	"github.com/firesteel/firesteel/server/internal/control"
	"github.com/firesteel/firesteel/server/internal/discovery"
	"github.com/firesteel/firesteel/server/internal/driver"
	"github.com/firesteel/firesteel/server/internal/explain"
	"github.com/firesteel/firesteel/server/internal/inventory"
	"github.com/firesteel/firesteel/server/internal/listing"
	"github.com/firesteel/firesteel/server/internal/releases"
	"github.com/firesteel/firesteel/server/internal/render"
	"github.com/firesteel/firesteel/server/internal/synced"
	"github.com/firesteel/firesteel/server/internal/timeline"
)

const prefix = "/api/v1"

// Config is what the API serves from.
type Config struct {
	Inventory  *inventory.Inventory
	Lister     *listing.Lister
	Timeline   *timeline.Timeline
	Explainer  *explain.Explainer
	Discovered *discovery.List
	Control    *control.Control
	Driver     *driver.Driver
	Clusters   *clusters.Keeper
	Releases   *releases.Keeper
	Site       render.Site
	Access     *access.Keeper
	Audit      *audit.Trail
	DHCP       string // the mode
	// Leases lists them by address. It is nil unless the daemon gives any.
	Leases   func() []api.Lease
	EndLease func(context.Context, netip.Addr) error
	// SetPower has the leader's driver make a change.
	SetPower func(context.Context, *api.Machine, api.PowerChange) (api.PowerState, error)
	Daemons  func(context.Context) ([]api.Daemon, error)
	// Backup writes an archive of all that a restore needs.
	Backup func(context.Context, io.Writer, []api.BackupFolder) error
	// BackedUp is told of each backup that was served.
	BackedUp func()
	// Unready says what keeps the daemon from answering machines, or is "".
	Unready func() string
	// Stopping is closed when the daemon begins to shut down.
	Stopping <-chan struct{}
	Log      *slog.Logger
}

type handlers struct {
	Config
	api       huma.API
	openPaths []string // need no token
}

// New returns the API's handler.
func New(config Config) http.Handler {
	h := &handlers{Config: config, openPaths: []string{prefix + "/openapi.json"}}
	router := chi.NewRouter()
	router.Use(h.authenticate)
	router.NotFound(func(w http.ResponseWriter, _ *http.Request) {
		writeProblem(w, http.StatusNotFound, "no such route; "+prefix+"/openapi.json lists them")
	})
	router.MethodNotAllowed(func(w http.ResponseWriter, _ *http.Request) {
		writeProblem(w, http.StatusMethodNotAllowed, "this route does not take that method; "+prefix+"/openapi.json lists them")
	})
	h.api = humachi.New(router, humaConfig())
	registerKind[api.Machine](h, api.KindMachine)
	registerKind[api.Profile](h, api.KindProfile)
	registerKind[api.Secret](h, api.KindSecret)
	registerKind[api.Pool](h, api.KindPool)
	registerKind[api.Cluster](h, api.KindCluster)
	h.registerApply()
	h.registerActions()
	h.registerCommands()
	h.registerPools()
	h.registerPower()
	h.registerEvents()
	h.registerLeases()
	h.registerAssets()
	h.registerLoaders()
	h.registerSystems()
	h.registerHistory()
	h.registerBackup()
	h.registerTokens()
	h.registerClaims()
	h.registerAudit()
	h.registerDaemon()
	return router
}

func humaConfig() huma.Config {
	config := huma.DefaultConfig("firesteel", "v1")
	config.OpenAPIPath, config.DocsPath, config.SchemasPath, config.CreateHooks = prefix+"/openapi", "", "", nil
	// A mistyped dryRun must not become a real write.
	config.RejectUnknownQueryParameters = true
	asYAML := huma.Format{Marshal: func(w io.Writer, value any) error {
		text, err := yamldoc.Marshal(value)
		if err == nil {
			_, err = w.Write(text)
		}
		return err
	}}
	config.Formats = map[string]huma.Format{"application/json": huma.DefaultJSONFormat, "json": huma.DefaultJSONFormat, "application/yaml": asYAML}
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Components.Schemas.RegisterTypeAlias(reflect.TypeFor[api.Amount](), reflect.TypeFor[amount]())
	config.Security = []map[string][]string{{"token": {}}}
	return config
}

// problem is an api.Problem that huma can send.
type problem struct{ api.Problem }

const problemType = "application/problem+json"

func (p *problem) GetStatus() int            { return p.Status }
func (p *problem) ContentType(string) string { return problemType }

func newProblem(status int, detail string) *problem {
	return &problem{api.Problem{Title: http.StatusText(status), Status: status, Detail: detail}}
}

func writeProblem(w http.ResponseWriter, status int, detail string) {
	w.Header().Set("Content-Type", problemType)
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(newProblem(status, detail)) // the client has gone
}

// huma makes its own errors, and the error schema, through this variable.
func init() {
	huma.NewError = func(status int, detail string, causes ...error) huma.StatusError {
		p := newProblem(status, detail)
		for _, cause := range causes {
			if found, ok := errors.AsType[*huma.ErrorDetail](cause); ok {
				p.Errors = append(p.Errors, api.Finding{Field: found.Location, Message: found.Message})
			}
		}
		return p
	}
}

// refusalIn returns nil if err is a failure of ours.
func refusalIn(err error) *problem {
	if own, ok := errors.AsType[*problem](err); ok {
		return own
	}
	switch refusal, ok := errors.AsType[*api.Problem](err); {
	case ok:
		return &problem{*refusal}
	case errors.Is(err, access.ErrEnded):
		return newProblem(http.StatusUnauthorized, err.Error())
	case errors.Is(err, audit.ErrUnwritable), errors.Is(err, inventory.ErrUnstored), errors.Is(err, synced.ErrInDoubt), synced.IsOutage(err):
		return newProblem(http.StatusServiceUnavailable, err.Error())
	}
	return nil
}

// register adds a route under a policy. Its handler may return an *api.Problem, or any other error for a failure of ours.
func register[I, O any](h *handlers, p policy, operation huma.Operation, handler func(context.Context, *I) (*O, error)) {
	if h.guard(p, &operation); p.audits(operation.Method) {
		handler = audited(h, p, handler)
	}
	// huma would decode a body that it knows of, so that is documented afterwards.
	if body := operation.RequestBody; body != nil {
		operation.RequestBody = nil
		defer func() {
			path := h.api.OpenAPI().Paths[operation.Path]
			cmp.Or(path.Put, path.Post).RequestBody = body
		}()
	}
	huma.Register(h.api, operation, func(ctx context.Context, input *I) (*O, error) {
		output, err := handler(ctx, input)
		if err == nil {
			return output, nil
		}
		if refusal := refusalIn(err); refusal != nil {
			return nil, refusal
		}
		if ctx.Err() == nil {
			h.Log.Error("a request failed", "operation", operation.OperationID, "error", err)
		}
		return nil, newProblem(http.StatusInternalServerError, err.Error())
	})
}
