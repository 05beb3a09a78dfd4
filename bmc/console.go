package bmc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/firesteel/firesteel/bmc/internal/fault"
	"github.com/firesteel/firesteel/bmc/internal/ipmi"
	"github.com/firesteel/firesteel/bmc/internal/provider"
	"github.com/firesteel/firesteel/internal/bmcurl"
)

const (
	// Long enough for a BMC to restart, or to drop the dead session that still holds the console.
	reconnectTime  = 2 * time.Minute
	reconnectPause = time.Second
	// A BMC that grants a console and then drops it is not asked for ever.
	briefStream     = 10 * time.Second
	maxBriefStreams = 5

	typeAhead = 4096
)

// Console opens a machine's serial console, by IPMI serial over LAN. It ends with ctx or Close, and Read then
// gives io.EOF. A broken connection is made again; where that fails, Read gives the reason.
// Other operations on the BMC go on meanwhile.
func (f *Fleet) Console(ctx context.Context, target Target) (io.ReadWriteCloser, error) {
	c, err := f.control(target)
	switch {
	case err != nil:
		return nil, err
	case c.url.Scheme != bmcurl.IPMI:
		return nil, c.report(ctx, fault.Unsupported.Errorf("gives no console; that needs a bmc.url with ipmi://"))
	}
	if _, taken := f.consoles.LoadOrStore(c.url.Controller(), struct{}{}); taken {
		return nil, c.report(ctx, fault.Occupied.Errorf("has one console, which is already open; leave that first"))
	}
	serial, err := c.openSerial(ctx)
	if err != nil {
		f.consoles.Delete(c.url.Controller())
		return nil, err
	}

	ctx, cancel := context.WithCancel(ctx)
	output, screen := io.Pipe()
	open := &console{Reader: output, keys: make(chan byte, typeAhead), cancel: cancel, ending: ctx.Done(), ended: make(chan struct{})}
	context.AfterFunc(ctx, func() { screen.Close() }) // frees a write that nobody reads
	go func() {
		defer close(open.ended)
		defer cancel()
		err := c.relay(ctx, serial, open.keys, screen)
		f.consoles.Delete(c.url.Controller())
		screen.CloseWithError(err)
	}()
	return open, nil
}

// openSerial takes the BMC's turn only for the login. IPMI names no MACs of the host, so there are none to check.
func (c *control) openSerial(ctx context.Context) (*ipmi.Provider, error) {
	serial := c.ipmi()
	return serial, c.inTurn(ctx, readTime, func(ctx context.Context) error {
		if err := c.login.Check(); err != nil {
			return err
		}
		if err := serial.Open(ctx); err != nil {
			return err
		}
		err := serial.ActivateSerial(ctx)
		if err != nil {
			signOff(ctx, serial.Close)
		}
		return err
	})
}

// relay streams over one session after another. It gives nil when ctx ends.
func (c *control) relay(ctx context.Context, serial *ipmi.Provider, keys <-chan byte, screen io.Writer) (err error) {
	for brief := 0; serial != nil; serial, err = c.reopenSerial(ctx) {
		start := time.Now()
		streaming, cancel := context.WithCancel(ctx)
		broke := serial.StreamSerial(streaming, keyboard{keys, streaming.Done()}, screen)
		cancel()
		if brief++; time.Since(start) > briefStream {
			brief = 0
		}
		signOff(ctx, serial.DeactivateSerial)
		signOff(ctx, serial.Close)
		if brief == maxBriefStreams && ctx.Err() == nil {
			return c.report(ctx, fault.Temporary.Errorf("broke the console %d times in a row (%s); try again, and check its settings for serial over LAN",
				brief, c.login.Quote(fmt.Sprint(broke))))
		}
	}
	return err
}

// reopenSerial gives neither a session nor an error when ctx ends.
func (c *control) reopenSerial(ctx context.Context) (*ipmi.Provider, error) {
	for start := time.Now(); provider.Pause(ctx, reconnectPause); {
		serial, err := c.openSerial(ctx)
		if err == nil {
			return serial, nil
		}
		failed, _ := errors.AsType[*failure](err)
		mayPass := errors.Is(err, ErrTemporary) || failed.kind == fault.Occupied
		if ctx.Err() == nil && (!mayPass || time.Since(start) > reconnectTime) {
			return nil, err
		}
	}
	return nil, nil
}

// console is the caller's end.
type console struct {
	io.Reader
	keys   chan byte
	cancel context.CancelFunc
	ending <-chan struct{}
	ended  chan struct{}
}

func (c *console) Write(typed []byte) (int, error) {
	for i, key := range typed {
		select {
		case <-c.ending:
			return i, io.ErrClosedPipe
		default:
		}
		select {
		case <-c.ending:
			return i, io.ErrClosedPipe
		case c.keys <- key:
		}
	}
	return len(typed), nil
}

// Close returns once the BMC's console is free again.
func (c *console) Close() error {
	c.cancel()
	<-c.ended
	return nil
}

// keyboard reads keys for one session, and leaves the rest to the next.
type keyboard struct {
	keys <-chan byte
	done <-chan struct{}
}

func (k keyboard) Read(buffer []byte) (int, error) {
	select {
	case key := <-k.keys:
		return copy(buffer, []byte{key}), nil
	case <-k.done:
		return 0, io.EOF
	}
}
