package rest

import (
	"io"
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
	"github.com/firesteel/firesteel/store"
)

func TestRevokingATokenEndsItsConsoleAndSaysWhy(t *testing.T) {
	file, err := store.Open(filepath.Join(t.TempDir(), "access.db"))
	Must(t, err)
	defer file.Close()
	keeper, err := access.Open(file, "built-in")
	Must(t, err)
	builtIn, err := keeper.Authenticate("built-in")
	Must(t, err)
	token, err := keeper.Create(builtIn, api.TokenRequest{Name: "on-call", Role: api.RoleOperator}, func(api.Token) error { return nil })
	Must(t, err)

	port, machine := net.Pipe()
	h := &handlers{Config: Config{Access: keeper}}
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

	_, err = keeper.Revoke(builtIn, "on-call")
	Must(t, err)
	_, err = io.ReadAll(console)
	Fails(t, err, `the token "on-call" was revoked`)
	_, err = machine.Write([]byte("x"))
	Fails(t, err, "closed")
}
