// Package redfishsim is a Redfish service for tests. It drives a Host, and can act out the faults of real BMCs.
package redfishsim

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/firesteel/firesteel/api"
)

// Host is the machine behind a system. Its methods are called one at a time.
type Host interface {
	On() bool
	PowerOn(boot Boot)
	PowerOff()
	Shutdown()
}

// Boot is how a host is to start.
type Boot struct {
	Target string // "", "Pxe" or "Hdd": the override that this start consumes
	Mode   string // "UEFI" or "Legacy"
}

// System is one machine of the service.
type System struct {
	ID   string // "" for its place in the list, from 1
	MACs []api.MAC
	Host Host   // nil for one that only keeps its state, and starts off
	Mode string // the boot mode to begin with; "" for UEFI
}

// Config is the settings of a Simulator.
type Config struct {
	Username, Password string
	Systems            []System // none for a single one, with the ID 1
	Quirks             []Quirk
	// Lag is how long LaggingPowerState and BusyDuringPOST last. It is 3 s if zero.
	Lag time.Duration
}

// Request is one that the Simulator answered.
type Request struct {
	Method, Path, Body string
	Status             int
}

const (
	rootPath     = "/redfish/v1"
	systemsPath  = rootPath + "/Systems"
	sessionsPath = rootPath + "/SessionService/Sessions"

	maxBody     = 64 << 10
	maxRequests = 10_000
)

// Simulator is an http.Handler. It serves one request at a time.
type Simulator struct {
	config Config
	routes *http.ServeMux

	mu       sync.Mutex
	systems  []*system
	logins   logins
	requests []Request
}

// New makes a Simulator.
func New(config Config) *Simulator {
	config.Lag = cmp.Or(config.Lag, 3*time.Second)
	if len(config.Systems) == 0 {
		config.Systems = []System{{}}
	}
	s := &Simulator{config: config, routes: http.NewServeMux()}
	for i, described := range config.Systems {
		s.systems = append(s.systems, newSystem(described, i))
	}
	s.route("GET /redfish", func(*http.Request) reply { return ok(object{"v1": rootPath + "/"}) })
	s.route("GET "+rootPath, s.getRoot)
	s.route("POST "+sessionsPath, s.createSession)
	s.route("GET "+sessionsPath, s.loggedIn(s.listSessions))
	s.route("DELETE "+sessionsPath+"/{id}", s.loggedIn(s.deleteSession))
	s.route("GET "+systemsPath, s.loggedIn(s.listSystems))
	s.routeSystem("GET", "", s.getSystem)
	s.routeSystem("PATCH", "", s.patchSystem)
	s.routeSystem("POST", resetPath, s.reset)
	s.routeSystem("GET", portsPath, listPorts)
	s.routeSystem("GET", portsPath+"/{port}", getPort)
	if s.has(BootInSettingsObject) {
		s.routeSystem("GET", settingsPath, s.getSettings)
		s.routeSystem("PATCH", settingsPath, s.patchBoot)
	}
	s.route("/", notFound)
	return s
}

// Requests lists the latest requests, the oldest first.
func (s *Simulator) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *Simulator) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if path := strings.TrimRight(r.URL.Path, "/"); path != "" {
		r = r.Clone(r.Context())
		r.URL.Path = path
	}
	s.routes.ServeHTTP(w, r)
}

type handler func(*http.Request) reply

func (s *Simulator) route(pattern string, handle handler) {
	s.routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
		if err != nil {
			refuse(http.StatusBadRequest, "Base.1.4.MalformedJSON", err.Error()).write(w)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		s.answer(handle, r, string(body)).write(w)
	})
}

func (s *Simulator) answer(handle handler, r *http.Request, body string) reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	answer := handle(r)
	s.requests = append(s.requests[max(0, len(s.requests)+1-maxRequests):], Request{r.Method, r.URL.Path, body, answer.status})
	return answer
}

func (s *Simulator) routeSystem(method, path string, handle func(*system, *http.Request) reply) {
	s.route(method+" "+systemsPath+"/{id}"+path, s.loggedIn(func(r *http.Request) reply {
		for _, system := range s.systems {
			if system.ID == r.PathValue("id") {
				return handle(system, r)
			}
		}
		return notFound(r)
	}))
}

func (s *Simulator) getRoot(*http.Request) reply {
	root := object{
		"@odata.id": rootPath + "/", "@odata.type": "#ServiceRoot.v1_5_0.ServiceRoot",
		"Id": "RootService", "Name": "Simulated BMC", "RedfishVersion": "1.6.0",
		"Systems": link(systemsPath),
		"Links":   object{"Sessions": link(sessionsPath)},
	}
	if s.has(TextForNumber) {
		root["ProtocolFeaturesSupported"] = object{"ExpandQuery": object{"MaxLevels": "N/A"}}
	}
	return ok(root)
}

func decode[Body any](r *http.Request) (body Body, err error) {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&body)
	return body, err
}
