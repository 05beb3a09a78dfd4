package redfish

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/bmc/internal/login"
	"github.com/firesteel/firesteel/bmc/internal/provider"
	"github.com/firesteel/firesteel/internal/bmcurl"
	. "github.com/firesteel/firesteel/internal/testkit"
)

// The BMC is a pipe. Its replies are separated by |, and the last is repeated. Each is a body, or what follows
// "HTTP/1.1 " in a whole reply.
func FuzzNoReplyLeadsElsewhereOrShowsThePassword(f *testing.F) {
	const password, start = "7c1f0e52b9d4", `{}|{"Members": [{"@odata.id": "/redfish/v1/Systems/1"}]}|`
	const system = `{"PowerState": "Off", "@odata.etag": "1", "EthernetInterfaces": {"@odata.id": "/e"}, "Members": [{"@odata.id": "/e/1"}],
		"MACAddress": "52:54:00:aa:00:01", "Boot": {"BootSourceOverrideTarget": "Pxe", "BootSourceOverrideEnabled": "Once"},
		"Actions": {"#ComputerSystem.Reset": {"target": "/reset", "ResetType@Redfish.AllowableValues": ["On"]}}}`
	f.Add(start + system)
	f.Add(start + system + "|400 Bad\n\n" + `{"error": {"message": "` + password + `"}}`)
	f.Add(start + "401 No\n\n|302 Found\nLocation: http://other.test/\n\n")
	f.Add(`{}|{"Members@odata.nextLink": "//other.test/a"}`)
	address, err := bmcurl.Parse(string(bmcurl.RedfishHTTP) + "://bmc.test")
	Must(f, err)
	f.Fuzz(func(t *testing.T, script string) {
		synctest.Test(t, func(t *testing.T) {
			replies := strings.Split(script, "|")
			p := &Provider{URL: address, Login: login.NewBook().Login("bmc", "admin", password), Firmware: api.UEFI}
			p.Dial = func(_ context.Context, _, to string) (net.Conn, error) {
				Equal(t, "the host that is called", strings.ToLower(to), address.Address())
				ours, theirs := net.Pipe()
				go answerWith(theirs, replies[0])
				replies = replies[min(1, len(replies)-1):]
				return ours, nil
			}
			err := p.Open(t.Context())
			if err == nil {
				state, err1 := p.PowerStateGet(t.Context())
				_, err2 := p.HostMACs(t.Context(), nil)
				_, err3 := p.BootDeviceSet(t.Context(), provider.Network, false, true)
				_, err4 := p.PowerSet(t.Context(), provider.On)
				Lacks(t, state, password)
				err = errors.Join(err1, err2, err3, err4)
			}
			Lacks(t, fmt.Sprint(err), password, "\x1b")
		})
	})
}

func answerWith(conn net.Conn, reply string) {
	defer conn.Close()
	if strings.HasPrefix(reply, "{") {
		reply = "200 OK\n\n" + reply
	}
	if request, err := http.ReadRequest(bufio.NewReader(conn)); err == nil {
		_, _ = io.Copy(io.Discard, request.Body)
		_, _ = io.WriteString(conn, "HTTP/1.1 "+reply) // the client may have gone
	}
}
