// Package probemac makes the MACs that doctor probes with, and lets a daemon tell them from a machine's.
package probemac

import (
	"crypto/rand"

	"github.com/firesteel/firesteel/api"
)

// The prefix is locally administered, so no card is made with it.
var prefix = [4]byte{0x02, 'f', 's', 'd'}

// New returns a random one.
func New() (mac api.MAC) {
	rand.Read(mac[copy(mac[:], prefix[:]):])
	return mac
}

// Is reports whether New could have made mac.
func Is(mac api.MAC) bool { return [4]byte(mac[:]) == prefix }
