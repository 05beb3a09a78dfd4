// Package discovery lists the machines that asked to boot and are not in the inventory, and turns what the agent
// read into labels. The boot network fills the list, so it is bounded, and is stored behind the boot path.
package discovery

import (
	"cmp"
	"encoding/hex"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/agentwire"
	"github.com/firesteel/firesteel/internal/probemac"
)

// The limits are apart, so that a flood of DHCP packets pushes out no machine whose hardware was read.
const (
	maxUnread = 1024
	maxRead   = 1024
)

// Stranger is one discovered machine. It is stored as JSON, and never changes.
type Stranger struct {
	MACs     []api.MAC     `json:"macs"` // the first is the one that asked
	Since    time.Time     `json:"since"`
	Hardware *api.Hardware `json:"hardware,omitempty"`
}

const namePrefix = "discovered-"

var namePattern = regexp.MustCompile(`^(?i)` + namePrefix + `[0-9a-f]{12}$`)

// IsName reports whether name has the form that is kept for discovered machines.
func IsName(name string) bool { return namePattern.MatchString(name) }

// Machine is the stranger as a resource, without a status.
func (s *Stranger) Machine() *api.Machine {
	return &api.Machine{Meta: api.Meta{Kind: api.KindMachine, Name: namePrefix + hex.EncodeToString(s.MACs[0][:])}, MACs: s.MACs}
}

// List is safe for concurrent use.
type List struct {
	// Listed is told of each stranger that the boot network adds. It is set before the first use, and must not block
	// or use the list.
	Listed func(*Stranger)

	bootAgent bool

	mu           sync.Mutex
	byMAC        map[api.MAC]*Stranger
	unread, read *simplelru.LRU[api.MAC, *Stranger] // by the first MAC
}

// New returns an empty list. With bootAgent, strangers are to have their hardware read.
func New(bootAgent bool) *List {
	l := &List{Listed: func(*Stranger) {}, bootAgent: bootAgent, byMAC: map[api.MAC]*Stranger{}}
	l.unread, _ = simplelru.NewLRU(maxUnread, l.dropped)
	l.read, _ = simplelru.NewLRU(maxRead, l.dropped)
	return l
}

func (l *List) dropped(_ api.MAC, stranger *Stranger) {
	for _, mac := range stranger.MACs {
		delete(l.byMAC, mac)
	}
}

func (l *List) shelf(stranger *Stranger) *simplelru.LRU[api.MAC, *Stranger] {
	if stranger.Hardware == nil {
		return l.unread
	}
	return l.read
}

func (l *List) add(stranger *Stranger) {
	for _, mac := range stranger.MACs {
		l.remove(mac)
	}
	for _, mac := range stranger.MACs {
		l.byMAC[mac] = stranger
	}
	l.shelf(stranger).Add(stranger.MACs[0], stranger)
}

func (l *List) remove(mac api.MAC) {
	if stranger := l.byMAC[mac]; stranger != nil {
		l.shelf(stranger).Remove(stranger.MACs[0])
	}
}

func isPort(mac api.MAC) bool { return mac != api.MAC{} && mac[0]&1 == 0 && !probemac.Is(mac) }

// Heard lists mac, which no machine has.
func (l *List) Heard(mac api.MAC) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if stranger := l.byMAC[mac]; stranger != nil {
		l.shelf(stranger).Get(stranger.MACs[0])
	} else if isPort(mac) {
		stranger = &Stranger{MACs: []api.MAC{mac}, Since: time.Now().UTC().Truncate(time.Second)}
		l.add(stranger)
		l.Listed(stranger)
	}
}

// Read takes the hardware behind mac. Its other ports join it, if they are free and are not part of other hardware.
// Serial numbers play no part: they repeat.
func (l *List) Read(mac api.MAC, hardware *api.Hardware, free func(api.MAC) bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	read := &Stranger{MACs: []api.MAC{mac}, Since: time.Now().UTC().Truncate(time.Second), Hardware: hardware}
	known := l.byMAC[mac]
	if !isPort(mac) || (known != nil && known.Hardware != nil) {
		return
	} else if known != nil {
		read.Since = known.Since
	}
	for _, nic := range hardware.NICs {
		other := l.byMAC[nic.MAC]
		if isPort(nic.MAC) && free(nic.MAC) && (other == nil || other.Hardware == nil) && !slices.Contains(read.MACs, nic.MAC) && len(read.MACs) < agentwire.MaxNICs {
			read.MACs = append(read.MACs, nic.MAC)
		}
	}
	if l.add(read); known == nil {
		l.Listed(read)
	}
}

// adopt lists a stored stranger, unless more is known of it here.
func (l *List) adopt(stranger *Stranger, isNews bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	known := l.byMAC[stranger.MACs[0]]
	if known != nil && known.Hardware != nil && stranger.Hardware == nil {
		return
	}
	if l.add(stranger); known == nil && isNews {
		l.Listed(stranger)
	}
}

// withdraw drops a stranger that has left the store, unless it was heard anew.
func (l *List) withdraw(stranger *Stranger) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byMAC[stranger.MACs[0]] == stranger {
		l.remove(stranger.MACs[0])
	}
}

// Forget drops the stranger that has mac, if there is one.
func (l *List) Forget(mac api.MAC) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.remove(mac)
}

// Find returns the stranger of that name or MAC, or nil.
func (l *List) Find(nameOrMAC string) *Stranger {
	mac, err := api.ParseMAC(strings.TrimPrefix(strings.ToLower(nameOrMAC), namePrefix))
	if err != nil {
		return nil
	}
	return l.Get(mac)
}

// Get returns the stranger that has mac, or nil.
func (l *List) Get(mac api.MAC) *Stranger {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.byMAC[mac]
}

// Unread implements decision.Strangers.
func (l *List) Unread(mac api.MAC) *api.Machine {
	if !l.bootAgent || !isPort(mac) {
		return nil
	}
	stranger := cmp.Or(l.Get(mac), &Stranger{MACs: []api.MAC{mac}})
	if stranger.Hardware != nil {
		return nil
	}
	return stranger.Machine()
}

// Len is how many strangers there are.
func (l *List) Len() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.unread.Len() + l.read.Len()
}

// All returns the strangers in the order of their names.
func (l *List) All() []*Stranger {
	l.mu.Lock()
	all := append(l.unread.Values(), l.read.Values()...)
	l.mu.Unlock()
	slices.SortFunc(all, func(a, b *Stranger) int { return slices.Compare(a.MACs[0][:], b.MACs[0][:]) })
	return all
}
