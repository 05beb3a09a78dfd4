// Package netboot answers a machine's firmware, by DHCP and TFTP, from the boot decision, and records each step.
package netboot

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net/netip"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/dhcp"
	"github.com/firesteel/firesteel/ipxe"
	"github.com/firesteel/firesteel/server/internal/decision"
	"github.com/firesteel/firesteel/server/internal/discovery"
	"github.com/firesteel/firesteel/server/internal/inventory"
	"github.com/firesteel/firesteel/server/internal/timeline"
	"github.com/firesteel/firesteel/tftp"
)

// Handlers serves the DHCP and TFTP servers.
type Handlers struct {
	Inventory  *inventory.Inventory
	Timeline   *timeline.Timeline
	Loaders    *ipxe.Loaders
	Discovered *discovery.List
	Matchbox   decision.Matchbox
	// Asked is told of the decision for each request to boot. It must not block.
	Asked func(decision.Decision)
	// URL gives the boot files' address for a request that arrived on local.
	URL func(local netip.Addr) string
	// Offered is told of each request that got an answer.
	Offered func(dhcp.Request)
	Log     *slog.Logger
}

// DHCP is a dhcp.Handler.
func (h *Handlers) DHCP(request dhcp.Request, send func(dhcp.Boot) error) {
	started := time.Now()
	d := h.decide(request.MAC)
	if request.Stage != dhcp.Lease {
		if h.Asked(d); d.Machine == nil && !d.Matchbox {
			h.Discovered.Heard(request.MAC)
		}
	}
	h.Timeline.Sighted(request.Address, request.MAC)
	var event *timeline.Event
	switch {
	case d.Action == api.ActionIgnore && request.Stage == dhcp.Lease:
		return
	case d.Action == api.ActionIgnore:
		event = timeline.NewEvent(api.StepIgnored, nil, request.MAC, request.Address, started)
		event.Message = "no answer to " + describe(request) + ": no machine has this MAC"
	case request.Stage == dhcp.Lease:
		event = timeline.NewEvent(api.StepLease, d.Machine, request.MAC, request.Address, started)
		event.Message = "took an address from the site's DHCP server"
	default:
		offer, err := h.offer(request, d, send)
		event = timeline.NewEvent(api.StepOffer, d.Machine, request.MAC, request.Address, started)
		event.Offer, event.Message = offer, offer.File+" to "+describe(request)
		if err != nil {
			event.Failed, event.Message = true, "no answer to "+describe(request)+": "+err.Error()
		}
	}
	h.Timeline.Record(event)
}

// Trouble records that mac got no address from the daemon's own DHCP server.
func (h *Handlers) Trouble(mac api.MAC, err error) {
	d := h.decide(mac)
	if d.Action == api.ActionIgnore {
		return
	}
	event := timeline.NewEvent(api.StepLease, d.Machine, mac, netip.Addr{}, time.Now())
	event.Failed, event.Message = true, "it got no address: "+err.Error()
	h.Timeline.Record(event)
}

func (h *Handlers) decide(mac api.MAC) decision.Decision {
	return h.Matchbox.ForFirmware(decision.Decide(h.Inventory.View(), h.Discovered, mac, time.Now()), mac)
}

func (h *Handlers) offer(request dhcp.Request, d decision.Decision, send func(dhcp.Boot) error) (*timeline.Offer, error) {
	offer := &timeline.Offer{
		Firmware: request.Firmware,
		Server:   request.Server,
		Script:   request.Client == dhcp.IPXE || (request.Client == dhcp.UnnamedIPXE && h.justLoaded(request.MAC)),
		Limited:  request.Client == dhcp.LimitedIPXE,
		BootPort: request.Stage == dhcp.BootServer,
	}
	if offer.Script && d.Matchbox { // that script adds the labels
		offer.File = h.URL(request.Server) + "/boot.ipxe"
	} else if offer.Script {
		offer.File = h.URL(request.Server) + "/ipxe?mac=" + request.MAC.String()
		if request.Firmware == api.UEFIARM64 {
			offer.File += "&arch=" + string(api.ARM64)
		}
	} else if offer.File = cmp.Or(d.Loader, h.Loaders.Default(request.Firmware)); offer.File == "" {
		return offer, errors.New("there is no default loader for this firmware; put one in loaders/, and name it in the machine's loader field")
	}
	if err := send(dhcp.Boot{File: offer.File, Firmware: request.Firmware}); err != nil {
		return offer, err
	}
	h.Offered(request)
	return offer, nil
}

// justLoaded reports whether the last thing that mac did was to download its loader.
func (h *Handlers) justLoaded(mac api.MAC) bool {
	const loaderStartsWithin = 2 * time.Minute
	for _, event := range slices.Backward(h.Timeline.Of([]api.MAC{mac})) {
		if event.Step == api.StepLoader || event.Step == api.StepScript {
			return event.Step == api.StepLoader && !event.Failed && time.Since(event.Time) < loaderStartsWithin
		}
	}
	return false
}

var clientNames = map[dhcp.Client]string{
	dhcp.ROM: "firmware", dhcp.LimitedIPXE: "a limited iPXE", dhcp.UnnamedIPXE: "an iPXE of another name", dhcp.IPXE: "iPXE",
}

func describe(request dhcp.Request) string {
	text := clientNames[request.Client] + " (" + string(request.Firmware) + ") on " + request.Interface.Name
	if request.Stage == dhcp.BootServer {
		return text + ", port 4011"
	}
	if request.Relay.IsValid() {
		return text + ", through the relay " + request.Relay.String()
	}
	return text
}

// Recent EFI builds of iPXE ask for this, unprompted, from beside their own file.
const autoexec = "autoexec.ipxe"

type scriptFile struct{ *strings.Reader }

func (scriptFile) Close() error { return nil }

// OpenLoader opens a file for TFTP.
func (h *Handlers) OpenLoader(request tftp.Request) (io.ReadSeekCloser, error) {
	file, err := h.Loaders.Open(request.Name)
	if errors.Is(err, fs.ErrNotExist) && path.Base(request.Name) == autoexec {
		script := ipxe.EntryScript(h.URL(request.Local))
		if h.Matchbox.Groups != nil {
			script = ipxe.RelayScript(h.URL(request.Local) + "/boot.ipxe")
		}
		return scriptFile{strings.NewReader(script)}, nil
	} else if err != nil {
		return nil, err
	}
	return file, nil
}

// LoaderDone records the end of a TFTP request on the timeline of the machine that has the client's address.
func (h *Handlers) LoaderDone(transfer tftp.Transfer) {
	mac, seen := h.Timeline.At(transfer.Client)
	d := h.decide(mac)
	if !seen || d.Action == api.ActionIgnore || path.Base(transfer.Name) == autoexec ||
		(errors.Is(transfer.Err, fs.ErrNotExist) && !h.wasOffered(mac, transfer.Name)) { // loaders probe for files that need not exist
		h.Log.Debug("TFTP request", "file", transfer.Name, "address", transfer.Client, "bytes", transfer.Bytes, "error", transfer.Err)
		return
	}
	event := timeline.NewEvent(api.StepLoader, d.Machine, mac, transfer.Client, time.Now().Add(-transfer.Duration))
	event.Message = fmt.Sprintf("%s, %d bytes", transfer.Name, transfer.Bytes)
	if event.Failed = transfer.Err != nil; event.Failed {
		event.Message = h.loaderProblem(transfer)
	}
	h.Timeline.Record(event)
}

func (h *Handlers) wasOffered(mac api.MAC, name string) bool {
	for _, event := range h.Timeline.Of([]api.MAC{mac}) {
		if event.Offer != nil && event.Offer.File == name {
			return true
		}
	}
	return false
}

func (h *Handlers) loaderProblem(transfer tftp.Transfer) string {
	switch {
	case errors.Is(transfer.Err, tftp.ErrUnheard):
		return fmt.Sprintf("%s: %v; if a firewall or NAT lets replies through only from port 69, pass --tftp-single-port", transfer.Name, transfer.Err)
	case errors.Is(transfer.Err, tftp.ErrBlocksLost):
		return fmt.Sprintf("%s: %v; try --tftp-block-size 1024", transfer.Name, transfer.Err)
	case transfer.Bytes == 0:
		if err := h.Loaders.Check(transfer.Name); err != nil {
			return err.Error()
		}
	}
	return fmt.Sprintf("%s broke off after %d bytes: %v", transfer.Name, transfer.Bytes, transfer.Err)
}
