package driver

import (
	"context"
	"sync"
	"time"

	"github.com/firesteel/firesteel/server/internal/lifecycle"
)

// gates staggers the machines of one command, so that a rack does not draw its starting current all at once.
// A machine of another command does not queue behind them.
type gates struct {
	mu   sync.Mutex
	open map[gateKey]*gate
}

type gateKey struct {
	command time.Time
	step    lifecycle.Step
}

type gate struct {
	turn  chan struct{}
	users int
}

// pass waits for a turn, and holds the next machine back for gap. It is false if ctx ends first.
func (g *gates) pass(ctx context.Context, key gateKey, gap time.Duration) bool {
	key.command = key.command.UTC()
	turn := g.use(key, 1)
	select {
	case turn <- struct{}{}:
		time.AfterFunc(gap, func() {
			<-turn
			g.use(key, -1)
		})
		return true
	case <-ctx.Done():
		g.use(key, -1)
		return false
	}
}

func (g *gates) use(key gateKey, users int) chan struct{} {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.open == nil {
		g.open = map[gateKey]*gate{}
	}
	if g.open[key] == nil {
		g.open[key] = &gate{turn: make(chan struct{}, 1)}
	}
	found := g.open[key]
	if found.users += users; found.users == 0 {
		delete(g.open, key)
	}
	return found.turn
}
