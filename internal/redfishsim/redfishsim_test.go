package redfishsim

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firesteel/firesteel/api"
	. "github.com/firesteel/firesteel/internal/testkit"
)

type recordingHost struct {
	plainHost
	boots chan Boot
}

func (h *recordingHost) PowerOn(boot Boot) {
	h.plainHost.PowerOn(boot)
	h.boots <- boot
}

func TestRedfishtoolDrivesIt(t *testing.T) {
	program, err := exec.LookPath("redfishtool")
	if err != nil {
		Unavailable(t, fmt.Errorf("install redfishtool: %w", err))
	}
	for _, auth := range []string{"Basic", "Session"} {
		t.Run(auth, func(t *testing.T) {
			t.Parallel()
			host := &recordingHost{boots: make(chan Boot, 2)}
			sim := New(Config{
				Username: "admin", Password: "test-only", Quirks: []Quirk{ETagRequired},
				Systems: []System{{ID: "a"}, {ID: "b", Host: host, MACs: []api.MAC{{0x52, 0x54, 0, 0, 0, 2}}}},
			})
			server := httptest.NewTLSServer(sim)
			defer server.Close()
			run := func(operation ...string) string {
				ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
				defer cancel()
				options := []string{"-n", "-S", "Always", "-r", server.Listener.Addr().String(), "-A", auth, "-u", "admin", "-p", "test-only", "Systems", "-I", "b"}
				output, err := exec.CommandContext(ctx, program, append(options, operation...)...).CombinedOutput()
				if err != nil {
					t.Fatalf("redfishtool %v: %v\n%s", operation, err, output)
				}
				return string(output)
			}
			Contains(t, run("get"), `"PowerState": "Off"`)
			Contains(t, run("EthernetInterfaces", "-a"), "52:54:00:00:00:02")
			run("setBootOverride", "Once", "Pxe")
			run("reset", "On")
			run("reset", "ForceRestart")
			Contains(t, run("get"), `"PowerState": "On"`)
			Equal(t, "boots", len(host.boots), 2)
			close(host.boots)
			Equal(t, "the first", <-host.boots, Boot{"Pxe", "UEFI"})
			Equal(t, "the second", <-host.boots, Boot{"", "UEFI"})
			Equal(t, "sessions left open", sim.Sessions(), 0)
		})
	}
}

// step is a request, after a wait. What comes back is given as its status, ETag and body.
type step struct {
	wait                        time.Duration
	request, body, match, login string
	want                        string
}

func (s step) run(sim *Simulator) string {
	time.Sleep(s.wait)
	method, path, _ := strings.Cut(s.request, " ")
	request := httptest.NewRequest(method, rootPath+path, strings.NewReader(s.body))
	request.SetBasicAuth("admin", s.login)
	request.Header = http.Header{"Authorization": request.Header["Authorization"], "If-Match": {s.match}}
	response := httptest.NewRecorder()
	sim.ServeHTTP(response, request)
	return fmt.Sprint("status ", response.Code, " ", response.Header().Get("ETag"), " ", response.Body)
}

func TestEachQuirkShows(t *testing.T) {
	const once, tag = `{"Boot": {"BootSourceOverrideEnabled": "Once", "BootSourceOverrideTarget": "Pxe"}}`, `"1700000000"`
	get := func(want string) step { return step{request: "GET /Systems/1", want: want} }
	patch := func(body, match, want string) step {
		return step{request: "PATCH /Systems/1", body: body, match: match, want: want}
	}
	reset := func(kind, want string) step {
		return step{request: "POST /Systems/1" + resetPath, body: `{"ResetType": "` + kind + `"}`, want: want}
	}
	after := func(wait time.Duration, s step) step { s.wait = wait; return s }
	wrong := step{request: "GET /Systems", login: "wrong", want: "status 401"}
	mangled := func(given string) []step {
		return []step{get(given), patch(once, given, "status 412"), patch(once, tag, "status 204")}
	}
	scripts := map[Quirk][]step{
		ETagRequired:         {patch(once, "", "status 428"), patch(once, tag, "status 204"), patch(once, tag, "status 412")},
		WeakETagRefused:      mangled("W/" + tag),
		ETagWithQuotes:       mangled(`"` + tag + `"`),
		ETagWithGzip:         mangled(`"1700000000-gzip"`),
		IfMatchForbidden:     {patch(once, tag, "status 412"), patch(once, "", "status 204")},
		ModeResetWhenOmitted: {get(`Mode":"UEFI"`), patch(once, "", "status 204"), get(`Mode":"Legacy"`)},
		ModeRefused:          {patch(`{"Boot": {"BootSourceOverrideMode": "UEFI"}}`, "", "status 400")},
		BootInSettingsObject: {patch(once, "", "PropertyNotWritable"), get("/1/Settings"), {request: "PATCH /Systems/1/Settings", body: once, want: "status 204"}},
		BusyDuringPOST:       {reset("On", "status 204"), patch(once, "", "DuringSystemPOST"), after(3*time.Second, patch(once, "", "status 204"))},
		SuccessInErrorObject: {patch(once, "", `status 200  {"error"`)},
		TargetNoneRefused:    {patch(`{"Boot": {"BootSourceOverrideTarget": "None"}}`, "", "status 400")},
		NoGracefulRestart:    {reset("On", "status 204"), reset("GracefulRestart", "status 400"), reset("ForceRestart", "status 204")},
		NoForceRestart:       {reset("On", "status 204"), reset("ForceRestart", "status 400"), reset("GracefulRestart", "status 204")},
		OnlyPowerButton:      {reset("On", "status 400"), reset("PushPowerButton", "status 204"), get(`"On"`)},
		LaggingPowerState: {
			reset("On", "status 204"), reset("ForceOff", "status 204"), get(`"PowerState":"On"`),
			after(2*time.Second, reset("On", "status 204")), get("PoweringOff"), after(time.Second, get(`"PowerState":"Off"`)),
		},
		TextForNumber:        {get(`"Count":"N/A"`)},
		ArrayForObject:       {get(`"Status":[`)},
		SessionsExhausted:    {{request: "POST /SessionService/Sessions", body: `{"UserName": "admin"}`, want: "RAC0218"}, get("status 200")},
		SpuriousUnauthorized: {get("status 401"), get("status 200"), get("status 200"), get("status 401")},
		AccountLockout: {
			wrong, wrong, wrong, wrong, wrong, after(200*time.Second, get("status 401")),
			after(200*time.Second, get("status 401")), after(300*time.Second, get("status 200")),
		},
	}
	Equal(t, "quirks with a script, and the one of TLS", len(scripts)+1, len(AllQuirks()))
	for quirk, script := range scripts {
		t.Run(string(quirk), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				quirky, plain, differs := New(Config{Username: "admin", Quirks: []Quirk{quirk}}), New(Config{Username: "admin"}), false
				for _, s := range script {
					Contains(t, s.run(quirky), s.want)
				}
				for _, s := range script {
					differs = !strings.Contains(s.run(plain), s.want) || differs
				}
				Equal(t, "whether a simulator without it does otherwise", differs, true)
			})
		})
	}
}
