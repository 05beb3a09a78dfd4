// Package fence keeps boot files from addresses outside the boot networks. It remembers refusals apart from the
// timeline, one for each known MAC, so that an outsider can neither fill a machine's history nor change it.
package fence

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/server/internal/inventory"
	"github.com/firesteel/firesteel/server/internal/quiet"
	"github.com/firesteel/firesteel/server/internal/timeline"
)

// For this long, a refusal that only claims a MAC does not replace one that is sure.
const sureLifetime = time.Hour

// Fence is safe for concurrent use. Without Networks it admits everyone.
type Fence struct {
	Networks  []netip.Prefix
	Inventory *inventory.Inventory
	Timeline  *timeline.Timeline
	Log       *slog.Logger

	lines  quiet.Log
	mu     sync.Mutex
	byMAC  map[api.MAC]Refusal
	latest Refusal
}

// Refusal is a request that was turned away.
type Refusal struct {
	Address  netip.Addr
	Protocol string
	Time     time.Time
	// Sure is set where the address is known as the machine's, by DHCP or its reservation. Otherwise the request only named its MAC.
	Sure bool
}

func (f *Fence) admits(client netip.Addr) bool {
	return len(f.Networks) == 0 || slices.ContainsFunc(f.Networks, func(n netip.Prefix) bool { return n.Contains(client) })
}

// AdmitTFTP returns what to tell a client that is refused, or nil.
func (f *Fence) AdmitTFTP(client netip.Addr) error {
	if f.admits(client) {
		return nil
	}
	return f.refuse(client, "TFTP", nil)
}

// Around guards routes. An admitted request keeps its own ResponseWriter, and so sendfile. It goes by the connection's
// address alone, since anyone can write X-Forwarded-For.
func (f *Fence) Around(routes http.Handler) http.Handler {
	if len(f.Networks) == 0 {
		return routes
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		source, _ := netip.ParseAddrPort(r.RemoteAddr)
		client := source.Addr().Unmap().WithZone("")
		if f.admits(client) {
			routes.ServeHTTP(w, r)
			return
		}
		err := f.refuse(client, "HTTP", namedMACs(r))
		w.Header().Set("Connection", "close")
		http.Error(w, err.Error()+"; if it should get boot files, add its network there", http.StatusForbidden)
	})
}

// namedMACs finds a MAC where the routes take one: in the query, or second in the path.
func namedMACs(r *http.Request) (macs []api.MAC) {
	_, rest, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	second, _, _ := strings.Cut(rest, "/")
	for _, text := range []string{r.URL.Query().Get("mac"), second} {
		if mac, err := api.ParseMAC(text); err == nil {
			macs = append(macs, mac)
		}
	}
	return macs
}

// refuse logs no path, which may hold a ticket.
func (f *Fence) refuse(client netip.Addr, protocol string, claimed []api.MAC) error {
	view, refusal := f.Inventory.View(), Refusal{Address: client, Protocol: protocol, Time: time.Now()}
	macs := claimed
	if mac, seen := f.Timeline.At(client); seen {
		macs, refusal.Sure = []api.MAC{mac}, true
	} else if machine := view.ReservedFor(client); machine != nil {
		macs, refusal.Sure = machine.MACs, true
	}
	f.remember(refusal, slices.DeleteFunc(slices.Clone(macs), func(mac api.MAC) bool { return view.Owner(mac) == nil && !f.Timeline.Named(mac) }))
	if log, ok := f.lines.Admit(f.Log, client.String()); ok {
		log.Info("refused a request from outside --boot-network", "address", client, "protocol", protocol)
	}
	return fmt.Errorf("%s is outside the daemon's --boot-network", client)
}

func (f *Fence) remember(refusal Refusal, macs []api.MAC) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.latest = refusal; f.byMAC == nil {
		f.byMAC = map[api.MAC]Refusal{}
	}
	for _, mac := range macs {
		if refusal.outranks(f.byMAC[mac]) {
			f.byMAC[mac] = refusal
		}
	}
}

func (r Refusal) outranks(other Refusal) bool {
	weight := func(r Refusal) time.Time {
		if r.Sure {
			return r.Time.Add(sureLifetime)
		}
		return r.Time
	}
	return !weight(r).Before(weight(other))
}

// Of returns the refusal that tells most of a machine with these MACs, if there was one since the daemon started.
func (f *Fence) Of(macs []api.MAC) (refusal Refusal, found bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, mac := range macs {
		if own, ok := f.byMAC[mac]; ok && own.outranks(refusal) {
			refusal, found = own, true
		}
	}
	return refusal, found
}

// Latest returns the last refusal of anyone.
func (f *Fence) Latest() (refusal Refusal, found bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.latest, !f.latest.Time.IsZero()
}
