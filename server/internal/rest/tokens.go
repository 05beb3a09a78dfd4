package rest

import (
	"context"
	"net/http"
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/server/internal/access"
)

type tokenInput struct {
	Name string `path:"name"`
}

func (h *handlers) registerTokens() {
	operation := func(method, path, id, summary string) huma.Operation {
		return huma.Operation{Method: method, Path: prefix + path, OperationID: id, Summary: summary, Tags: []string{"access"}}
	}
	register(h, viewer, operation(http.MethodGet, "/whoami", "whoami", "Describe the caller's own token"),
		func(ctx context.Context, _ *struct{}) (*body[api.Token], error) {
			caller, _ := access.CallerOf(ctx)
			return &body[api.Token]{h.Access.Describe(caller)}, nil
		})
	register(h, admin.unaudited(), operation(http.MethodGet, "/tokens", "list-tokens", "List the tokens, without their secrets"),
		func(context.Context, *struct{}) (*body[api.List[api.Token]], error) {
			return listed(h.Access.List())
		})
	create := operation(http.MethodPost, "/tokens", "create-token", "Make a token; only this reply has its secret")
	create.RequestBody = requestBody(h.api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[api.TokenRequest](), true, ""))
	create.DefaultStatus, create.Errors = http.StatusCreated, []int{http.StatusConflict}
	register(h, admin, create, h.createToken)
	register(h, admin.evenIfUnaudited(), operation(http.MethodDelete, "/tokens/{name}", "revoke-token", "End a token, and all that it has open"), h.revokeToken)
}

func (h *handlers) createToken(ctx context.Context, input *struct{ Upload }) (*body[api.NewToken], error) {
	var request api.TokenRequest
	if err := input.decode(&request); err != nil {
		return nil, newProblem(http.StatusBadRequest, `want a body such as {"name": "ci", "role": "operator", "lifetime": "30d"}`)
	}
	caller, _ := access.CallerOf(ctx)
	token, err := h.Access.Create(ctx, caller, request, func(token api.Token) error {
		actOf(ctx).Touch("Token", "created as "+string(token.Role)+", with the ID "+token.ID, token.Name)
		return actOf(ctx).Announce()
	})
	return &body[api.NewToken]{token}, err
}

func (h *handlers) revokeToken(ctx context.Context, input *tokenInput) (*body[api.List[api.Token]], error) {
	caller, _ := access.CallerOf(ctx)
	revoked, err := h.Access.Revoke(ctx, caller, input.Name)
	for _, token := range revoked {
		actOf(ctx).Touch("Token", "revoked, with the ID "+token.ID, token.Name)
	}
	return listed(revoked, err)
}
