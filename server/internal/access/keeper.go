// Package access keeps the API's tokens, as hashes, and says whose a secret is.
package access

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"sync/atomic"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/server/internal/synced"
	"github.com/firesteel/firesteel/store"
)

// BuiltIn is the name of the token in the data folder, which neither expires nor is revoked.
const BuiltIn = "admin"

const idLength = 12

// ErrEnded is in the error for a token that has expired or was revoked.
var ErrEnded = errors.New("an admin can make another with `firesteel token create`")

var errUnknown = errors.New("the token is wrong: this daemon does not know it; use one from `firesteel token create`, or admin.token in the daemon's data folder")

var errLockedOut = errors.New("the daemon cannot read its tokens, so only admin.token in its data folder opens the API; its log says why")

// record is a stored token. Its key is the hash of its secret, which is too random to need a salt or a slow hash.
type record struct {
	Name      string        `json:"name"`
	Role      api.TokenRole `json:"role"`
	Created   time.Time     `json:"created"`
	CreatedBy string        `json:"createdBy"`
	Expires   time.Time     `json:"expires"`
	Revoked   time.Time     `json:"revoked,omitzero"`
	RevokedBy string        `json:"revokedBy,omitempty"`
}

func (r record) state() api.TokenState {
	switch {
	case !r.Revoked.IsZero():
		return api.TokenRevoked
	case !time.Now().Before(r.Expires):
		return api.TokenExpired
	}
	return api.TokenActive
}

// IsRevoked reports whether a stored record is that of a revoked token.
func IsRevoked(stored []byte) bool {
	var r record
	return json.Unmarshal(stored, &r) == nil && r.state() == api.TokenRevoked
}

// snapshot is the tokens at one time, so that no request waits for a write.
type snapshot struct {
	byHash   map[string]record
	outdated chan struct{} // closed when there is a later one
}

// Keeper is safe for concurrent use.
type Keeper struct {
	backend store.Backend
	builtIn string // its hash
	unfit   error  // why the tokens cannot be read
	copy    *synced.Copy
	current atomic.Pointer[snapshot]
}

// Open loads the tokens. builtIn is the secret of the built-in admin.
func Open(backend store.Backend, builtIn string) (_ *Keeper, err error) {
	k := &Keeper{backend: backend, builtIn: hashOf(builtIn)}
	if k.copy, err = synced.Open(backend, k.load, k.apply); err != nil {
		return nil, err
	}
	return k, nil
}

// Copy is how the tokens keep up with those of other daemons.
func (k *Keeper) Copy() *synced.Copy { return k.copy }

// LockedOut returns a Keeper for tokens that cannot be read. It knows only the built-in admin, who is told of cause.
func LockedOut(builtIn string, cause error) *Keeper {
	k := &Keeper{builtIn: hashOf(builtIn), unfit: cause}
	k.publish(nil)
	return k
}

func (k *Keeper) load() (uint64, error) {
	byHash := map[string]record{}
	version, err := k.backend.Load(func(stored store.Record) error { return put(byHash, store.Change{Key: stored.Key, Data: stored.Data}) })
	if err == nil {
		k.publish(byHash)
	}
	return version, err
}

func (k *Keeper) apply(commit store.Commit) error {
	byHash := maps.Clone(k.current.Load().byHash)
	for _, change := range commit.Changes {
		if err := put(byHash, change); err != nil {
			return err
		}
	}
	k.publish(byHash)
	return nil
}

func put(byHash map[string]record, change store.Change) error {
	if change.Data == nil {
		delete(byHash, change.Key)
		return nil
	}
	var r record
	err := json.Unmarshal(change.Data, &r)
	byHash[change.Key] = r
	return err
}

func (k *Keeper) publish(byHash map[string]record) {
	if before := k.current.Swap(&snapshot{byHash, make(chan struct{})}); before != nil {
		close(before.outdated)
	}
}

func hashOf(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// Authenticate returns whose secret this is. Its error is fit to show.
func (k *Keeper) Authenticate(secret string) (Caller, error) {
	// Only hashes are compared, so the time that it takes tells nothing of a secret.
	return k.holder(hashOf(secret))
}

func (k *Keeper) holder(hash string) (Caller, error) {
	if hash == k.builtIn {
		return Caller{BuiltIn, api.RoleAdmin, hash}, nil
	}
	switch r, known := k.current.Load().byHash[hash]; {
	case k.unfit != nil:
		return Caller{}, errLockedOut
	case !known:
		return Caller{}, errUnknown
	case r.state() == api.TokenRevoked:
		return Caller{}, fmt.Errorf("the token %q was revoked at %s; %w", r.Name, r.Revoked.Format(time.RFC3339), ErrEnded)
	case r.state() == api.TokenExpired:
		return Caller{}, fmt.Errorf("the token %q expired at %s; %w", r.Name, r.Expires.Format(time.RFC3339), ErrEnded)
	default:
		return Caller{r.Name, r.Role, hash}, nil
	}
}

// Check says why c's token no longer holds, or is nil.
func (k *Keeper) Check(c Caller) error {
	holder, err := k.holder(c.hash)
	if err == nil && holder != c {
		return errUnknown
	}
	return err
}

// While returns a context that ends when c's token does, with Check's error as its cause.
func (k *Keeper) While(ctx context.Context, c Caller) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := func() { cancel(nil) }
	if c.hash == k.builtIn {
		return ctx, stop
	}
	go func() {
		for ctx.Err() == nil {
			tokens := k.current.Load()
			if err := k.Check(c); err != nil {
				cancel(err)
			}
			select {
			case <-ctx.Done():
			case <-tokens.outdated:
			case <-time.After(min(time.Until(tokens.byHash[c.hash].Expires), time.Minute)): // the clock may be set meanwhile
			}
		}
	}()
	return ctx, stop
}
