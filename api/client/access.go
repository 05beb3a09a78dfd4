package client

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	"github.com/firesteel/firesteel/api"
)

// WhoAmI describes the client's own token.
func (c *Client) WhoAmI(ctx context.Context) (api.Token, error) {
	return decode[api.Token](c.do(ctx, call{path: []string{"whoami"}}))
}

// Tokens lists the tokens, those that have ended too.
func (c *Client) Tokens(ctx context.Context) ([]api.Token, error) {
	return items[api.Token](c.do(ctx, call{path: []string{"tokens"}}))
}

// CreateToken makes a token. Its secret cannot be read again.
func (c *Client) CreateToken(ctx context.Context, request api.TokenRequest) (api.NewToken, error) {
	body, _ := json.Marshal(request) // it holds only text
	return decode[api.NewToken](c.do(ctx, call{method: http.MethodPost, path: []string{"tokens"}, body: bytes.NewReader(body), contentType: "application/json"}))
}

// RevokeToken ends the token of that name, and returns it. It returns none if that had already ended.
func (c *Client) RevokeToken(ctx context.Context, name string) ([]api.Token, error) {
	return items[api.Token](c.do(ctx, call{method: http.MethodDelete, path: []string{"tokens", name}}))
}

// Audit returns a page of the audit trail, the latest entry first.
func (c *Client) Audit(ctx context.Context, filter api.AuditFilter) (api.List[api.AuditEntry], error) {
	query := queryOf(nil, map[string]string{
		"who": filter.Who, "action": filter.Action, "kind": filter.Kind, "name": filter.Name, "outcome": string(filter.Outcome), "after": filter.After,
	})
	for name, at := range map[string]time.Time{"since": filter.Since, "until": filter.Until} {
		if !at.IsZero() {
			query.Set(name, at.Format(time.RFC3339Nano))
		}
	}
	if filter.Limit != 0 {
		query.Set("limit", strconv.Itoa(filter.Limit))
	}
	return decode[api.List[api.AuditEntry]](c.do(ctx, call{path: []string{"audit"}, query: query}))
}
