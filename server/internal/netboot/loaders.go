package netboot

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/netip"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/ipxe"
	"github.com/firesteel/firesteel/server/internal/grub"
	"github.com/firesteel/firesteel/server/internal/timeline"
	"github.com/firesteel/firesteel/tftp"
)

// Recent EFI builds of iPXE ask for this, unprompted, from beside their own file.
const autoexec = "autoexec.ipxe"

type scriptFile struct{ *strings.Reader }

func (scriptFile) Close() error { return nil }

// download keeps a slow transfer from being taken for a boot that has stopped.
type download struct {
	io.ReadSeekCloser
	done func()
}

func (d download) Close() error {
	defer d.done()
	return d.ReadSeekCloser.Close()
}

// Expects reports whether client is a machine that has just been told what to load.
func (h *Handlers) Expects(client netip.Addr) bool {
	mac, seen := h.Timeline.At(client)
	return seen && (h.Inventory.View().Owner(mac) != nil || h.Timeline.Named(mac))
}

// OpenLoader opens a loader, or a file that a loader looks for.
func (h *Handlers) OpenLoader(request tftp.Request) (io.ReadSeekCloser, error) {
	open, name := h.Loaders.Open, request.Name
	if shim := h.shims.askingFor(request); shim != "" {
		open, name = h.Loaders.OpenSecondStage, shim
	}
	file, err := open(name)
	if err == nil {
		h.shims.note(request)
		if mac, seen := h.Timeline.At(request.Client); seen {
			return download{file, h.Timeline.Downloading(mac)}, nil
		}
		return file, nil
	}
	if script := h.entryScript(request); script != "" && errors.Is(err, fs.ErrNotExist) {
		return scriptFile{strings.NewReader(script)}, nil
	}
	return nil, err
}

// entryScript is "" unless the request is for a script that leads a loader to us. Each build looks in another folder.
func (h *Handlers) entryScript(request tftp.Request) string {
	switch name := path.Base(request.Name); {
	case name == grub.ConfigName:
		return grub.EntryConfig(h.URL(request.Local))
	case name != autoexec:
		return ""
	case h.Matchbox.Groups != nil:
		return ipxe.RelayScript(h.URL(request.Local) + "/boot.ipxe")
	}
	return ipxe.EntryScript(h.URL(request.Local))
}

// shims remembers which shim each client has just loaded. Where the firmware does not tell a shim its own path,
// it asks for its second stage at the root, and iPXE's then asks for ipxe.efi.
type shims struct {
	mu     sync.Mutex
	loaded *simplelru.LRU[netip.Addr, loadedShim]
}

type loadedShim struct {
	name string
	at   time.Time
}

func (s *shims) note(request tftp.Request) {
	const maxClients = 1 << 14
	if ipxe.SecondStage(request.Name) == "" {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.loaded == nil {
		s.loaded, _ = simplelru.NewLRU[netip.Addr, loadedShim](maxClients, nil)
	}
	s.loaded.Add(request.Client, loadedShim{strings.Clone(request.Name), time.Now()})
}

// askingFor names the shim whose second stage the request is for, or is "".
func (s *shims) askingFor(request tftp.Request) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.loaded == nil {
		return ""
	}
	shim, found := s.loaded.Peek(request.Client)
	if !found || time.Since(shim.at) > loaderStartsWithin || !isSecondStage(request.Name, shim.name) {
		return ""
	}
	return shim.name
}

func isSecondStage(name, shim string) bool {
	second := ipxe.SecondStage(shim)
	return second != "" && (name == second || name == path.Base(second) || (name == "ipxe.efi" && !ipxe.LeadsToGRUB(shim)))
}

// LoaderDone records the end of a request for a loader on the timeline of the machine that has the client's address.
func (h *Handlers) LoaderDone(transfer tftp.Transfer) {
	mac, seen := h.Timeline.At(transfer.Client)
	d, offered := h.decide(mac), h.offeredFor(mac, transfer.Name)
	if !seen || d.Action == api.ActionIgnore || path.Base(transfer.Name) == autoexec ||
		(errors.Is(transfer.Err, fs.ErrNotExist) && offered == "") { // loaders probe for files that need not exist
		h.Log.Debug("request for a loader", "file", transfer.Name, "address", transfer.Client, "bytes", transfer.Bytes, "error", transfer.Err)
		return
	}
	event := timeline.NewEvent(api.StepLoader, d.Machine, mac, transfer.Client, time.Now().Add(-transfer.Duration))
	event.Asset, event.Message = strings.Clone(transfer.Name), fmt.Sprintf("%s, %d bytes", transfer.Name, transfer.Bytes)
	if event.Failed = transfer.Err != nil; event.Failed {
		event.Message = h.loaderProblem(transfer, offered)
	}
	h.Timeline.Record(event)
}

// offeredFor returns the loader that mac was last offered, if that is name or goes on to load it, and else "".
func (h *Handlers) offeredFor(mac api.MAC, name string) string {
	for event := range h.Timeline.Backward(mac) {
		if event.Offer == nil {
			continue
		}
		if loader := event.Offer.Loader(); loader == name || isSecondStage(name, loader) {
			return loader
		}
	}
	return ""
}

func (h *Handlers) loaderProblem(transfer tftp.Transfer, offered string) string {
	switch {
	case errors.Is(transfer.Err, tftp.ErrUnheard):
		return fmt.Sprintf("%s: %v; if a firewall or NAT lets replies through only from port 69, pass --tftp-single-port", transfer.Name, transfer.Err)
	case errors.Is(transfer.Err, tftp.ErrBlocksLost):
		return fmt.Sprintf("%s: %v; try --tftp-block-size 1024", transfer.Name, transfer.Err)
	case transfer.Bytes == 0 && offered != "":
		if err := h.Loaders.Check(offered); err != nil {
			return err.Error()
		}
	}
	return fmt.Sprintf("%s broke off after %d bytes: %v", transfer.Name, transfer.Bytes, transfer.Err)
}
