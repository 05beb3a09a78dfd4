// Package gate decides when an operation on a BMC may start.
package gate

import (
	"context"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

const (
	// Cap is how many operations count at once.
	Cap = 64
	// Patience is how long one counts. After that it is waiting for its BMC, which costs us little.
	Patience = 500 * time.Millisecond
	// MaxOpen bounds the operations under way, whether they still count or not.
	MaxOpen = 2048
	// MaxSilent bounds those on BMCs that did not answer last time, which queue apart from the rest.
	MaxSilent = 256

	remembered = 1 << 16
)

type semaphore chan struct{}

func (s semaphore) take(ctx context.Context) error {
	select {
	case s <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s semaphore) give() { <-s }

type queue struct {
	turn  semaphore
	users int
}

// Gate admits one operation per BMC, and a bounded number in all.
type Gate struct {
	counted, open, apart semaphore
	silent               *lru.Cache[string, struct{}]

	mu     sync.Mutex
	queues map[string]*queue // only while in use
}

// New makes a Gate.
func New() *Gate {
	silent, _ := lru.New[string, struct{}](remembered) // fails only for a size below one
	return &Gate{
		counted: make(semaphore, Cap),
		open:    make(semaphore, MaxOpen),
		apart:   make(semaphore, MaxSilent),
		silent:  silent,
		queues:  map[string]*queue{},
	}
}

// Enter waits until an operation on bmc may start. Call leave once, when it is over.
func (g *Gate) Enter(ctx context.Context, bmc string) (leave func(), err error) {
	// The BMC's turn comes first, so that a queue at one BMC takes no room from others.
	q := g.join(bmc)
	if err := q.turn.take(ctx); err != nil {
		g.quit(bmc, q)
		return nil, err
	}
	giveRoom, err := g.takeRoom(ctx, bmc)
	if err != nil {
		q.turn.give()
		g.quit(bmc, q)
		return nil, err
	}
	return func() {
		giveRoom()
		q.turn.give()
		g.quit(bmc, q)
	}, nil
}

// SetSilent records whether bmc failed to answer.
func (g *Gate) SetSilent(bmc string, silent bool) {
	if silent {
		g.silent.Add(bmc, struct{}{})
	} else {
		g.silent.Remove(bmc)
	}
}

func (g *Gate) takeRoom(ctx context.Context, bmc string) (give func(), err error) {
	if g.silent.Contains(bmc) {
		return g.apart.give, g.apart.take(ctx)
	}
	if err := g.open.take(ctx); err != nil {
		return nil, err
	}
	if err := g.counted.take(ctx); err != nil {
		g.open.give()
		return nil, err
	}
	counting := time.AfterFunc(Patience, g.counted.give)
	return func() {
		if counting.Stop() {
			g.counted.give()
		}
		g.open.give()
	}, nil
}

func (g *Gate) join(bmc string) *queue {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.queues[bmc] == nil {
		g.queues[bmc] = &queue{turn: make(semaphore, 1)}
	}
	g.queues[bmc].users++
	return g.queues[bmc]
}

func (g *Gate) quit(bmc string, q *queue) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if q.users--; q.users == 0 {
		delete(g.queues, bmc)
	}
}
