package bmc

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bougou/go-ipmi/pkg/types"

	"github.com/firesteel/firesteel/api"
	. "github.com/firesteel/firesteel/internal/testkit"
)

// intercepted is h's BMC, where answer may take a request over.
func intercepted(t *testing.T, h *host, answer func(http.ResponseWriter, *http.Request) bool) Target {
	simulator := simulate(h)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !answer(w, r) {
			simulator.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return machine("redfish+" + server.URL)
}

func TestTheBMCsOwnUSBPortIsNotTakenForTheHosts(t *testing.T) {
	for port, refused := range map[string]bool{`"Links": {"HostInterface": {"@odata.id": "/h"}}`: false, `"Id": "1"`: true} {
		target := intercepted(t, &host{}, func(w http.ResponseWriter, r *http.Request) bool {
			if strings.HasSuffix(r.URL.Path, "/EthernetInterfaces") {
				fmt.Fprintf(w, `{"Members": [{"@odata.id": "%s/1"}]}`, r.URL.Path)
			} else if strings.Contains(r.URL.Path, "/EthernetInterfaces/") {
				fmt.Fprintf(w, `{"MACAddress": "be:3a:f2:b6:05:9f", %s}`, port)
			}
			return strings.Contains(r.URL.Path, "/EthernetInterfaces")
		})
		Equal(t, port+" is refused", errorOf(New(Config{}).SetPower(t.Context(), target, api.SwitchOn)) != nil, refused)
		target.BMC.SkipMACCheck = true
		Must(t, errorOf(New(Config{}).SetPower(t.Context(), target, api.SwitchOn)))
	}
}

func TestACycleOutlastsALinkThatDropsWithThePower(t *testing.T) {
	var drops atomic.Int32
	target := intercepted(t, &host{on: true}, func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodPost {
			drops.Store(2)
		} else if drops.Add(-1) >= 0 {
			panic(http.ErrAbortHandler)
		}
		return false
	})
	state, err := New(Config{}).SetPower(t.Context(), target, api.Cycle)
	Must(t, err)
	Equal(t, "the state", state, api.PowerOn)
}

func TestThePowerButtonIsPressedOnlyOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var presses atomic.Int32
		shownFrom := time.Now().Add(20 * time.Second)
		fleet := inMemory(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			state := "Off"
			if r.Method == http.MethodPost {
				presses.Add(1)
			} else if time.Now().After(shownFrom) && presses.Load()%2 == 1 {
				state = "On"
			}
			fmt.Fprintf(w, `{"PowerState": %q, "Actions": {"#ComputerSystem.Reset": {"ResetType@Redfish.AllowableValues": ["PushPowerButton"]}}}`, state)
		}))
		Must(t, errorOf(fleet.SetPower(t.Context(), machine(memoryURL+"/redfish/v1/Systems/1"), api.SwitchOn)))
		Equal(t, "presses", presses.Load(), 1)
	})
}

func TestASlowHandshakeIsNotAWrongPassword(t *testing.T) {
	t.Parallel()
	slow := (&packetBMC{mangle: func(datagram []byte) [][]byte {
		if datagram[4] == 6 && types.PayloadType(datagram[payloadTypeAt]) == types.PayloadTypeRAKPMessage2 {
			time.Sleep(1200 * time.Millisecond) // go-ipmi asks again after a second
		}
		return [][]byte{datagram}
	}}).start(t)
	Must(t, errorOf(New(Config{}).Power(t.Context(), slow.target)))
}
