package tftp

import (
	"net/netip"
	"time"

	"github.com/firesteel/firesteel/internal/listen"
)

const (
	mostTransfers = 2048
	maxWaiting    = 16_384 // in each line
	// Firmware repeats a request sooner than this, for as long as it still wants the file.
	wantedFor = 10 * time.Second
)

// ticket is a request that has no transfer yet.
type ticket struct {
	request  readRequest
	local    netip.Addr
	client   netip.AddrPort
	favoured bool
	asked    time.Time
}

// admission bounds the transfers, and has the other requests wait in order. Left to ask again, some of a crowd would be
// unlucky until they gave up. Past the end of a line a request gets no answer, and no error, which firmware takes as final.
type admission struct {
	limit            int
	active, ordinary int // transfers, and those of them that are not favoured
	lines            [2][]*ticket
	waiting          map[netip.AddrPort]*ticket
	turn             int
}

// A transfer has two descriptors, and most are left to others.
func newAdmission() admission {
	return admission{limit: min(mostTransfers, listen.Descriptors()/8), waiting: map[netip.AddrPort]*ticket{}}
}

func (a *admission) join(t ticket) {
	line := &a.lines[0]
	if t.favoured {
		line = &a.lines[1]
	}
	if earlier := a.waiting[t.client]; earlier != nil {
		earlier.request, earlier.local, earlier.asked = t.request, t.local, t.asked
	} else if len(*line) < maxWaiting {
		*line, a.waiting[t.client] = append(*line, &t), &t
	}
}

// next is nil unless there is a request that may start. The two lines take turns.
func (a *admission) next(now time.Time) *ticket {
	for a.active < a.limit {
		// An eighth is kept for the favoured, whatever the others do.
		ready := [2]bool{len(a.lines[0]) > 0 && a.ordinary < a.limit-a.limit/8, len(a.lines[1]) > 0}
		if ready[1-a.turn] {
			a.turn = 1 - a.turn
		} else if !ready[a.turn] {
			break
		}
		t := a.lines[a.turn][0]
		a.lines[a.turn] = a.lines[a.turn][1:]
		if delete(a.waiting, t.client); now.Sub(t.asked) < wantedFor {
			a.count(t, 1)
			return t
		}
	}
	return nil
}

func (a *admission) count(t *ticket, transfers int) {
	if a.active += transfers; !t.favoured {
		a.ordinary += transfers
	}
}
