package rest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/server/internal/access"
)

// policy is who may call a route, and whether the audit trail tells of it. The zero value lets nobody.
type policy struct {
	open     bool // it needs no token
	least    api.TokenRole
	harmless bool
	reveals  bool
	urgent   bool
}

var (
	anyone   = policy{open: true}
	viewer   = policy{least: api.RoleViewer}
	operator = policy{least: api.RoleOperator}
	admin    = policy{least: api.RoleAdmin}
)

// unaudited is for a route that changes nothing and gives out no secret, whatever its method and role.
func (p policy) unaudited() policy { p.harmless = true; return p }

// revealing is for a viewer's GET that may give an admin secrets.
func (p policy) revealing() policy { p.reveals = true; return p }

// evenIfUnaudited is for what must work while the trail cannot be written.
func (p policy) evenIfUnaudited() policy { p.urgent = true; return p }

// audits holds for all but a viewer's GET, unless the route says otherwise.
func (p policy) audits(method string) bool {
	return !p.open && !p.harmless && (method != http.MethodGet || p.least != api.RoleViewer || p.reveals)
}

// demand refuses a caller whose role is less than what needs.
func demand(ctx context.Context, least api.TokenRole, what string) error {
	if caller, _ := access.CallerOf(ctx); !caller.Role.Includes(least) {
		return newProblem(http.StatusForbidden, fmt.Sprintf("%s needs the role %s, and the token %q has the role %s; ask an admin", what, least, caller.Name, caller.Role))
	}
	return nil
}

// authenticate lets through only requests with a caller, and those for open paths.
func (h *handlers) authenticate(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		if slices.Contains(h.openPaths, r.URL.EscapedPath()) {
			next.ServeHTTP(w, r)
			return
		}
		caller, err := h.callerOf(r)
		if err != nil {
			w.Header().Set("WWW-Authenticate", "Bearer")
			writeProblem(w, http.StatusUnauthorized, err.Error())
			return
		}
		ctx, cancel := h.Access.While(access.WithCaller(r.Context(), caller), caller)
		defer cancel()
		next.ServeHTTP(w, r.WithContext(ctx))
	})
}

func (h *handlers) callerOf(r *http.Request) (access.Caller, error) {
	if caller, ok := access.CallerOf(r.Context()); ok {
		return caller, h.Access.Check(caller)
	}
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if secret = strings.TrimSpace(secret); !strings.EqualFold(scheme, "Bearer") || secret == "" {
		return access.Caller{}, errors.New("the token is missing; send `Authorization: Bearer TOKEN` with one from `firesteel token create`, or admin.token in the daemon's data folder")
	}
	return h.Access.Authenticate(secret)
}

// guard puts p on operation: in the OpenAPI document, and before anything of a request is parsed.
func (h *handlers) guard(p policy, operation *huma.Operation) {
	if p.open {
		operation.Security, operation.Extensions = []map[string][]string{{}}, map[string]any{"x-role": "none"}
		h.openPaths = append(h.openPaths, operation.Path)
		return
	}
	operation.Extensions = map[string]any{"x-role": p.least}
	operation.Description = strings.TrimSpace(fmt.Sprintf("Needs the role %s. %s", p.least, operation.Description))
	operation.Middlewares = huma.Middlewares{func(ctx huma.Context, next func(huma.Context)) {
		caller, _ := access.CallerOf(ctx.Context())
		act := h.Audit.Begin(h.describe(ctx, caller))
		if err := demand(ctx.Context(), p.least, "this"); err != nil {
			h.noteDeniedTargets(ctx, act)
			end(act, api.AuditDenied, err)
			_ = huma.WriteErr(h.api, ctx, http.StatusForbidden, refusalIn(err).Detail) // the client has gone
			return
		}
		next(huma.WithValue(ctx, actKey{}, act))
	}}
}
