package boothttp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/mod/semver"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/profiles"
	"github.com/firesteel/firesteel/server/internal/decision"
	"github.com/firesteel/firesteel/server/internal/inventory"
	"github.com/firesteel/firesteel/server/internal/render"
)

// target is the machine that a request names, and what it gets.
type target struct {
	visit
	view     *inventory.View
	decision decision.Decision
	input    profiles.Input
	// unconfirmed is set where the view may be out of date, and that matters.
	unconfirmed bool
}

// iPXE's BIOS builds are 32-bit, on any PC.
var architectures = map[string]api.Arch{
	"": api.AMD64, "amd64": api.AMD64, "x86_64": api.AMD64, "i386": api.AMD64, "arm64": api.ARM64, "aarch64": api.ARM64,
}

// resolve decides on the request. If that settles it, it replies and returns false.
// Of the query, only a parsed MAC and a known architecture ever reach a template.
func (h *routes) resolve(w http.ResponseWriter, r *http.Request, agents ...string) (target, bool) {
	t := target{visit: h.newVisit(r, agents...)}
	mac, named := parameter(r, "mac")
	if !named {
		http.Error(w, "name the machine by a MAC, as in "+r.URL.Path+"?mac=52:54:00:ab:cd:ef", http.StatusBadRequest)
		return t, false
	}
	arch, _ := parameter(r, "arch")
	return t, h.decide(w, &t, mac, arch, strings.Contains(r.URL.RawQuery, "ticket="))
}

// parameter is the first of that name in the query, as url.ParseQuery reads it, but without a map for each request.
func parameter(r *http.Request, name string) (value string, found bool) {
	for pair := range strings.SplitSeq(r.URL.RawQuery, "&") {
		key, value, _ := strings.Cut(pair, "=")
		if key, err := url.QueryUnescape(key); err != nil || key != name || strings.Contains(pair, ";") {
			continue
		}
		if value, err := url.QueryUnescape(value); err == nil {
			return value, true
		}
	}
	return "", false
}

func (h *routes) decide(w http.ResponseWriter, t *target, mac, archName string, hasTicket bool) bool {
	var err error
	if t.mac, err = api.ParseMAC(mac); err != nil {
		http.Error(w, "mac is not a MAC address: want six bytes in hex, such as 52:54:00:ab:cd:ef", http.StatusBadRequest)
		return false
	}
	arch, known := architectures[archName]
	if !known {
		http.Error(w, "arch is neither amd64 nor arm64", http.StatusBadRequest)
		return false
	}
	t.view = h.Inventory.View()
	if t.decision = decision.Decide(t.view, h.Discovered, t.mac, t.started); h.Inventory.IsShared() {
		h.confirm(t, hasTicket)
	}
	if t.machine = t.decision.Machine; t.machine == nil && t.own && (t.path == "/ipxe" || t.path == "/grub") {
		h.Discovered.Heard(t.mac)
	}
	if t.decision.Action == api.ActionIgnore {
		http.Error(w, strings.Join(t.decision.Reasons(), "; "), http.StatusNotFound)
		t.record(t.event(api.StepIgnored, fmt.Sprintf("refused %.100s: no machine has this MAC", t.path), false))
		return false
	}
	if archName == "" && t.machine != nil {
		arch = t.view.Arch(t.machine)
	}
	t.input = t.decision.Input(t.mac, arch, h.serverURL(t.request), t.view)
	t.input.OtherServers = h.Site.OtherServers(t.input)
	return true
}

// admit checks the ticket, if one is given, of a request for a config. If there is none to serve, it replies and returns false.
func (t *target) admit(w http.ResponseWriter, ticket string) bool {
	t.input.Private = t.decision.Profile != nil && t.decision.State.Work.Holds(ticket)
	// An installer fetches with many programs, and none but it has the ticket.
	t.own = t.own || (t.input.Private && t.request.Method == http.MethodGet && t.decision.Profile.UsesInstaller())
	switch {
	case t.unconfirmed:
		w.Header().Set("Retry-After", "2")
		t.deny(w, api.StepConfig, http.StatusServiceUnavailable, errUnconfirmed.Error())
	case ticket != "" && !t.input.Private:
		t.deny(w, api.StepConfig, http.StatusForbidden, "this ticket is not that of an open attempt whose installer is still at work")
	case t.decision.Profile != nil && t.decision.Profile != profiles.Agent:
		return true
	case t.needsTicket():
		t.deny(w, api.StepConfig, http.StatusForbidden, "the config "+profiles.ErrNeedsTicket.Error())
	default:
		t.deny(w, api.StepConfig, http.StatusNotFound, "there is no config: "+strings.Join(t.decision.Reasons(), "; "))
	}
	return false
}

// overtaken reports whether a write has changed the decision since, such as a cancel while a rendering waited its turn.
func (h *routes) overtaken(t *target) bool {
	view := h.Inventory.View()
	if view == t.view {
		return false
	}
	now := decision.Decide(view, h.Discovered, t.mac, time.Now())
	return now.Action != t.decision.Action || now.Ticket != t.decision.Ticket || now.Profile != t.decision.Profile
}

func (t *target) key() render.Key {
	return render.Key{
		Profile: t.decision.Profile, Machine: t.input.Machine, Secrets: t.view.SecretsVersion(),
		MAC: t.mac, Arch: t.input.Arch, Server: t.input.Server, Others: strings.Join(t.input.OtherServers, " "), Ticket: t.input.Ticket, Private: t.input.Private,
	}
}

// refuse replies to a request that could not be rendered. Ignition tries again after a 5xx, and gives up
// after anything else, so only what may pass gets one.
func (t *target) refuse(w http.ResponseWriter, step api.Step, err error) {
	status := http.StatusUnprocessableEntity
	switch {
	case errors.Is(err, context.Canceled):
		status, err = http.StatusServiceUnavailable, errors.New("it hung up while it waited for its turn")
	case errors.Is(err, profiles.ErrTime):
		status = http.StatusServiceUnavailable
		w.Header().Set("Retry-After", "2")
	case errors.Is(err, profiles.ErrSecretsHidden), errors.Is(err, profiles.ErrNeedsTicket):
		status = http.StatusForbidden
	case errors.Is(err, profiles.ErrNoConfig):
		status = http.StatusNotFound
	}
	message := fmt.Sprintf("machine %q gets no %s from profile %q: %v", t.input.Machine.Name, step, t.decision.Profile.Spec().Name, err)
	if t.input.Ticket != "" {
		message = strings.ReplaceAll(message, t.input.Ticket, "TICKET")
		for length := len(t.input.Ticket) - 1; length > 1; length-- { // a quotation may be cut short within it
			message = strings.ReplaceAll(message, t.input.Ticket[:length]+`"`, `TICKET"`)
		}
	}
	t.deny(w, step, status, message)
}

func (t *target) deny(w http.ResponseWriter, step api.Step, status int, message string) {
	http.Error(w, message, status)
	t.record(t.event(step, message, true))
}

func (h *routes) config(w http.ResponseWriter, r *http.Request) {
	t, ok := h.resolve(w, r, ignitionAgent)
	if ticket, _ := parameter(r, "ticket"); !ok || !t.admit(w, ticket) {
		return
	}
	config, err := h.configs.Get(r.Context(), t.key(), func() (profiles.Config, error) {
		config, _, err := t.decision.Profile.Ignition(t.input)
		return config, err
	})
	if h.overtaken(&t) {
		h.config(w, r)
		return
	}
	if err != nil {
		t.refuse(w, api.StepConfig, err)
		return
	}
	reply(w, "application/json", config.JSON)
	if newest := newestAccepted(r.Header.Get("Accept")); newest != "" && semver.Compare("v"+newest, "v"+config.Version) < 0 {
		t.record(t.event(api.StepConfig, fmt.Sprintf("the config is Ignition spec %s, and this machine's Ignition reads only up to %s; "+
			"boot a newer image, or declare an older version and set maxIgnitionVersion", config.Version, newest), true))
		return
	}
	t.record(t.event(api.StepConfig, "Ignition spec "+config.Version+", "+strconv.Itoa(len(config.JSON))+" bytes", false))
}

// needsTicket reports whether the machine's own profile has a config that only an attempt could fetch.
func (t *target) needsTicket() bool {
	if t.machine == nil {
		return false
	}
	profile := t.view.ProfileOf(t.machine)
	return profile != nil && !profile.Spec().ExposeSecrets && profile.ReadsSecrets(t.machine)
}

// Ignition names the newest spec that it reads first.
var acceptedVersion = regexp.MustCompile(`application/vnd\.coreos\.ignition\+json; ?version=(\d{1,3}\.\d{1,3}\.\d{1,3})`)

func newestAccepted(accept string) string {
	if match := acceptedVersion.FindStringSubmatch(accept); match != nil {
		return match[1]
	}
	return ""
}
