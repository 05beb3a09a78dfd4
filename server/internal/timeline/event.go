package timeline

import (
	"net/netip"
	"strings"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/server/internal/render"
)

// Event is a step of a boot, with what explain needs to know of it. It never changes once it is recorded.
// A new field must be added to the layout of a detail too.
type Event struct {
	api.Event
	Offer *Offer
	// Plan is set for a script that boots a profile.
	Plan *render.Plan
	// Profile and Revision are set beside it where that runs in RAM.
	Profile  string
	Revision uint64
	// Loader is the program that a script was for.
	Loader render.Loader
	// Waits is set for a script that has the loader ask again, since the cache lacks its files.
	Waits bool
	// Asset is the name of a downloaded file.
	Asset string
	// Query is set for a script from a Matchbox folder.
	Query string

	stranger bool // nothing names its MAC, so it is not stored
	foreign  bool // another daemon recorded it, and has logged it
}

// Offer is what a DHCP reply told a machine.
type Offer struct {
	Firmware api.Firmware
	Server   netip.Addr
	File     string
	Script   bool         // File is the script's URL, not a loader
	Limited  bool         // the client was an iPXE that cannot run the script
	BootPort bool         // it asked on port 4011
	Leasing  bool         // the reply offered an address too
	Claimed  api.Firmware // set where the machine's record overrode it
}

// LoaderPrefix starts the path of each loader on the boot port.
const LoaderPrefix = "/loaders/"

// ByHTTP reports whether File is a loader's URL, for UEFI HTTP boot.
func (o *Offer) ByHTTP() bool { return !o.Script && strings.HasPrefix(o.File, "http://") }

// Loader is the name of the loader that was offered.
func (o *Offer) Loader() string {
	if _, name, found := strings.Cut(o.File, LoaderPrefix); found && o.ByHTTP() {
		return name
	}
	return o.File
}

// NewEvent returns a step that began at started and ends now. machine is nil for an unknown MAC.
func NewEvent(step api.Step, machine *api.Machine, mac api.MAC, address netip.Addr, started time.Time) *Event {
	now := time.Now()
	event := &Event{Event: api.Event{
		Step: step, MAC: mac, Time: now.UTC().Truncate(time.Microsecond),
		DurationMS: float64(now.Sub(started).Microseconds()) / 1000,
	}}
	if machine != nil {
		event.Machine = machine.Name
	}
	if address.IsValid() {
		event.Address = address.String()
	}
	return event
}

// Started is when the step began.
func (e *Event) Started() time.Time {
	return e.Time.Add(-time.Duration(e.DurationMS * float64(time.Millisecond)))
}

// Public returns events as the API shows them.
func Public(events []*Event) []api.Event {
	shown := make([]api.Event, len(events))
	for i, event := range events {
		shown[i] = event.Event
	}
	return shown
}
