package boothttp

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-chi/chi/v5"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/server/internal/decision"
	"github.com/firesteel/firesteel/server/internal/matchbox/folder"
	"github.com/firesteel/firesteel/server/internal/matchbox/web"
	"github.com/firesteel/firesteel/server/internal/render"
)

// addMatchbox adds the folder's routes, which hand a machine of the inventory on to our own.
func (h *routes) addMatchbox(router chi.Router) {
	own := map[string]http.HandlerFunc{"/ipxe": h.ipxeScript, "/grub": h.grubConfig, "/ignition": h.config}
	router.Get("/", func(w http.ResponseWriter, _ *http.Request) { reply(w, plainText, "matchbox\n") }) // probes ask for it
	for _, twin := range web.Twins {
		for _, path := range web.ChainPaths {
			router.HandleFunc(path+twin, h.Folder.ServeChain)
		}
		for _, route := range web.Routes {
			path := string(route) + twin
			router.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) { h.fromFolder(w, r, route, own[path]) })
		}
	}
}

// fromFolder answers from the folder, or hands the request to own, which may be nil.
func (h *routes) fromFolder(w http.ResponseWriter, r *http.Request, route web.Route, own http.HandlerFunc) {
	v, query := h.newVisit(r, ipxeAgent, grubAgent, firmwareAgent, ignitionAgent), web.ParseQuery(r.URL.RawQuery)
	if route == web.IPXE || route == web.GRUB {
		_ = h.Inventory.Sync(r.Context()) // nothing tells whether a group installs, so without etcd it is served from the last view
	}
	d := h.decideWithFolder(&v, query)
	switch {
	case !d.Matchbox && own != nil && r.URL.Query().Has("mac"):
		own(w, r)
		return
	case !d.Matchbox:
		web.Refuse(w, errors.New(strings.Join(d.Reasons(), "; ")))
		return
	case d.Withheld:
		reason := d.Reasons()[len(d.Reasons())-1]
		web.Refuse(w, errors.New(reason))
		v.record(v.event(api.StepScript, reason, true))
		return
	}
	text, err := h.Folder.Serve(w, r, route, d.Group, query)
	if v.mac == (api.MAC{}) {
		h.Folder.Log.Debug("a Matchbox request without a MAC", "path", r.URL.Path, "address", v.address(), "error", err)
		return
	}
	v.own = v.own && r.URL.Path == string(route)
	h.recordFromFolder(&v, route, d, text, err)
}

// decideWithFolder lets the inventory have its say on every MAC that the request could mean, or else on the one
// that was last seen at its address. It leaves that MAC in v.
func (h *routes) decideWithFolder(v *visit, query web.Query) (d decision.Decision) {
	var macs []api.MAC
	values, _ := url.ParseQuery(query.Raw)
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if mac, err := api.ParseMAC(values.Get(key)); folder.IsMAC(key) && err == nil {
			macs = append(macs, mac)
		}
	}
	if seen, ok := h.Timeline.At(v.address()); len(macs) == 0 && ok {
		macs = append(macs, seen)
	} else if len(macs) == 0 {
		return h.Matchbox.ForRequest(d, api.MAC{}, query.Labels)
	}
	view := h.Inventory.View()
	for _, v.mac = range macs {
		d = h.Matchbox.ForRequest(decision.Decide(view, h.Discovered, v.mac, v.started), v.mac, query.Labels)
		if v.machine = d.Machine; !d.Matchbox {
			break
		}
	}
	return d
}

func (h *routes) recordFromFolder(v *visit, route web.Route, d decision.Decision, text string, err error) {
	event := v.event(api.StepFile, "", err != nil)
	if err != nil {
		event.Message = err.Error()
	} else {
		event.Message = fmt.Sprintf("%s of the Matchbox group %s, profile %s", route, d.Group.File, d.Group.Profile)
	}
	switch route {
	case web.IPXE, web.GRUB:
		const longestQuery = 1000
		event.Step, event.Query = api.StepScript, strings.Clone(v.request.URL.RawQuery[:min(len(v.request.URL.RawQuery), longestQuery)])
		if event.Plan = new(render.PlanOfForeign(text, h.serverURL(v.request))); route == web.GRUB {
			event.Plan, event.Loader = &render.Plan{Unseen: true, Config: event.Plan.Config}, render.GRUB
		}
		if v.own {
			h.Timeline.Sighted(v.address(), v.mac)
			h.Scripted(v.mac, d)
		}
	case web.Ignition:
		event.Step = api.StepConfig
	default:
	}
	v.record(event)
}

// matchboxAsset serves a file that our own assets/ lacks.
func (h *routes) matchboxAsset(w http.ResponseWriter, r *http.Request, v *visit, name string) {
	if v.own {
		defer h.Timeline.Downloading(v.mac)()
	}
	download := &countingWriter{ResponseWriter: w}
	switch err := h.Folder.ServeAsset(download, r); {
	case err != nil:
		h.recordAsset(v, name, h.Site.AssetProblem(name, fs.ErrNotExist), true)
	case download.status >= http.StatusBadRequest:
		h.recordAsset(v, name, fmt.Sprintf("%.200q: %s", filepath.Join(h.Folder.Assets, name), http.StatusText(download.status)), true)
	default:
		h.recordDownload(v, name, download)
	}
}
