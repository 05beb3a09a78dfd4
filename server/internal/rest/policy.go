package rest

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/server/internal/access"
)

// policy is who may call a route. The zero value lets nobody.
type policy struct {
	open  bool // it needs no token
	least api.TokenRole
}

var (
	anyone   = policy{open: true}
	viewer   = policy{least: api.RoleViewer}
	operator = policy{least: api.RoleOperator}
	admin    = policy{least: api.RoleAdmin}
)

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
		if caller, _ := access.CallerOf(ctx.Context()); !caller.Role.Includes(p.least) {
			_ = huma.WriteErr(h.api, ctx, http.StatusForbidden, fmt.Sprintf("this needs the role %s, and the token %q has the role %s; ask an admin for one that has it", p.least, caller.Name, caller.Role))
			return
		}
		next(ctx)
	}}
}
