package bmc

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/redfishsim"
	. "github.com/firesteel/firesteel/internal/testkit"
)

const systemPath = "/redfish/v1/Systems/1"

func TestRedfishChangesPowerOnlyWhereNeeded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := &host{}
		fleet, target := inMemory(t, simulate(h)), machine(memoryURL)
		target.BMC.Password += "\r\n"
		power(t, fleet, target, api.PowerOff)
		setPower(t, fleet, target, api.SwitchOff, api.PowerOff)
		setPower(t, fleet, target, api.SoftOff, api.PowerOff)
		Equal(t, "done to a machine that is off", h.String(), "")
		setPower(t, fleet, target, api.Cycle, api.PowerOn)
		setPower(t, fleet, target, api.SwitchOn, api.PowerOn)
		power(t, fleet, target, api.PowerOn)
		Must(t, fleet.SetNextBoot(t.Context(), target, Disk))
		setPower(t, fleet, target, api.Cycle, api.PowerOn)
		setPower(t, fleet, target, api.SoftOff, api.PowerOff)
		Equal(t, "done", h.String(), "on( UEFI), off, on(Hdd UEFI), shutdown")
	})
}

func TestRedfishBootsFromTheNetworkOnceWhateverTheQuirk(t *testing.T) {
	sets := [][]redfishsim.Quirk{
		{redfishsim.ETagRequired, redfishsim.WeakETagRefused},
		{redfishsim.ETagRequired, redfishsim.ETagWithQuotes},
		{redfishsim.ETagRequired, redfishsim.ETagWithGzip, redfishsim.BootInSettingsObject, redfishsim.ModeResetWhenOmitted},
		{redfishsim.ModeRefused, redfishsim.SuccessInErrorObject, redfishsim.TargetNoneRefused, redfishsim.SpuriousUnauthorized},
	}
	for _, quirk := range redfishsim.AllQuirks() {
		sets = append(sets, []redfishsim.Quirk{quirk})
	}
	for _, quirks := range sets {
		for _, firmware := range []api.Firmware{"", api.UEFI} {
			t.Run(fmt.Sprint(quirks, firmware), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					h := &host{on: true}
					sim := simulate(h, quirks...)
					fleet, target := inMemory(t, sim), machine(memoryURL)
					target.Firmware = firmware
					Must(t, fleet.SetNextBoot(t.Context(), target, Network))
					setPower(t, fleet, target, api.Cycle, api.PowerOn)
					setPower(t, fleet, target, api.Cycle, api.PowerOn)
					setPower(t, fleet, target, api.SoftOff, api.PowerOff)
					Equal(t, "done", h.String(), "off, on(Pxe UEFI), off, on( UEFI), shutdown")
					Equal(t, "sessions left open", sim.Sessions(), 0)
				})
			})
		}
	}
}

func TestRedfishChangesTheModeOrWithdrawsTheOverride(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, target := &host{}, machine(memoryURL)
		target.Firmware = api.BIOS
		fleet := inMemory(t, simulate(h))
		Must(t, fleet.SetNextBoot(t.Context(), target, Network))
		setPower(t, fleet, target, api.SwitchOn, api.PowerOn)
		Equal(t, "done", h.String(), "on(Pxe Legacy)")

		h = &host{}
		fleet = inMemory(t, simulate(h, redfishsim.ModeRefused, redfishsim.TargetNoneRefused))
		fails(t, fleet.SetNextBoot(t.Context(), target, Network), nil, "bmc.test:80", "UEFI mode", "Legacy", "firmware")
		setPower(t, fleet, target, api.SwitchOn, api.PowerOn)
		Equal(t, "done where the mode is fixed", h.String(), "on( UEFI)")
	})
}

func TestRedfishTakesTheBootDeviceAfterTheSelfTest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sim := simulate(&host{}, redfishsim.BusyDuringPOST)
		fleet, target := inMemory(t, sim), machine(memoryURL)
		setPower(t, fleet, target, api.SwitchOn, api.PowerOn)
		fails(t, fleet.SetNextBoot(t.Context(), target, Network), ErrTemporary, "self-test")
		Equal(t, "requests to change it", count(sim, "PATCH", 0), 1)
		time.Sleep(time.Minute)
		Must(t, fleet.SetNextBoot(t.Context(), target, Network))
	})
}

func TestOnWaitsOutAMachineThatIsGoingOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := &host{on: true}
		fleet, target := inMemory(t, simulate(h, redfishsim.LaggingPowerState)), machine(memoryURL)
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		fails(t, errorOf(fleet.SetPower(ctx, target, api.SwitchOff)), ErrTemporary, "still on")
		setPower(t, fleet, target, api.SwitchOn, api.PowerOn)
		Equal(t, "done", h.String(), "off, on( UEFI)")
	})
}

func TestALostOnIsSentOnceMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		setPower(t, inMemory(t, simulate(&host{lostStarts: 1})), machine(memoryURL), api.SwitchOn, api.PowerOn)

		state, err := inMemory(t, simulate(&host{lostStarts: 2})).SetPower(t.Context(), machine(memoryURL), api.SwitchOn)
		fails(t, err, ErrTemporary, "is not on after 1m")
		Equal(t, "the state", state, api.PowerOff)
	})
}

func TestSoftGivesUpOnAMachineThatStaysOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := &host{on: true, ignoresShutdown: true}
		fleet, target := inMemory(t, simulate(h)), machine(memoryURL)
		state, err := fleet.SetPower(t.Context(), target, api.SoftOff)
		fails(t, err, ErrTemporary, "still on after 1m")
		Equal(t, "the state", state, api.PowerOn)

		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		_, err = fleet.SetPower(ctx, target, api.SoftOff)
		fails(t, err, ErrTemporary, "still on after 5s")
		Equal(t, "whether it wraps the context's error", errors.Is(err, context.DeadlineExceeded), true)
		Equal(t, "done", h.String(), "shutdown, shutdown")
	})
}

func TestRedfishChangesNothingOnAnotherMachine(t *testing.T) {
	const ports = "GET " + systemPath + "/EthernetInterfaces"
	for name, c := range map[string]struct {
		macs    []api.MAC
		pattern string
		handle  http.HandlerFunc
		class   error
		want    []string // none where the change goes ahead
	}{
		"other MACs":            {macs: []api.MAC{otherMAC}, want: []string{otherMAC.String(), ownMAC.String(), "mistyped", "macs"}},
		"no MACs":               {},
		"only zeros":            {macs: []api.MAC{{}}},
		"a list that is denied": {macs: []api.MAC{otherMAC}, pattern: ports, handle: answer(403, "")},
		"no such list":          {macs: []api.MAC{otherMAC}, pattern: ports, handle: answer(404, "")},
		"a busy list":           {macs: []api.MAC{otherMAC}, pattern: ports, handle: answer(503, ""), class: ErrTemporary, want: []string{"503"}},
		"a busy port":           {macs: []api.MAC{otherMAC}, pattern: ports + "/1", handle: answer(500, ""), class: ErrTemporary, want: []string{"500"}},
		"a permanent MAC": {
			macs: []api.MAC{otherMAC, {}}, pattern: ports + "/2", handle: answer(200, `{"MACAddress": 0, "PermanentMACAddress": "52-54-00-AA-00-01"}`),
		},
		"a second page": {macs: []api.MAC{otherMAC, ownMAC}, pattern: ports, handle: func(w http.ResponseWriter, r *http.Request) {
			port := 1 + len(r.URL.Query())
			fmt.Fprintf(w, `{"Members": [{"@odata.id": "%s/%d"}], "Members@odata.nextLink": "%[1]s?skip=1"}`, r.URL.Path, port)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				sim := redfishsim.New(redfishsim.Config{Username: "admin", Password: password, Systems: []redfishsim.System{{MACs: c.macs}}})
				handler := http.Handler(sim)
				if c.handle != nil {
					handler = except(sim, c.pattern, c.handle)
				}
				fleet, target := inMemory(t, handler), machine(memoryURL)
				if c.want == nil {
					setPower(t, fleet, target, api.SwitchOn, api.PowerOn)
					return
				}
				fails(t, errorOf(fleet.SetPower(t.Context(), target, api.Cycle)), c.class, c.want...)
				fails(t, fleet.SetNextBoot(t.Context(), target, Network), c.class, c.want...)
				Equal(t, "changes", count(sim, "POST", 0)+count(sim, "PATCH", 0), 0)
			})
		})
	}
}

func TestRedfishNeedsToBeToldWhichSystem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first, second := &host{}, &host{}
		fleet := inMemory(t, redfishsim.New(redfishsim.Config{
			Username: "admin", Password: password, Systems: []redfishsim.System{{ID: "Blade.1", Host: first}, {ID: "Blade.2", Host: second}},
		}))
		fails(t, errorOf(fleet.Power(t.Context(), machine(memoryURL))), nil, "2 systems", "Blade.1, Blade.2", "/redfish/v1/Systems/ID")
		fails(t, errorOf(fleet.Power(t.Context(), machine(memoryURL+systemPath))), nil, `no system "1"`, "Blade.1, Blade.2")
		setPower(t, fleet, machine(memoryURL+"/redfish/v1/Systems/Blade.2"), api.SwitchOn, api.PowerOn)
		Equal(t, "done to each", first.String()+"|"+second.String(), "|on( UEFI)")
	})
}

func TestRedfishWordsOddAnswers(t *testing.T) {
	echo := func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, "bad\n\x1b[2J%s %s %s", password, r.Header.Get("Authorization"), strings.Repeat("x", 100_000))
	}
	for name, c := range map[string]struct {
		pattern string
		handle  http.HandlerFunc
		class   error
		want    string
	}{
		"no Redfish":          {"/redfish/v1/{$}", answer(404, ""), nil, "no Redfish service"},
		"a web page":          {"/redfish/v1/{$}", answer(200, "<html>"), nil, "no Redfish service"},
		"starting up":         {"/redfish/v1/{$}", answer(503, ""), ErrTemporary, "503 (Service Unavailable)"},
		"no systems":          {"/redfish/v1/Systems", answer(200, "{}"), ErrTemporary, "lists no system"},
		"a system that isn't": {systemPath, answer(200, "<html>"), nil, "other than JSON"},
		"an endless reply":    {systemPath, answer(200, strings.Repeat(" ", 2<<20)), nil, "more than 1 MiB"},
		"an echo":             {systemPath, echo, nil, "bad [2J*** Basic ***"},
		"a reader's account":  {"PATCH " + systemPath, answer(403, ""), nil, "bmc.username a role"},
		"a change forgotten":  {"PATCH " + systemPath, answer(204, ""), ErrTemporary, "does not show it"},
		"no tag will do":      {"PATCH " + systemPath, answer(412, ""), nil, "412"},
		"a change made a GET": {"PATCH " + systemPath, http.RedirectHandler(systemPath, http.StatusFound).ServeHTTP, nil, "redirects a PATCH"},
		"a loop":              {systemPath, http.RedirectHandler(systemPath, http.StatusFound).ServeHTTP, nil, "redirects a GET"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				err := inMemory(t, except(simulate(&host{}), c.pattern, c.handle)).SetNextBoot(t.Context(), machine(memoryURL), Network)
				fails(t, err, c.class, "the BMC at bmc.test:80 ", c.want)
				Equal(t, "whether the error is short", len(err.Error()) < 600, true)
			})
		})
	}
}

func TestRedfishKeepsTheLoginFromOtherHosts(t *testing.T) {
	member := func(link string) http.HandlerFunc { return answer(200, `{"Members": [{"@odata.id": "`+link+`"}]}`) }
	for name, handle := range map[string]http.HandlerFunc{
		"a redirect":             http.RedirectHandler("http://other.test"+systemPath, http.StatusTemporaryRedirect).ServeHTTP,
		"a redirect to a port":   http.RedirectHandler("http://bmc.test:81"+systemPath, http.StatusTemporaryRedirect).ServeHTTP,
		"a link":                 member("http://other.test" + systemPath),
		"a link without scheme":  member("//other.test" + systemPath),
		"a link that would join": member("@other.test" + systemPath),
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				bmc := except(simulate(&host{}), "/redfish/v1/Systems", handle)
				fleet := inMemory(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					Equal(t, "the host that is asked", r.Host, "bmc.test:80")
					bmc.ServeHTTP(w, r)
				}))
				fails(t, errorOf(fleet.Power(t.Context(), machine(memoryURL))), nil, "bmc.url")
			})
		})
	}
}

func TestRedfishFollowsARedirectOnTheSameBMC(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		redirect := http.RedirectHandler("http://bmc.test"+systemPath+"/", http.StatusPermanentRedirect)
		fleet := inMemory(t, except(simulate(&host{}), systemPath, redirect.ServeHTTP))
		Must(t, fleet.SetNextBoot(t.Context(), machine(memoryURL), Network))
	})
}
