package access

import (
	"context"
	"errors"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/span"
	. "github.com/firesteel/firesteel/internal/testkit"
	"github.com/firesteel/firesteel/store"
)

func newKeeper(t *testing.T) (*Keeper, Caller) {
	file, err := store.Open(filepath.Join(t.TempDir(), "access.db"))
	Must(t, err)
	t.Cleanup(func() { file.Close() })
	k, err := Open(file, "built-in")
	Must(t, err)
	admin, err := k.Authenticate("built-in")
	Must(t, err)
	return k, admin
}

func allow(api.Token) error { return nil }

func create(t *testing.T, k *Keeper, by Caller, name, lifetime string) Caller {
	token, err := k.Create(t.Context(), by, api.TokenRequest{Name: name, Role: api.RoleOperator, Lifetime: lifetime}, allow)
	Must(t, err)
	caller, err := k.Authenticate(token.Secret)
	Must(t, err)
	return caller
}

func TestExpiryAndRevocationEndWhatIsOpen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k, admin := newKeeper(t)
		brief, long := create(t, k, admin, "brief", "150s"), create(t, k, admin, "long", "")
		briefCtx, stopBrief := k.While(t.Context(), brief)
		defer stopBrief()
		longCtx, stopLong := k.While(t.Context(), long)
		defer stopLong()

		time.Sleep(149 * time.Second)
		Must(t, errors.Join(k.Check(brief), briefCtx.Err()))
		time.Sleep(time.Second)
		synctest.Wait()
		Fails(t, context.Cause(briefCtx), `"brief" expired at 2000-01-01T00:02:30Z`)
		Must(t, longCtx.Err())
		_, err := k.Revoke(t.Context(), admin, "long")
		Must(t, err)
		synctest.Wait()
		Fails(t, context.Cause(longCtx), `"long" was revoked`)

		create(t, k, admin, "long", "1h")
		Fails(t, k.Check(long), "revoked") // another token has its name now
		time.Sleep(31 * span.Day)
		create(t, k, admin, "later", "")
		tokens, _ := k.List()
		Equal(t, "tokens on record", len(tokens), 3)
		Equal(t, "the one that a backup could still revive", tokens[2].State, api.TokenRevoked)
	})
}

func TestOnlyAuthenticateMakesACaller(t *testing.T) {
	k, admin := newKeeper(t)
	raised := create(t, k, admin, "ci", "")
	raised.Role = api.RoleAdmin
	for _, caller := range []Caller{{}, {Name: BuiltIn, Role: api.RoleAdmin}, raised} {
		Fails(t, k.Check(caller), "wrong")
	}
}

func TestBadRequestsMakeNoToken(t *testing.T) {
	k, admin := newKeeper(t)
	create(t, k, admin, "ci", "")
	for request, want := range map[api.TokenRequest]string{
		{Name: "ci", Role: api.RoleViewer}:                    "already",
		{Name: "admin", Role: api.RoleViewer}:                 "built-in",
		{Name: "daemon:", Role: api.RoleViewer}:               "name: want",
		{Name: "a", Role: "root"}:                             "role: want",
		{Name: "a", Role: api.RoleViewer, Lifetime: "never"}:  "every token expires",
		{Name: "a", Role: api.RoleViewer, Lifetime: "0"}:      "lifetime",
		{Name: "a", Role: api.RoleViewer, Lifetime: "-1h"}:    "lifetime",
		{Name: "a", Role: api.RoleViewer, Lifetime: "3651d"}:  "lifetime",
		{Name: "a", Role: api.RoleViewer, Lifetime: "99999d"}: "lifetime",
	} {
		_, err := k.Create(t.Context(), admin, request, allow)
		Fails(t, err, want)
	}
	_, err := k.Create(t.Context(), admin, api.TokenRequest{Name: "a", Role: api.RoleViewer}, func(api.Token) error { return errors.New("no trail") })
	Fails(t, err, "no trail")
	listed, err := k.List()
	Must(t, err)
	Equal(t, "tokens", len(listed), 2)
}
