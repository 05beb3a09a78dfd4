package api

import (
	"slices"
	"time"
)

// TokenRole is what a token may do.
type TokenRole string

// The roles. Each may do all that those before it may.
const (
	RoleViewer   TokenRole = "viewer"   // reads, but no secret
	RoleOperator TokenRole = "operator" // runs machines as they are described
	RoleAdmin    TokenRole = "admin"    // describes them, and has the secrets
)

// TokenRoles lists the roles, the least first.
func TokenRoles() []TokenRole { return []TokenRole{RoleViewer, RoleOperator, RoleAdmin} }

// Includes reports whether r may do what least may. It is false if either is no role.
func (r TokenRole) Includes(least TokenRole) bool {
	needed := slices.Index(TokenRoles(), least)
	return needed >= 0 && slices.Index(TokenRoles(), r) >= needed
}

// TokenState is whether a token opens the API.
type TokenState string

// The states of a token.
const (
	TokenActive  TokenState = "active"
	TokenExpired TokenState = "expired"
	TokenRevoked TokenState = "revoked"
)

// Token is all that is known of a token but its secret.
type Token struct {
	Name      string     `json:"name"`
	ID        string     `json:"id" doc:"The first 12 hex digits of the secret's SHA-256. It tells apart tokens that had the same name. The built-in admin has none."`
	Role      TokenRole  `json:"role" enum:"viewer,operator,admin"`
	State     TokenState `json:"state" enum:"active,expired,revoked"`
	Created   time.Time  `json:"created,omitzero"`
	CreatedBy string     `json:"createdBy,omitempty"`
	Expires   time.Time  `json:"expires,omitzero" doc:"Only the built-in admin never does."`
	Revoked   time.Time  `json:"revoked,omitzero"`
	RevokedBy string     `json:"revokedBy,omitempty"`
}

// TokenRequest asks for a token.
type TokenRequest struct {
	Name     string    `json:"name"`
	Role     TokenRole `json:"role" enum:"viewer,operator,admin"`
	Lifetime string    `json:"lifetime,omitempty" doc:"As in 12h or 30d, up to 3650d. The default is 90d."`
}

// NewToken is the one reply that has a token's secret.
type NewToken struct {
	Token
	Secret string `json:"secret" doc:"What follows Bearer in the Authorization header."`
}
