// Package webhook tells a URL of each change of a machine's phase: in order, from a bounded queue in memory.
// The URL may be a secret, so no part of it reaches a log or an error.
package webhook

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/wait"
)

const (
	maxQueued = 50_000
	// Anyone on the boot network can make up machines to discover.
	discoveredAtOnce = 200
	discoveredEvery  = 10 * time.Second

	firstPause   = time.Second
	longestPause = time.Minute
	triedFor     = time.Hour // from the change, so that one message that a receiver fails on does not hold up the rest for good
	flushTime    = 2 * time.Second
	// A trouble is logged again only if it has been away for this long.
	quietFor = 10 * time.Minute
)

// Outcome is what became of a message.
type Outcome string

// The outcomes. With all but the first, the message is lost.
const (
	Delivered Outcome = "delivered"
	Refused   Outcome = "refused"
	Expired   Outcome = "expired"
	Overflow  Outcome = "overflow"
	Limited   Outcome = "limited"
)

// Outcomes lists them all.
func Outcomes() []Outcome { return []Outcome{Delivered, Refused, Expired, Overflow, Limited} }

var losses = map[Outcome]string{
	Refused:  "the webhook's receiver refuses messages, and they are dropped; check --webhook and its key",
	Expired:  "messages for the webhook are dropped, since its receiver has failed for an hour",
	Overflow: "the webhook's queue is full, and further messages are dropped; its receiver is down or too slow",
	Limited:  "machines are discovered faster than the webhook may tell of them; `firesteel get machines` lists them",
}

// Stats is a Sender's counts since it was made.
type Stats struct {
	Messages map[Outcome]uint64
	Retries  uint64
	Waiting  int // with the one that is being sent
}

// Sender is safe for concurrent use.
type Sender struct {
	url        string
	key        []byte // nil for no signature
	client     *http.Client
	log        *slog.Logger
	queue      chan *message
	discovered *rate.Limiter

	mu       sync.Mutex
	stats    Stats
	lastSeen map[string]time.Time // each trouble, by its words
}

// CheckURL says what is wrong with the address of a receiver, without quoting it.
func CheckURL(address string) error {
	if parsed, err := url.Parse(address); err != nil || (parsed.Scheme != "https" && parsed.Scheme != "http") || parsed.Hostname() == "" {
		return errors.New("want a URL such as https://chat.example.test/hooks/KEY")
	}
	return nil
}

// New returns a Sender that only queues until Run. address has passed CheckURL, and key may be nil.
func New(address string, key []byte, log *slog.Logger) *Sender {
	return &Sender{
		url: address, key: key, log: log, queue: make(chan *message, maxQueued),
		client:     &http.Client{Timeout: requestTime, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
		discovered: rate.NewLimiter(rate.Every(discoveredEvery), discoveredAtOnce),
		stats:      Stats{Messages: map[Outcome]uint64{}}, lastSeen: map[string]time.Time{},
	}
}

// Send queues a change, or drops it. It does not block.
func (s *Sender) Send(change Change) {
	s.count(func(stats *Stats) { stats.Waiting++ })
	if change.To == api.PhaseDiscovered && !s.discovered.Allow() {
		s.end(Limited, nil)
		return
	}
	select {
	case s.queue <- &message{ID: rand.Text(), Time: time.Now().UTC().Truncate(time.Millisecond), Change: change}:
	default:
		s.end(Overflow, nil)
	}
}

// Stats returns the counts. A nil Sender has none.
func (s *Sender) Stats() (stats Stats) {
	if s != nil {
		s.count(func(own *Stats) { stats, stats.Messages = *own, maps.Clone(own.Messages) })
	}
	return stats
}

// Run delivers until ctx ends, and then for a moment longer.
func (s *Sender) Run(ctx context.Context) error {
	flushing, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	context.AfterFunc(ctx, func() { time.AfterFunc(flushTime, stop) })
	for flushing.Err() == nil && (ctx.Err() == nil || len(s.queue) > 0) {
		select {
		case m := <-s.queue:
			s.deliver(flushing, m)
		case <-ctx.Done():
		}
	}
	if lost := s.Stats().Waiting; lost > 0 {
		s.log.Warn("the daemon stops with messages that the webhook's receiver has not taken, and they are lost", "count", lost)
	}
	return nil
}

func (s *Sender) deliver(ctx context.Context, m *message) {
	body := m.encode()
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		failed := s.post(ctx, m.ID, body)
		switch {
		case failed == nil:
			s.end(Delivered, nil)
			return
		case ctx.Err() != nil:
			return
		case failed.lasting:
			s.end(Refused, failed)
			return
		case !failed.busy && time.Since(m.Time) >= triedFor:
			s.end(Expired, failed)
			return
		case !failed.busy:
			s.warn("the webhook's receiver fails; messages wait, and are tried again", failed)
		case time.Since(m.Time) >= triedFor:
			s.warn("the webhook's receiver has been busy for an hour; messages wait", failed)
		}
		s.count(func(stats *Stats) { stats.Retries++ })
		if !wait.For(ctx, max(pause, failed.retryAfter)) {
			return
		}
	}
}

func (s *Sender) count(change func(*Stats)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.stats)
}

func (s *Sender) end(outcome Outcome, cause *failure) {
	s.count(func(stats *Stats) {
		stats.Messages[outcome]++
		stats.Waiting--
	})
	if outcome != Delivered {
		s.warn(losses[outcome], cause)
	}
}

// warn logs a trouble when it begins. cause may be nil.
func (s *Sender) warn(trouble string, cause *failure) {
	s.mu.Lock()
	begins := time.Since(s.lastSeen[trouble]) > quietFor
	s.lastSeen[trouble] = time.Now()
	s.mu.Unlock()
	if begins && cause != nil {
		s.log.Warn(trouble, "cause", cause.words)
	} else if begins {
		s.log.Warn(trouble)
	}
}
