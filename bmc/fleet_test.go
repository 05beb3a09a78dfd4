package bmc

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/bmc/internal/gate"
	"github.com/firesteel/firesteel/internal/redfishsim"
	. "github.com/firesteel/firesteel/internal/testkit"
)

func TestASilentBMCIsGivenUpOn(t *testing.T) {
	for url, want := range map[string]time.Duration{
		"ipmi://dead.test": 5 * time.Second, "redfish://dead.test": 10 * time.Second, "redfish+http://dead.test": 10 * time.Second,
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			_, err := inMemory(t, nil).SetPower(t.Context(), machine(url), api.Cycle)
			fails(t, err, ErrTemporary, "the BMC at dead.test:", "does not answer", "bmc.url")
			Equal(t, "the wait for "+url, time.Since(start), want)
		})
	}
}

func TestDeadBMCsHardlyDelayALiveOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fleet := inMemory(t, simulate(&host{}))
		// The second time, they are known to be dead.
		for _, limit := range []time.Duration{3 * gate.Patience, 0} {
			var dead sync.WaitGroup
			for i := range 3 * gate.Cap {
				dead.Go(func() {
					_, err := fleet.Power(t.Context(), machine(fmt.Sprintf("ipmi://dead%d.test", i)))
					Equal(t, "whether the error is temporary", errors.Is(err, ErrTemporary), true)
				})
			}
			synctest.Wait()
			start := time.Now()
			power(t, fleet, machine(memoryURL), api.PowerOff)
			Equal(t, "the wait", time.Since(start), limit)
			dead.Wait()
		}
	})
}

func TestOperationsOnOneBMCTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := &host{on: true}
		fleet := inMemory(t, simulate(h, redfishsim.LaggingPowerState))
		var cycles sync.WaitGroup
		for _, url := range []string{memoryURL, memoryURL + systemPath} {
			cycles.Go(func() { setPower(t, fleet, machine(url), api.Cycle, api.PowerOn) })
		}
		synctest.Wait()

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := fleet.Power(ctx, machine("ipmi://bmc.test"))
		fails(t, err, ErrTemporary, "other operations")
		Equal(t, "whether it wraps the context's error", errors.Is(err, context.DeadlineExceeded), true)

		cycles.Wait()
		Equal(t, "done", h.String(), "off, on( UEFI), off, on( UEFI)")
	})
}

func TestAnOperationEndsThoughItsBMCKeepsAnswering(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sim := redfishsim.New(redfishsim.Config{Username: "admin", Password: password, Systems: []redfishsim.System{{MACs: make([]api.MAC, 100)}}})
		fleet := inMemory(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			select {
			case <-time.After(7 * time.Second):
				sim.ServeHTTP(w, r)
			case <-r.Context().Done():
			}
		}))
		start := time.Now()
		fails(t, errorOf(fleet.SetPower(t.Context(), machine(memoryURL), api.SwitchOn)), ErrTemporary, "in the time that was left")
		Equal(t, "the wait", time.Since(start), changeTime)
	})
}

func TestAWrongPasswordDoesNotLockTheAccount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sim := simulate(&host{}, redfishsim.AccountLockout)
		fleet, wrong := inMemory(t, sim), machine(memoryURL)
		wrong.BMC.Password = "mistyped"
		for range 31 {
			fails(t, errorOf(fleet.Power(t.Context(), wrong)), nil, "bmc.password", "3 times", "not tried again for")
			time.Sleep(10 * time.Second)
		}
		Equal(t, "requests in five minutes", len(sim.Requests()), 1+3)

		time.Sleep(time.Minute)
		fails(t, errorOf(fleet.Power(t.Context(), wrong)), nil, "4 times")
		Equal(t, "tries after the rest", count(sim, "GET", http.StatusUnauthorized), 4)
		power(t, fleet, machine(memoryURL), api.PowerOff)
	})
}

func TestWhatAControlCannotDo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fleet, ctx := inMemory(t, nil), t.Context()
		for _, url := range []string{"wol://127.0.0.1", "exec://pdu"} {
			fails(t, fleet.SetNextBoot(ctx, machine(url), Network), ErrUnsupported, "boot order")
		}
		for _, url := range []string{"wol://127.0.0.1", "exec://pdu", "redfish://dead.test"} {
			fails(t, errorOf(fleet.Console(ctx, machine(url))), ErrUnsupported, "ipmi://")
		}
		for _, url := range []string{"wol://127.0.0.1", "exec://pdu", "ipmi://dead.test", "redfish+http://dead.test"} {
			fails(t, errorOf(fleet.Fingerprint(ctx, machine(url))), ErrUnsupported, "redfish://")
		}
	})
}

func TestBadInputIsRefusedBeforeAnyTraffic(t *testing.T) {
	fleet, ctx, target := New(Config{}), t.Context(), machine("ipmi://[::1]")
	fleet.dial = nil
	fails(t, errorOf(fleet.SetPower(ctx, target, "reset")), nil, "[::1]:623", `"reset"`)
	fails(t, fleet.SetNextBoot(ctx, target, "tape"), nil, `"tape"`)
	fails(t, errorOf(fleet.Power(ctx, machine("ipmi://admin:"+password+"@bmc.test"))), nil, "node1", "bmc.url")
	target.BMC.Password = password + "123456"
	fails(t, errorOf(fleet.Power(ctx, target)), nil, "bmc.password", "20 bytes")
}
