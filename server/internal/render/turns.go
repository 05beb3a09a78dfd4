package render

import (
	"context"
	"runtime"
	"sync"
	"time"
)

// A rendering that takes longer than this no longer counts, so that no machine waits for another's slow template.
const countsFor = 50 * time.Millisecond

// Turns has renderings take the cores in order. Thousands at once would each hold their memory, and each pass their
// deadline. The zero value is ready.
type Turns struct {
	once  sync.Once
	cores chan struct{}
}

// Take waits for a turn, unless ctx ends first.
func (t *Turns) Take(ctx context.Context) (done func(), err error) {
	t.once.Do(func() { t.cores = make(chan struct{}, 2*runtime.GOMAXPROCS(0)) })
	select {
	case t.cores <- struct{}{}:
	default: // ctx counts only now: it ends too when a client has closed just its own half
		select {
		case t.cores <- struct{}{}:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	counting := time.AfterFunc(countsFor, func() { <-t.cores })
	return func() {
		if counting.Stop() {
			<-t.cores
		}
	}, nil
}
