// Package netboot answers a machine's firmware, by DHCP and TFTP, from the boot decision, and records each step.
package netboot

import (
	"errors"
	"log/slog"
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/dhcp"
	"github.com/firesteel/firesteel/internal/probemac"
	"github.com/firesteel/firesteel/ipxe"
	"github.com/firesteel/firesteel/server/internal/decision"
	"github.com/firesteel/firesteel/server/internal/discovery"
	"github.com/firesteel/firesteel/server/internal/inventory"
	"github.com/firesteel/firesteel/server/internal/timeline"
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
	// CutOff, if set, reports whether the daemon is one of several, and its view may be out of date.
	CutOff func() bool
	Log    *slog.Logger

	shims   shims
	delayed atomic.Int32
}

// DHCP is a dhcp.Handler.
func (h *Handlers) DHCP(request dhcp.Request, send func(dhcp.Boot) error) {
	started := time.Now()
	d := h.decide(request.MAC)
	cutOff := h.CutOff != nil && h.CutOff()
	if cutOff {
		d = d.Unconfirmed()
	}
	if request.Stage != dhcp.Lease {
		if h.Asked(d); d.Machine == nil && !d.Matchbox {
			h.Discovered.Heard(request.MAC)
		}
	}
	h.Timeline.Sighted(request.Address, request.MAC)
	if request.Stage == dhcp.Discover && !request.Leasing && cutOff {
		send = h.afterOthers(send)
	}
	var event *timeline.Event
	switch {
	case d.Action == api.ActionIgnore && request.Stage == dhcp.Lease:
		return
	case d.Action == api.ActionIgnore:
		event = timeline.NewEvent(api.StepIgnored, nil, request.MAC, request.Address, started)
		event.Message = "no answer to " + describe(request) + ": no machine has this MAC"
		if request.Leasing {
			event.Message = "no boot file for " + describe(request) + ": no machine has this MAC"
		}
	case request.Stage == dhcp.Lease:
		event = timeline.NewEvent(api.StepLease, d.Machine, request.MAC, request.Address, started)
		event.Message = "took an address from the site's DHCP server"
		if request.Leasing {
			_, _ = h.offer(request, d, send) // any fault is on the offer's event
			event.Message = "took the address that it was offered"
		}
	default:
		offer, err := h.offer(request, d, send)
		event = timeline.NewEvent(api.StepOffer, d.Machine, request.MAC, request.Address, started)
		event.Offer, event.Message = offer, offer.File+" to "+describe(request)
		if offer.Claimed != "" {
			event.Message += "; its record says " + string(offer.Firmware)
		}
		if err != nil {
			event.Failed, event.Message = true, "no answer to "+describe(request)+": "+err.Error()
		}
	}
	if !probemac.Is(request.MAC) { // doctor's would pass for a mistyped MAC
		h.Timeline.Record(event)
	}
}

// afterOthers lets the offer of a daemon with the latest view come first, which is the one that firmware takes.
func (h *Handlers) afterOthers(send func(dhcp.Boot) error) func(dhcp.Boot) error {
	const headStart, most = 300 * time.Millisecond, 4096
	return func(boot dhcp.Boot) error {
		if h.delayed.Add(1) > most {
			h.delayed.Add(-1)
			return send(boot)
		}
		time.AfterFunc(headStart, func() {
			defer h.delayed.Add(-1)
			if err := send(boot); err != nil {
				h.Log.Debug("cannot send an offer", "error", err)
			}
		})
		return nil
	}
}

// Trouble records that mac got no address from the daemon's own DHCP server.
func (h *Handlers) Trouble(mac api.MAC, err error) {
	d := h.decide(mac)
	if d.Action == api.ActionIgnore {
		return
	}
	event := timeline.NewEvent(api.StepLease, d.Machine, mac, netip.Addr{}, time.Now())
	event.Failed, event.Message = true, "it got no address: "+err.Error()
	// A system asks again and again, which would push its last boot out of the timeline.
	if earlier := h.Timeline.Of([]api.MAC{mac}); len(earlier) > 0 && earlier[len(earlier)-1].Message == event.Message {
		return
	}
	h.Timeline.Record(event)
}

func (h *Handlers) decide(mac api.MAC) decision.Decision {
	return h.Matchbox.ForFirmware(decision.Decide(h.Inventory.View(), h.Discovered, mac, time.Now()), mac)
}

func (h *Handlers) offer(request dhcp.Request, d decision.Decision, send func(dhcp.Boot) error) (*timeline.Offer, error) {
	offer := &timeline.Offer{
		Firmware: d.Firmware(request.Firmware),
		Server:   request.Server,
		Script:   request.Client == dhcp.IPXE || (request.Client == dhcp.UnnamedIPXE && h.justLoaded(request.MAC)),
		Limited:  request.Client == dhcp.LimitedIPXE,
		BootPort: request.Stage == dhcp.BootServer,
		Leasing:  request.Leasing,
	}
	if offer.Script { // a program that runs knows its architecture
		offer.Firmware = request.Firmware
	} else if offer.Firmware != request.Firmware {
		offer.Claimed = request.Firmware
	}
	if offer.Script && d.Matchbox { // that script adds the labels
		offer.File = h.URL(request.Server) + "/boot.ipxe"
	} else if offer.Script {
		offer.File = h.URL(request.Server) + "/ipxe?mac=" + request.MAC.String()
		if offer.Firmware == api.UEFIARM64 {
			offer.File += "&arch=" + string(api.ARM64)
		}
	} else if offer.File = d.LoaderFor(offer.Firmware, h.Loaders); offer.File == "" {
		return offer, errors.New("there is no default loader for this firmware; put one in loaders/, and name it in the machine's loader field")
	} else if request.HTTP {
		offer.File = h.URL(request.Server) + timeline.LoaderPrefix + offer.File
	}
	if err := send(dhcp.Boot{File: offer.File, Firmware: offer.Firmware}); err != nil {
		return offer, err
	}
	h.Offered(request)
	return offer, nil
}

const loaderStartsWithin = 2 * time.Minute

// justLoaded reports whether the last thing that mac did was to download its loader.
func (h *Handlers) justLoaded(mac api.MAC) bool {
	for event := range h.Timeline.Backward(mac) {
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
	kind := string(request.Firmware)
	if request.HTTP {
		kind += ", HTTP boot"
	}
	text := clientNames[request.Client] + " (" + kind + ") on " + request.Interface.Name
	if request.Stage == dhcp.BootServer {
		return text + ", port 4011"
	}
	if request.Relay.IsValid() {
		return text + ", through the relay " + request.Relay.String()
	}
	return text
}
