package access

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/span"
	"github.com/firesteel/firesteel/server/internal/synced"
	"github.com/firesteel/firesteel/store"
)

const (
	secretPrefix    = "firesteel_" // for people, and for scanners of repositories
	defaultLifetime = "90d"
	maxLifetime     = 3650 * span.Day
	maxTokens       = 10_000
	// A record outlasts its expiry even if it was revoked, or an older backup would bring it back to life.
	keptAfterExpiry = 30 * span.Day
)

// A name has no colon, which marks those in the audit trail who have no token.
var namePattern = regexp.MustCompile(`^[a-z0-9][a-z0-9._@-]{0,62}$`)

var secretPattern = regexp.MustCompile(secretPrefix + `[A-Z2-7]{8,}`)

// Hide takes any token's secret out of text, where a slip has put one in place of a name.
func Hide(text string) string { return secretPattern.ReplaceAllString(text, secretPrefix+"...") }

func refuse(status int, format string, args ...any) error {
	return &api.Problem{Title: http.StatusText(status), Status: status, Detail: fmt.Sprintf(format, args...)}
}

func (r record) public(hash string) api.Token {
	return api.Token{
		Name: r.Name, ID: Caller{hash: hash}.ID(), Role: r.Role, State: r.state(),
		Created: r.Created, CreatedBy: r.CreatedBy, Expires: r.Expires, Revoked: r.Revoked, RevokedBy: r.RevokedBy,
	}
}

// Describe returns c's own token.
func (k *Keeper) Describe(c Caller) api.Token {
	if c.hash == k.builtIn {
		return api.Token{Name: BuiltIn, Role: api.RoleAdmin, State: api.TokenActive}
	}
	return k.current.Load().byHash[c.hash].public(c.hash)
}

// List returns the built-in admin, and then the others by name and age.
func (k *Keeper) List() ([]api.Token, error) {
	if k.unfit != nil {
		return nil, k.unreadable()
	}
	tokens := []api.Token{k.Describe(Caller{hash: k.builtIn})}
	for hash, r := range k.current.Load().byHash {
		tokens = append(tokens, r.public(hash))
	}
	slices.SortFunc(tokens[1:], func(a, b api.Token) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), a.Created.Compare(b.Created), strings.Compare(a.ID, b.ID))
	})
	return tokens, nil
}

func (k *Keeper) unreadable() error {
	return refuse(http.StatusServiceUnavailable, "cannot read the tokens: %v", k.unfit)
}

func lifetimeOf(request api.TokenRequest) (time.Duration, error) {
	lifetime, err := span.Parse(cmp.Or(request.Lifetime, defaultLifetime))
	switch {
	case strings.HasPrefix(strings.ToLower(request.Name), secretPrefix):
		return 0, refuse(http.StatusUnprocessableEntity, "name: must not start with %s, as a secret does", secretPrefix)
	case !namePattern.MatchString(request.Name):
		return 0, refuse(http.StatusUnprocessableEntity, "name: want up to 63 small letters, digits and . _ @ -, starting with a letter or digit, as in on-call")
	case request.Name == BuiltIn:
		return 0, refuse(http.StatusConflict, "name: %q is the built-in token; choose another", BuiltIn)
	case !request.Role.Includes(api.RoleViewer):
		return 0, refuse(http.StatusUnprocessableEntity, "role: want viewer, operator or admin")
	case err != nil || lifetime < time.Second || lifetime > maxLifetime:
		return 0, refuse(http.StatusUnprocessableEntity, "lifetime: want one from 1s to 3650d, as in 12h or 30d; every token expires")
	}
	return lifetime, nil
}

// Create makes a token. before is told of it, and may forbid it, before it is stored. A refusal is an *api.Problem.
func (k *Keeper) Create(ctx context.Context, by Caller, request api.TokenRequest, before func(api.Token) error) (api.NewToken, error) {
	lifetime, err := lifetimeOf(request)
	if err != nil {
		return api.NewToken{}, err
	}
	now, secret := time.Now().UTC(), secretPrefix+rand.Text()
	created := record{Name: request.Name, Role: request.Role, Created: now, CreatedBy: by.Name, Expires: now.Add(lifetime)}
	token := created.public(hashOf(secret))
	announce := sync.OnceValue(func() error { return before(token) })
	err = k.update(ctx, by, func(byHash map[string]record) error {
		room := synced.BatchChanges - 1
		for hash, r := range byHash {
			if r.Name == request.Name && r.state() == api.TokenActive {
				return refuse(http.StatusConflict, "there is already a token %q; revoke it first, or choose another name", r.Name)
			} else if now.Sub(r.Expires) > keptAfterExpiry && room > 0 {
				delete(byHash, hash)
				room--
			}
		}
		if len(byHash) >= maxTokens {
			return refuse(http.StatusConflict, "there are 10,000 tokens, which is the limit; each counts until 30 days after its expiry, so give shorter lifetimes")
		}
		byHash[hashOf(secret)] = created
		return announce()
	})
	if err != nil {
		return api.NewToken{}, err
	}
	return api.NewToken{Token: token, Secret: secret}, nil
}

// Revoke ends the active token of that name, of which a restore may have left several, and returns what it ended.
func (k *Keeper) Revoke(ctx context.Context, by Caller, name string) (revoked []api.Token, err error) {
	if name == BuiltIn {
		return nil, refuse(http.StatusConflict, "the built-in token cannot be revoked; to replace it, delete admin.token in the data folder and restart the daemon")
	}
	err = k.update(ctx, by, func(byHash map[string]record) error {
		known := false
		revoked = nil
		for hash, r := range byHash {
			if known = known || r.Name == name; r.Name == name && r.state() == api.TokenActive {
				r.Revoked, r.RevokedBy = time.Now().UTC(), by.Name
				byHash[hash], revoked = r, append(revoked, r.public(hash))
			}
		}
		if !known { // without the name, which may be a secret given in its place
			return refuse(http.StatusNotFound, "there is no token of that name; `firesteel token list` shows them")
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return revoked, nil
}

// update stores what edit makes of the tokens. It may call that again.
func (k *Keeper) update(ctx context.Context, by Caller, edit func(byHash map[string]record) error) error {
	if k.unfit != nil {
		return k.unreadable()
	}
	var refusal error
	err := k.copy.Update(ctx, func() (*synced.Write, error) {
		stored := k.current.Load().byHash
		edited := maps.Clone(stored)
		if refusal = k.Check(by); refusal == nil {
			refusal = edit(edited)
		}
		return &synced.Write{Changes: differences(stored, edited), Publish: func() { k.publish(edited) }}, refusal
	})
	if err != nil && refusal == nil {
		return fmt.Errorf("cannot store the tokens: %w", err)
	}
	return err
}

func differences(stored, edited map[string]record) (changes []store.Change) {
	for hash := range stored {
		if _, kept := edited[hash]; !kept {
			changes = append(changes, store.Change{Key: hash})
		}
	}
	for hash, r := range edited {
		if r != stored[hash] {
			data, _ := json.Marshal(r) // it holds nothing that JSON cannot
			changes = append(changes, store.Change{Key: hash, Data: data})
		}
	}
	return changes
}
