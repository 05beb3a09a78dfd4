package timeline

import (
	"bytes"
	"compress/flate"
	"crypto/rand"
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/server/internal/synced"
)

// A batch is the events that one daemon has recorded in a second, for the others. Its key is batch/TIME-RANDOM.
const (
	batchPrefix    = "batch/"
	eventsPerBatch = 5000
	maxUnsent      = 50_000
	// Anyone can cause events of unknown MACs, and look-ups. They get this many places among the unsent.
	maxUnsentNoise = 200
)

func isBatch(key string) bool { return strings.HasPrefix(key, batchPrefix) }

func newBatchKey() string {
	return fmt.Sprintf("%s%019d-%s", batchPrefix, time.Now().UnixNano(), rand.Text()[:8])
}

func (e *Event) isNoise() bool { return e.stranger || e.Step == api.StepLookup }

// queue needs the lock. An event that finds no room stays with this daemon.
func (t *Timeline) queue(event *Event) {
	if len(t.unsent) == maxUnsent || (event.isNoise() && t.unsentNoise == maxUnsentNoise) {
		return
	}
	if t.unsent = append(t.unsent, event); event.isNoise() {
		t.unsentNoise++
	}
}

// batched is the layout of an event in a batch.
func (c *coder) batched(e *Event) {
	mac, at, took, detail := string(e.MAC[:]), uint64(e.Time.UnixMicro()), uint64(max(0, math.Round(e.DurationMS*1000))), ""
	if !c.reading {
		detail = string(detailOf(e))
	}
	c.texts(&mac, &detail)
	c.number(&at)
	if c.number(&took); !c.reading {
		return
	}
	if len(mac) != len(e.MAC) {
		c.fail()
		return
	}
	(&coder{reading: true, in: strings.Clone(detail)}).detail(e) // an event must not keep its whole batch in memory
	mark{time: at, took: took}.stamp(api.MAC([]byte(mac)), e)
}

// takeBatch returns nil if all was sent.
func (t *Timeline) takeBatch() []byte {
	t.mu.Lock()
	waiting := t.unsent[:min(len(t.unsent), eventsPerBatch)] // Record only appends
	t.mu.Unlock()
	if len(waiting) == 0 {
		return nil
	}
	var c coder
	taken, noise := 0, 0
	for ; taken < len(waiting) && len(c.out) < synced.BatchBytes; taken++ {
		if c.batched(waiting[taken]); waiting[taken].isNoise() {
			noise++
		}
	}
	t.mu.Lock()
	t.unsent, t.unsentNoise = append([]*Event(nil), t.unsent[taken:]...), t.unsentNoise-noise
	t.mu.Unlock()
	var batch bytes.Buffer
	packer, _ := flate.NewWriter(&batch, flate.BestSpeed) // the level is valid, and a buffer takes every write
	_, _ = packer.Write(c.out)
	_ = packer.Close()
	return batch.Bytes()
}

// readBatch ends at anything that cannot be read.
func readBatch(batch []byte) (events []*Event) {
	text, _ := io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(batch)), 2*synced.BatchBytes))
	for c := (coder{reading: true, in: string(text)}); c.in != "" && len(events) < eventsPerBatch; {
		event := new(Event)
		if c.batched(event); !c.broken && (event.Step != api.StepOffer || event.Offer != nil) {
			events = append(events, event)
		}
	}
	return events
}
