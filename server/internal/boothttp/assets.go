package boothttp

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/confine"
	"github.com/firesteel/firesteel/server/internal/upload"
)

func (h *routes) asset(w http.ResponseWriter, r *http.Request) {
	name := strings.TrimLeft(strings.TrimPrefix(r.URL.Path, "/assets/"), "/")
	v := h.assetVisit(r)
	if upload.IsUnfinished(name) {
		refuseAsset(w, fs.ErrNotExist)
		return
	}
	file, info, err := confine.Open(h.Site.Assets, name)
	if errors.Is(err, fs.ErrNotExist) && h.Folder != nil && h.Folder.Assets != "" {
		h.matchboxAsset(w, r, v, name)
		return
	} else if err != nil {
		refuseAsset(w, err)
		h.recordAsset(v, name, h.Site.AssetProblem(name, err), true)
		return
	}
	h.serveDownload(w, v, name, file, info)
}

// serveDownload closes file.
func (h *routes) serveDownload(w http.ResponseWriter, v *visit, name string, file *os.File, info fs.FileInfo) {
	defer file.Close()
	if v.own {
		defer h.Timeline.Downloading(v.mac)()
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("ETag", fmt.Sprintf(`"%x-%x"`, info.ModTime().UnixNano(), info.Size()))
	download := &countingWriter{ResponseWriter: w}
	http.ServeContent(download, v.request, "", info.ModTime(), file)
	h.recordDownload(v, name, download)
}

func (h *routes) recordDownload(v *visit, name string, download *countingWriter) {
	switch size, _ := strconv.ParseInt(download.Header().Get("Content-Length"), 10, 64); {
	case download.status == http.StatusOK && download.sent < size:
		h.recordAsset(v, name, fmt.Sprintf("%.300s broke off after %d of %d bytes", name, download.sent, size), true)
	case download.status == http.StatusOK:
		h.recordAsset(v, name, fmt.Sprintf("%.300s, %d bytes", name, download.sent), false)
	}
}

func refuseAsset(w http.ResponseWriter, err error) {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		http.Error(w, "there is no such file in assets/", http.StatusNotFound)
	case errors.Is(err, confine.ErrOutside):
		http.Error(w, "this name, or a link that it passes, leads outside assets/", http.StatusForbidden)
	case errors.Is(err, fs.ErrPermission):
		http.Error(w, "the daemon's user may not read this file", http.StatusForbidden)
	default: // such as too many open files
		http.Error(w, "cannot open the file now: "+err.Error(), http.StatusServiceUnavailable)
	}
}

// assetVisit finds the machine by the MAC that our scripts add or, for a hand-written script, by its address.
func (h *routes) assetVisit(r *http.Request) *visit {
	v := h.newVisit(r, ipxeAgent, grubAgent, firmwareAgent, ignitionAgent)
	var err error
	v.mac, err = api.ParseMAC(r.URL.Query().Get("mac"))
	named := err == nil
	if !named && v.own {
		v.mac, named = h.Timeline.At(v.address())
	}
	if named {
		v.machine = h.Inventory.View().Owner(v.mac)
	}
	v.own = v.own && named
	return &v
}

func (h *routes) recordAsset(v *visit, name, message string, failed bool) {
	const longestName = 300
	event := v.event(h.assetStep(v, name), message, failed)
	event.Asset = strings.Clone(name[:min(len(name), longestName)]) // the request line need not stay in memory
	v.record(event)
}

// assetStep names a download by what the machine's latest script takes the file for.
func (h *routes) assetStep(v *visit, name string) api.Step {
	if !v.own || strings.HasPrefix(v.request.UserAgent(), ignitionAgent) {
		return api.StepFile
	}
	for earlier := range h.Timeline.Backward(v.mac) {
		switch plan := earlier.Plan; {
		case plan == nil:
		case slices.Contains(plan.Kernels, name):
			return api.StepKernel
		case slices.Contains(plan.Initrds, name):
			return api.StepInitrd
		default:
			return api.StepFile
		}
	}
	return api.StepFile
}

// countingWriter notes how a download went. It passes ReadFrom on, without which there is no sendfile.
type countingWriter struct {
	http.ResponseWriter
	status int
	sent   int64
}

func (c *countingWriter) WriteHeader(status int) {
	c.status = status
	c.ResponseWriter.WriteHeader(status)
}

func (c *countingWriter) ReadFrom(content io.Reader) (int64, error) {
	n, err := io.Copy(c.ResponseWriter, content)
	c.sent += n
	return n, err
}
