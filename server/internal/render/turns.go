package render

import (
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/firesteel/firesteel/profiles"
)

// A rendering that takes longer than this no longer counts, so that one machine's slow snippet holds up no other.
const countsFor = 50 * time.Millisecond

// turns has the renderings of a profile take the cores in order. Thousands at once would each hold their memory, and
// each pass their deadline. No machine waits for those of another profile. The zero value is ready.
type turns struct {
	mu    sync.Mutex
	lines map[*profiles.Profile]*line // while in use
}

type line struct {
	cores chan struct{}
	users int
}

func (t *turns) use(profile *profiles.Profile, users int) *line {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.lines == nil {
		t.lines = map[*profiles.Profile]*line{}
	}
	l := t.lines[profile]
	if l == nil {
		l = &line{cores: make(chan struct{}, 2*runtime.GOMAXPROCS(0))}
		t.lines[profile] = l
	}
	if l.users += users; l.users == 0 {
		delete(t.lines, profile)
	}
	return l
}

// take waits for a turn, unless ctx ends first.
func (t *turns) take(ctx context.Context, profile *profiles.Profile) (done func(), err error) {
	cores := t.use(profile, 1).cores
	select {
	case cores <- struct{}{}:
	default: // ctx counts only now: it ends too when a client has closed just its own half
		select {
		case cores <- struct{}{}:
		case <-ctx.Done():
			t.use(profile, -1)
			return nil, ctx.Err()
		}
	}
	counting := time.AfterFunc(countsFor, func() { <-cores })
	return func() {
		if counting.Stop() {
			<-cores
		}
		t.use(profile, -1)
	}, nil
}
