package decision

import "github.com/firesteel/firesteel/api"

// NeedsConfirming reports whether d serves an attempt, which another daemon may have ended since the view was made.
func (d *Decision) NeedsConfirming() bool { return d.Machine != nil && d.Ticket != "" }

// Unconfirmed is d for a daemon that cannot learn whether its view is the latest.
func (d *Decision) Unconfirmed() Decision {
	withheld := *d
	if d.NeedsConfirming() {
		withheld.Action, withheld.Profile, withheld.Subject, withheld.Ticket = api.ActionLocal, nil, nil, ""
		withheld.toDisk("this daemon cannot use etcd to confirm that the attempt is still open")
	}
	return withheld
}
