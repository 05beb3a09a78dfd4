// Package boothttp serves scripts, configs and files to booting machines, and takes their reports.
// It has no login, since firmware has none.
package boothttp

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"path"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/ipxe"
	"github.com/firesteel/firesteel/profiles"
	"github.com/firesteel/firesteel/server/internal/decision"
	"github.com/firesteel/firesteel/server/internal/discovery"
	"github.com/firesteel/firesteel/server/internal/grub"
	"github.com/firesteel/firesteel/server/internal/inventory"
	"github.com/firesteel/firesteel/server/internal/matchbox/web"
	"github.com/firesteel/firesteel/server/internal/releases"
	"github.com/firesteel/firesteel/server/internal/render"
	"github.com/firesteel/firesteel/server/internal/timeline"
)

// Config is what the routes serve from.
type Config struct {
	Inventory  *inventory.Inventory
	Timeline   *timeline.Timeline
	Site       render.Site
	Discovered *discovery.List
	Releases   *releases.Keeper
	Loaders    Loaders
	Matchbox   decision.Matchbox
	Folder     *web.Site // nil without a Matchbox folder
	// URL gives the boot files' address for a request that arrived on local. The Host header plays no part.
	URL func(local netip.Addr) string
	// CutOff reports whether the daemon has to do without etcd. Only one of several is asked.
	CutOff func() bool
	// Scripted is told of each machine whose loader has fetched its script. It must not block.
	Scripted func(api.MAC, decision.Decision)
}

type routes struct {
	Config
	scripts  *render.Cache[script]
	lastPlan atomic.Pointer[render.Plan]
	configs  *render.Cache[profiles.Config]
	seeds    *render.Cache[profiles.NoCloud]
	digests  render.Digests
}

// New returns the handler of the boot routes.
func New(config Config) http.Handler {
	// There is room for a small rendering for every machine, or a large one for some.
	limit := func(base, perMachine int) func() int {
		return func() int { return base + perMachine*config.Inventory.View().Count(api.KindMachine) }
	}
	h := &routes{
		Config:  config,
		scripts: render.NewCache(limit(4<<20, 1<<10), func(s script) int { return len(s.text) }),
		configs: render.NewCache(limit(16<<20, 1<<10), func(c profiles.Config) int { return len(c.JSON) }),
		seeds:   render.NewCache(limit(8<<20, 1<<10), func(n profiles.NoCloud) int { return len(n.UserData) + len(n.VendorData) + len(n.NetworkConfig) }),
	}
	router := chi.NewRouter()
	router.Use(middleware.GetHead)
	if h.Folder != nil {
		h.addMatchbox(router)
	} else {
		router.Get("/boot.ipxe", func(w http.ResponseWriter, r *http.Request) { reply(w, plainText, ipxe.EntryScript(h.serverURL(r))) })
		router.Get("/ipxe", h.ipxeScript)
		router.Get("/grub", h.grubConfig)
		router.Get("/ignition", h.config)
	}
	router.Get(timeline.LoaderPrefix+"*", h.loader)
	router.Get("/assets/*", h.asset)
	router.Get(render.CachePrefix+"*", h.cachedFile)
	router.Get("/nocloud/*", h.noCloud)
	router.Get("/templates/*", h.template)
	router.Get("/installer/*", h.installerFile)
	for _, rest := range []string{"", "/", "/{path}"} {
		router.Post("/report/{mac}/{ticket}"+rest, h.report)
	}
	router.NotFound(func(w http.ResponseWriter, r *http.Request) {
		if path.Base(r.URL.Path) == grub.ConfigName && (r.Method == http.MethodGet || r.Method == http.MethodHead) { // in the folder that is built into that GRUB
			h.loader(w, r)
			return
		}
		http.Error(w, "no such route; this port serves /boot.ipxe, /ipxe?mac=, /grub?mac=, /ignition?mac=, /nocloud/MAC/, /templates/MAC/, /installer/MAC/, /loaders/, /assets/, /os/ and /report/", http.StatusNotFound)
	})
	router.MethodNotAllowed(func(w http.ResponseWriter, r *http.Request) {
		allowed := "GET, HEAD"
		if strings.HasPrefix(r.URL.Path, "/report/") {
			allowed = http.MethodPost
		}
		w.Header().Set("Allow", allowed)
		http.Error(w, "this route takes only "+allowed, http.StatusMethodNotAllowed)
	})
	if h.Folder != nil {
		return router
	}
	// Every boot asks for these two, and the router would copy each request.
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch plain := r.Method == http.MethodGet && r.URL.RawPath == ""; {
		case plain && r.URL.Path == "/ipxe":
			h.ipxeScript(w, r)
		case plain && r.URL.Path == "/ignition":
			h.config(w, r)
		default:
			router.ServeHTTP(w, r)
		}
	})
}

const plainText = "text/plain; charset=utf-8"

// reply states the length, so that a client can tell a cut reply from a whole one.
func reply(w http.ResponseWriter, contentType, body string) (sent bool) {
	header := w.Header()
	values := [...]string{contentType, strconv.Itoa(len(body)), "no-store", "nosniff"}
	for i, name := range [...]string{"Content-Type", "Content-Length", "Cache-Control", "X-Content-Type-Options"} {
		header[name] = values[i : i+1 : i+1] // Set would allocate for each
	}
	_, err := io.WriteString(w, body)
	return err == nil
}

func (h *routes) serverURL(r *http.Request) string { return h.URL(localAddress(r)) }

func localAddress(r *http.Request) netip.Addr {
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return local.AddrPort().Addr().Unmap()
}

// visit is one request made in a machine's name.
type visit struct {
	timeline *timeline.Timeline
	request  *http.Request
	path     string // the request's, without any ticket
	started  time.Time
	mac      api.MAC
	machine  *api.Machine // nil for an unknown MAC
	// own is set where the request comes from the program that makes this step of a boot. The source address
	// cannot tell: a rack, and the desk beside it, may share one.
	own bool
}

func (h *routes) newVisit(r *http.Request, agents ...string) visit {
	v := visit{timeline: h.Timeline, request: r, path: r.URL.Path, started: time.Now()}
	for _, agent := range agents {
		v.own = v.own || (r.Method == http.MethodGet && strings.HasPrefix(r.UserAgent(), agent))
	}
	return v
}

const (
	ipxeAgent      = "iPXE"
	ignitionAgent  = "Ignition"
	cloudInitAgent = "Cloud-Init"
	grubAgent      = "GRUB"
	// EDK II and shim call themselves this, and so does a GRUB that was itself loaded by HTTP boot.
	firmwareAgent = "UefiHttpBoot"
)

func (v *visit) address() netip.Addr {
	client, _ := netip.ParseAddrPort(v.request.RemoteAddr)
	return client.Addr().Unmap()
}

// event returns a step of the machine's boot, for the caller to add to and then record.
func (v *visit) event(step api.Step, message string, failed bool) *timeline.Event {
	event := timeline.NewEvent(step, v.machine, v.mac, v.address(), v.started)
	event.Message, event.Failed = message, failed
	return event
}

// record keeps event if the request was the machine's own, and otherwise notes only that someone looked.
func (v *visit) record(event *timeline.Event) {
	switch {
	case v.own:
		v.timeline.Record(event)
	case v.machine != nil:
		message := fmt.Sprintf("%s %.100q by %.40q; not part of a boot", v.request.Method, v.path, v.request.UserAgent())
		v.timeline.Record(v.event(api.StepLookup, message, false))
	}
}
