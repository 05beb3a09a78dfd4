package rest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"regexp"

	"github.com/danielgtaylor/huma/v2"

	"github.com/firesteel/firesteel/api"
)

// Owned is the input of a route for one owner's claim.
type Owned struct {
	Owner string `path:"name" doc:"The owner."`
}

type claimsInput struct{ api.ClaimsOptions }

type releaseInput struct {
	Owned
	api.ClaimsOptions
}

type claimInput struct {
	Owned
	api.ClaimsOptions
	Upload
}

func (h *handlers) registerClaims() {
	operation := func(method, path, id, summary string, errors ...int) huma.Operation {
		return huma.Operation{Method: method, Path: prefix + "/claims/" + path, OperationID: id, Summary: summary, Tags: []string{"claims"}, Errors: errors}
	}
	claim := operation(http.MethodPut, "{name}", "claim", "Take one available machine for an owner and install it, unless that has one", http.StatusConflict)
	claim.RequestBody = requestBody(h.api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[api.ClaimRequest](), true, ""))
	register(h, admin, claim, h.claim)
	register(h, viewer, operation(http.MethodGet, "{name}", "get-claim", "Get the machine that an owner has", http.StatusNotFound), h.getClaim)
	register(h, operator, operation(http.MethodDelete, "{name}", "release-claim", "Release the machine that an owner has, for the next claim", http.StatusConflict),
		func(ctx context.Context, input *releaseInput) (*body[api.CommandResult], error) {
			result, err := h.Control.ReleaseClaim(ctx, input.Owner, input.ClaimsOptions)
			return &body[api.CommandResult]{result}, err
		})
	register(h, operator, operation(http.MethodPost, "resume", "resume-claims", "Let machines be claimed again after a restore", http.StatusConflict),
		func(ctx context.Context, input *claimsInput) (*body[api.CommandResult], error) {
			result, err := h.Control.ResumeClaims(ctx, input.ClaimsOptions)
			if err == nil && !input.DryRun {
				h.Log.Info("claims resumed", "machines", len(result.Effects))
			}
			return &body[api.CommandResult]{result}, err
		})
}

// Of a decoder's errors, only this part is sure to hold nothing of a config.
var unknownField = regexp.MustCompile(`unknown field "\w{1,40}"`)

func (h *handlers) claim(ctx context.Context, input *claimInput) (*body[api.CommandResult], error) {
	data, err := input.read()
	if err != nil {
		return nil, err
	}
	var request api.ClaimRequest
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&request); err != nil {
		detail := `want JSON such as {"profile": "worker", "anyOf": ["rack=r1"], "format": "cloud-config", "configs": ["#cloud-config"]}`
		if field := unknownField.FindString(err.Error()); field != "" {
			detail = field + "; " + detail
		}
		return nil, newProblem(http.StatusBadRequest, detail)
	}
	result, err := h.Control.Claim(ctx, input.Owner, request, input.ClaimsOptions)
	return &body[api.CommandResult]{result}, err
}

func (h *handlers) getClaim(_ context.Context, input *Owned) (*body[api.Claim], error) {
	view := h.Inventory.View()
	machine := view.Claimed(input.Owner)
	if machine == nil {
		problem := newProblem(http.StatusNotFound, fmt.Sprintf("%.400q has no machine", input.Owner))
		problem.Type = api.ProblemNoMachine
		return nil, problem
	}
	item, _ := h.Lister.Find(view, api.KindMachine, machine.Name)
	claim := api.Claim{Owner: input.Owner, Machine: h.Lister.Show(item).(*api.Machine)}
	if profile := view.ProfileOf(machine); profile != nil {
		claim.Hostname, _ = profile.Hostname(h.Site.Input(machine, view)) // the profile was checked for this machine
	}
	if address := item.State.Member.ReportedFrom; address.IsValid() {
		claim.Addresses = append(claim.Addresses, address)
	} else if machine.Address.IsValid() {
		claim.Addresses = append(claim.Addresses, machine.Address)
	}
	return &body[api.Claim]{claim}, nil
}
