package rest

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/firesteel/firesteel/internal/testkit"
)

// pipeListener hands out connections in memory, whose deadlines go by synctest's clock.
type pipeListener chan net.Conn

func (l pipeListener) Accept() (net.Conn, error) {
	if conn, open := <-l; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (l pipeListener) Close() error   { close(l); return nil }
func (l pipeListener) Addr() net.Addr { return &net.UnixAddr{} }

func TestAnUploadMayBeSlowButNotStandStill(t *testing.T) {
	const size = 60
	for _, c := range []struct {
		sent, status, files int
		reply               string
	}{
		{size, http.StatusOK, 1, `"bytes":60`},
		{size - 1, http.StatusRequestTimeout, 0, "stood still for 2m after 59 bytes"},
	} {
		synctest.Test(t, func(t *testing.T) {
			config := guardedConfig(t, "t")
			config.Site.Assets = t.TempDir()
			server, listener := &http.Server{Handler: New(config), ReadTimeout: 5 * time.Minute}, make(pipeListener)
			go server.Serve(listener) //nolint:errcheck // it ends with Close
			defer server.Close()
			conn, far := net.Pipe()
			defer conn.Close()
			listener <- far

			fmt.Fprintf(conn, "PUT /api/v1/assets/slow HTTP/1.1\r\nHost: s\r\nAuthorization: Bearer t\r\nContent-Length: %d\r\n\r\n", size)
			for range c.sent {
				time.Sleep(time.Minute)
				_, err := conn.Write([]byte("x"))
				Must(t, err)
			}
			response, err := http.ReadResponse(bufio.NewReader(conn), nil)
			Must(t, err)
			defer response.Body.Close()
			reply, err := io.ReadAll(response.Body)
			Must(t, err)
			Equal(t, "the status", response.StatusCode, c.status)
			Contains(t, string(reply), c.reply)
			files, err := os.ReadDir(config.Site.Assets)
			Must(t, err)
			Equal(t, "files", len(files), c.files)
			time.Sleep(time.Second) // net/http lingers before it closes
		})
	}
}
