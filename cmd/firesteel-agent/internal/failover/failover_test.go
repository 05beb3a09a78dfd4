package failover

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	. "github.com/firesteel/firesteel/internal/testkit"
)

func TestRequestsGoOnAtTheNextDaemonThatAnswers(t *testing.T) {
	serve := func(name string, status int) *httptest.Server {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.WriteHeader(status)
			fmt.Fprint(w, name, r.URL.Path)
		}))
		t.Cleanup(server.Close)
		return server
	}
	own, cutOff, other, mirror := serve("own", 200), serve("cut off", 503), serve("other", 410), serve("mirror", 500)
	client := &http.Client{Transport: New(http.DefaultTransport, own.URL+"/report/ticket", cutOff.URL+",,%zz,"+other.URL)}
	get := func(server *httptest.Server) string {
		response, err := client.Get(server.URL + "/path")
		if err != nil {
			return "nobody"
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return string(body)
	}
	Equal(t, "while all is well", fmt.Sprint([]string{get(own), get(mirror), get(own)}), "[own/path mirror/path own/path]")
	own.Close()
	Equal(t, "after the loss", fmt.Sprint([]string{get(own), get(own), get(own), get(own)}), "[nobody cut off/path other/path other/path]")
}
