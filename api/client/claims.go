package client

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"

	"github.com/firesteel/firesteel/api"
)

// Claim takes one available machine for owner, and starts its install. If owner has one, that is the one effect, unchanged.
func (c *Client) Claim(ctx context.Context, owner string, request api.ClaimRequest, options api.ClaimsOptions) (api.CommandResult, error) {
	body, _ := json.Marshal(request) // it holds nothing that JSON cannot
	return decode[api.CommandResult](c.do(ctx, call{
		method: http.MethodPut, path: []string{"claims", owner}, query: ApplyOptions(options).query(), body: bytes.NewReader(body), contentType: "application/json",
	}))
}

// GetClaim returns the machine that owner has, until its release has ended.
func (c *Client) GetClaim(ctx context.Context, owner string) (api.Claim, error) {
	return decode[api.Claim](c.do(ctx, call{path: []string{"claims", owner}}))
}

// ReleaseClaim ends any work on owner's machine, and starts its release. It has no effects if owner has none.
func (c *Client) ReleaseClaim(ctx context.Context, owner string, options api.ClaimsOptions) (api.CommandResult, error) {
	return decode[api.CommandResult](c.do(ctx, call{method: http.MethodDelete, path: []string{"claims", owner}, query: ApplyOptions(options).query()}))
}

// ResumeClaims ends the pause that follows a restore, and brings every pool to its size.
func (c *Client) ResumeClaims(ctx context.Context, options api.ClaimsOptions) (api.CommandResult, error) {
	return decode[api.CommandResult](c.do(ctx, call{
		method: http.MethodPost, path: []string{"claims", "resume"}, query: ApplyOptions(options).query(),
	}))
}
