package report

import (
	"context"
	"fmt"
	"time"

	"github.com/firesteel/firesteel/internal/agentwire"
)

const (
	heartbeat = 10 * time.Second
	maxQueued = 64
)

// Timeline sends progress behind the work, in order.
type Timeline struct {
	client *Client
	ctx    context.Context
	stop   context.CancelCauseFunc
	lines  chan line
	ended  chan struct{}
}

type line struct {
	text  string
	taken chan struct{} // closed once the daemon has it; may be nil
}

// Timeline starts one. The context that it returns ends when the daemon refuses a line, with the Refusal as its cause.
func (c *Client) Timeline(ctx context.Context) (*Timeline, context.Context) {
	t := &Timeline{client: c, lines: make(chan line, maxQueued), ended: make(chan struct{})}
	t.ctx, t.stop = context.WithCancelCause(ctx)
	go t.run()
	return t, t.ctx
}

func (t *Timeline) run() {
	defer close(t.ended)
	for {
		var next line
		select {
		case next = <-t.lines:
		case <-time.After(heartbeat):
		case <-t.ctx.Done():
			return
		}
		if err := t.client.postText(t.ctx, agentwire.PathProgress, next.text); err != nil {
			t.stop(err)
			return
		}
		if next.taken != nil {
			close(next.taken)
		}
	}
}

// Say adds a line without waiting. If the daemon has been away for too many, only the console gets it.
func (t *Timeline) Say(format string, args ...any) {
	t.client.Log(format, args...)
	select {
	case t.lines <- line{text: fmt.Sprintf(format, args...)}:
	default:
	}
}

// Announce adds a line and waits until the daemon has it, which shows that the attempt is still open.
func (t *Timeline) Announce(format string, args ...any) error {
	t.client.Log(format, args...)
	return t.await(fmt.Sprintf(format, args...))
}

func (t *Timeline) await(text string) error {
	taken := make(chan struct{})
	select {
	case t.lines <- line{text, taken}:
	case <-t.ctx.Done():
	}
	select {
	case <-taken:
	case <-t.ctx.Done():
	}
	return context.Cause(t.ctx)
}

// Close sends the lines that wait, and stops. Its error is the refusal, if there was one.
func (t *Timeline) Close() error {
	err := t.await("")
	t.stop(nil)
	<-t.ended
	return err
}
