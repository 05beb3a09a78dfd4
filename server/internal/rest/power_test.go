package rest

import (
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/coder/websocket"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/api/client"
	. "github.com/firesteel/firesteel/internal/testkit"
	"github.com/firesteel/firesteel/server/internal/access"
	"github.com/firesteel/firesteel/server/internal/audit"
	"github.com/firesteel/firesteel/store"
)

// guardedConfig has only the tokens and the audit trail.
func guardedConfig(t *testing.T, adminToken string) Config {
	newStore := func() *store.Store {
		file, err := store.Open(filepath.Join(t.TempDir(), "records.db"))
		Must(t, err)
		t.Cleanup(func() { file.Close() })
		return file
	}
	log := slog.New(slog.DiscardHandler)
	keeper, err := access.Open(newStore(), adminToken)
	Must(t, err)
	trail, err := audit.Open(newStore(), log)
	Must(t, err)
	return Config{Access: keeper, Audit: trail, Log: log}
}

func TestRevokingATokenEndsItsConsoleAndSaysWhy(t *testing.T) {
	h := &handlers{Config: guardedConfig(t, "built-in")}
	keeper := h.Access
	builtIn, err := keeper.Authenticate("built-in")
	Must(t, err)
	token, err := keeper.Create(t.Context(), builtIn, api.TokenRequest{Name: "on-call", Role: api.RoleOperator}, func(api.Token) error { return nil })
	Must(t, err)

	port, machine := net.Pipe()
	server := httptest.NewServer(h.authenticate(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if socket, err := websocket.Accept(w, r, nil); err == nil {
			relay(r.Context(), socket, port)
		}
	})))
	defer server.Close()
	daemon, err := client.New(server.URL, token.Secret)
	Must(t, err)
	console, err := daemon.Console(t.Context(), "node1")
	Must(t, err)
	defer console.Close()
	_, err = console.Write([]byte("x"))
	Must(t, err)
	_, err = machine.Read(make([]byte, 1))
	Must(t, err)

	_, err = keeper.Revoke(t.Context(), builtIn, "on-call")
	Must(t, err)
	_, err = io.ReadAll(console)
	Fails(t, err, `the token "on-call" was revoked`)
	_, err = machine.Write([]byte("x"))
	Fails(t, err, "closed")
}
