package access

import (
	"context"

	"github.com/firesteel/firesteel/api"
)

// Caller is the holder of one token. It has no secret in it, and only Authenticate makes one that passes Check.
type Caller struct {
	Name string
	Role api.TokenRole
	hash string
}

// ID tells this token from others that had its name. It is "" for the built-in admin.
func (c Caller) ID() string {
	if c.Name == BuiltIn {
		return ""
	}
	return c.hash[:min(len(c.hash), idLength)]
}

type callerKey struct{}

// WithCaller marks a request as c's. The API takes that in place of an Authorization header, and still checks it.
func WithCaller(ctx context.Context, c Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, c)
}

// CallerOf returns whose request ctx belongs to.
func CallerOf(ctx context.Context) (Caller, bool) {
	c, ok := ctx.Value(callerKey{}).(Caller)
	return c, ok
}
