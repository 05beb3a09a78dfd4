package main

import (
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/firesteel/firesteel/internal/wording"
)

// transfer is how far one file has come.
type transfer struct {
	group, name  string // a group is a heading over its files, or ""
	bytes, total int64  // a total of 0 is not known
	end          string // how it ended, or ""
}

func (t transfer) String() string {
	switch {
	case t.end != "":
		return wording.Bytes(t.bytes) + ", " + t.end
	case t.total > 0:
		return wording.Bytes(t.bytes) + " of " + wording.Bytes(t.total)
	}
	return wording.Bytes(t.bytes)
}

// meter shows transfers as they go.
type meter interface {
	show(transfer)
	close()
}

// newMeter draws bars on a terminal, and writes lines to anything else.
func newMeter(out io.Writer) meter {
	if _, atTerminal := terminal(out); atTerminal && os.Getenv("TERM") != "dumb" {
		return &barMeter{out: out, progress: mpb.New(mpb.WithOutput(out)), groups: map[string]int{}, bars: map[[2]string]*bar{}}
	}
	return &lineMeter{out: out, due: map[[2]string]time.Time{}}
}

type barMeter struct {
	out      io.Writer
	progress *mpb.Progress
	groups   map[string]int // their places
	bars     map[[2]string]*bar
}

type bar struct {
	*mpb.Bar
	shown atomic.Pointer[transfer]
}

func (m *barMeter) show(t transfer) {
	key := [2]string{t.group, t.name}
	if m.bars[key] == nil {
		m.add(t)
	}
	if b := m.bars[key]; b != nil {
		b.shown.Store(&t)
		b.SetTotal(t.total, false)
		b.SetCurrent(t.bytes)
	}
}

// add fails only once the terminal has gone, which need not end the work.
func (m *barMeter) add(t transfer) {
	const perGroup = 1 << 16
	label := printable(t.name)
	if t.group != "" {
		if _, known := m.groups[t.group]; !known {
			m.groups[t.group] = len(m.groups) * perGroup
			if heading, err := m.progress.Add(0, nil, mpb.BarPriority(m.groups[t.group]), mpb.PrependDecorators(decor.Name(printable(t.group)))); err == nil {
				m.bars[[2]string{t.group, ""}] = &bar{Bar: heading}
			}
		}
		label = "  " + label
	}
	b := new(bar)
	b.shown.Store(&t)
	var err error
	// With a total of 0, a bar does not end by itself: a file that is all there has yet to be checked.
	b.Bar, err = m.progress.Add(0, mpb.BarStyle().Build(), mpb.BarPriority(m.groups[t.group]+len(m.bars)), mpb.BarWidth(40),
		mpb.PrependDecorators(decor.Name(label, decor.WCSyncWidthR)),
		mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return b.shown.Load().String() }, decor.WC{W: 20, C: decor.DindentRight})))
	if err == nil {
		m.bars[[2]string{t.group, t.name}] = b
	}
}

func (m *barMeter) close() {
	fmt.Fprint(m.out, "\r") // the echo of a Ctrl-C would shift the last drawing
	for _, b := range m.bars {
		b.Abort(false) // which leaves it on the screen
	}
	m.progress.Wait()
}

// A log gets a line for each file that is under way this often, and one at its end.
const lineEvery = 10 * time.Second

type lineMeter struct {
	out io.Writer
	due map[[2]string]time.Time // of the next line, or zero after the last
}

func (m *lineMeter) show(t transfer) {
	key := [2]string{t.group, t.name}
	due, seen := m.due[key]
	switch {
	case seen && due.IsZero():
		return
	case t.end != "":
		m.due[key] = time.Time{}
	case !seen:
		m.due[key] = time.Now().Add(lineEvery)
		return
	case time.Now().Before(due) || t.bytes == 0:
		return
	default:
		m.due[key] = time.Now().Add(lineEvery)
	}
	label := t.name
	if t.group != "" {
		label = t.group + ": " + label
	}
	fmt.Fprintf(m.out, "%s: %s\n", printable(label), t)
}

func (m *lineMeter) close() {}
