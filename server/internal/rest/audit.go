package rest

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"go.yaml.in/yaml/v3"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/server/internal/access"
	"github.com/firesteel/firesteel/server/internal/audit"
	"github.com/firesteel/firesteel/server/internal/inventory"
)

func (h *handlers) registerAudit() {
	register(h, admin.unaudited(), huma.Operation{
		Method: http.MethodGet, Path: prefix + "/audit", OperationID: "list-audit", Tags: []string{"access"}, Summary: "List the audit trail, the latest entry first",
	}, func(_ context.Context, filter *api.AuditFilter) (*body[api.List[api.AuditEntry]], error) {
		if machine := h.Inventory.View().FindMachine(filter.Name); machine != nil {
			filter.Name = machine.Name
		}
		return &body[api.List[api.AuditEntry]]{h.Audit.List(*filter)}, nil
	})
}

// excusable is an input that may ask for no change and no secret. One that does not say so is in the trail.
type excusable interface{ harmless(access.Caller) bool }

func (r Rehearsable) harmless(access.Caller) bool   { return r.DryRun }
func (i *applyInput) harmless(access.Caller) bool   { return i.DryRun }
func (i *claimsInput) harmless(access.Caller) bool  { return i.DryRun }
func (i *claimInput) harmless(access.Caller) bool   { return i.DryRun }
func (i *releaseInput) harmless(access.Caller) bool { return i.DryRun }
func (i *rolloutInput) harmless(access.Caller) bool { return i.DryRun }

// A dry run that is denied is in the trail, since the client makes one first, and stops there.
func (i *CommandInput) harmless(c access.Caller) bool {
	return i.DryRun && (!i.choosesConfig() || c.Role.Includes(api.RoleAdmin))
}

func (i *renderInput) harmless(c access.Caller) bool {
	return i.Masked || !c.Role.Includes(api.RoleAdmin)
}

type actKey struct{}

// actOf returns the entry of a request, to which a handler adds what it touches outside the inventory.
func actOf(ctx context.Context) *audit.Act { return ctx.Value(actKey{}).(*audit.Act) }

// kindsByPath is what the first part of a path is about, where that is no resource.
var kindsByPath = map[string]string{"commands": string(api.KindMachine), "tokens": "Token", "leases": "Lease", "assets": "Asset", "loaders": "Loader"}

// describe takes only parameters that the route knows, since another may be a token that was put in the wrong place.
func (h *handlers) describe(ctx huma.Context, caller access.Caller) api.AuditEntry {
	operation, target, options := ctx.Operation(), ctx.URL(), url.Values{}
	for _, parameter := range operation.Parameters {
		if value := ctx.Query(parameter.Name); parameter.In == "query" && value != "" {
			options.Set(parameter.Name, value)
		}
	}
	address, _, _ := net.SplitHostPort(ctx.RemoteAddr())
	first, _, _ := strings.Cut(strings.TrimPrefix(operation.Path, prefix+"/"), "/")
	entry := api.AuditEntry{
		Who: caller.Name, TokenID: caller.ID(), Role: caller.Role, Address: address, Action: operation.OperationID,
		Request: ctx.Method() + " " + (&url.URL{Path: target.Path, RawQuery: options.Encode()}).RequestURI(),
		Kind:    kindsByPath[first], Name: cmp.Or(ctx.Param("name"), ctx.Param("address"), ctx.Param("*")),
	}
	for _, kind := range api.Kinds() {
		if kind.Plural() != first {
			continue
		}
		entry.Kind = string(kind)
		if found, ok := h.Lister.Find(h.Inventory.View(), kind, entry.Name); ok { // a machine may be named by a MAC
			entry.Name = found.Name()
		}
	}
	return entry
}

// noteTargets has the entry of a command that touched no machine say which it was for.
func (h *handlers) noteTargets(act *audit.Act, targets api.Targets) {
	if act.Name != "" || len(act.Touched) > 0 {
		return
	}
	view := h.Inventory.View()
	for _, name := range targets.Machines {
		if machine := view.FindMachine(name); machine != nil { // any other text could be a token in the wrong place
			act.Touch(string(api.KindMachine), "named", machine.Name)
		}
	}
}

// noteDeniedTargets reads the body of a command that its handler will not see.
func (h *handlers) noteDeniedTargets(ctx huma.Context, act *audit.Act) {
	var targets api.Targets
	if strings.HasPrefix(ctx.Operation().Path, prefix+"/commands/") && yaml.NewDecoder(io.LimitReader(ctx.BodyReader(), maxDeniedBytes)).Decode(&targets) == nil {
		act.Selector = targets.Selector
		h.noteTargets(act, targets)
	}
}

const maxDeniedBytes = 64 << 10

// audited has handler run only once the trail tells of it, and stores the outcome before the reply is sent.
func audited[I, O any](h *handlers, p policy, handler func(context.Context, *I) (*O, error)) func(context.Context, *I) (*O, error) {
	return func(ctx context.Context, input *I) (output *O, err error) {
		caller, _ := access.CallerOf(ctx)
		if excuse, ok := any(input).(excusable); ok && excuse.harmless(caller) {
			return handler(ctx, input)
		}
		act, success := actOf(ctx), api.AuditDone
		if err := act.Announce(); err != nil && !p.urgent {
			return nil, err
		}
		err = errors.New("the handler has panicked")
		defer func() { end(act, success, err) }()
		return handler(inventory.WithWitness(ctx, func(touched ...api.Touched) error {
			if len(touched) == 0 {
				success = api.AuditUnchanged
				return nil
			}
			success = api.AuditDone
			if err := h.Access.Check(caller); err != nil { // a large write takes a while to get here
				return err
			}
			return act.Announce(touched...)
		}), input)
	}
}

func end(act *audit.Act, outcome api.AuditOutcome, err error) {
	if err != nil {
		outcome, act.Status = api.AuditFailed, http.StatusInternalServerError
		if refusal := refusalIn(err); refusal != nil {
			act.Status = refusal.Status
		}
		if act.Status == http.StatusForbidden {
			outcome = api.AuditDenied
		} else if act.Status < http.StatusInternalServerError {
			outcome = api.AuditRefused
		}
	}
	act.End(outcome)
}
