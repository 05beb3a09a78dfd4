package timeline

import (
	"fmt"
	"log/slog"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/etcdsim"
	"github.com/firesteel/firesteel/internal/kubesim"
	. "github.com/firesteel/firesteel/internal/testkit"
	"github.com/firesteel/firesteel/server/internal/etcd"
)

func sharedJournal(t *testing.T, member string) *Journal {
	log := slog.New(slog.DiscardHandler)
	cluster, err := etcd.Connect(t.Context(), etcd.Config{Address: etcd.Address{Members: []string{member}, Prefix: "/site"}, Log: log})
	Must(t, err)
	t.Cleanup(cluster.Close)
	site, err := cluster.Found(t.Context(), "key", []string{"events"})
	Must(t, err)
	Must(t, cluster.Attach(t.Context(), site))
	backend, err := cluster.Store("events")
	Must(t, err)
	j := NewJournal(New(), log)
	Must(t, j.Restore(backend, func(_ api.MAC, machine string) bool { return machine != "deleted" }))
	return j
}

func TestATimelineIsWholeAndInOrderAtEveryDaemon(t *testing.T) {
	server := etcdsim.Start(t, nil)
	link := server.NewLink()
	a, b, away := sharedJournal(t, server.Address), sharedJournal(t, server.Address), sharedJournal(t, link.Address)
	address, at := netip.MustParseAddr("192.0.2.7"), time.Now().UTC().Truncate(time.Microsecond)
	hear := func(j *Journal, name, message string) {
		at = at.Add(time.Millisecond)
		j.timeline.Record(&Event{Event: api.Event{Step: api.StepScript, MAC: mac, Machine: name, Address: address.String(), Time: at, Message: message}})
	}
	story := func(j *Journal) string {
		kubesim.Eventually(t, "it has caught up", func() bool { return j.copy.Sync(t.Context()) == nil })
		var forward, backward []string
		for _, event := range j.timeline.Of([]api.MAC{mac}) {
			forward = append(forward, event.Message)
		}
		for event := range j.timeline.Backward(mac) {
			backward = append([]string{event.Message}, backward...)
		}
		Equal(t, "read backward", fmt.Sprint(backward), fmt.Sprint(forward))
		return strings.Join(forward, "")
	}
	link.Cut()
	hear(a, "n1", "1")
	hear(b, "n1", "2")
	hear(away, "n1", "3")
	hear(a, "n1", "4")
	cursor := a.timeline.lastID
	Equal(t, "both have sent", a.send(t.Context()) && b.send(t.Context()), true)
	Equal(t, "at one", story(a), "124")
	Equal(t, "at the other", story(b), "124")
	Equal(t, "at one that starts", story(sharedJournal(t, server.Address)), "124")
	Equal(t, "a follower of events gets the late one", a.timeline.Recent(cursor)[0].Message, "2")
	seen, _ := sharedJournal(t, server.Address).timeline.At(address)
	Equal(t, "who is at the address", seen, mac)

	a.fold(t.Context())
	Lacks(t, server.Ctl("get", "--prefix", "--keys-only", "/"), batchPrefix)
	server.Compact()
	link.Mend()
	Equal(t, "at one that missed the batches", story(away), "1234")
	hear(away, "deleted", "x")
	Equal(t, "it has sent", away.send(t.Context()), true)
	for _, j := range []*Journal{a, b, sharedJournal(t, server.Address)} {
		Equal(t, "in the end", story(j), "1234")
	}
}

func TestAStormOrAFloodIsOneWrite(t *testing.T) {
	server := etcdsim.Start(t, nil)
	a, b := sharedJournal(t, server.Address), sharedJournal(t, server.Address)
	const machines = 3000
	for i := range 2 * maxUnsent {
		a.timeline.Record(NewEvent(api.StepIgnored, nil, api.MAC{4, 0, 0, byte(i >> 16), byte(i >> 8), byte(i)}, netip.Addr{}, time.Now()))
	}
	for i := range machines {
		a.timeline.Record(NewEvent(api.StepScript, machine, api.MAC{2, 0, 0, 0, byte(i >> 8), byte(i)}, netip.Addr{}, time.Now()))
	}
	before := server.Revision()
	for a.send(t.Context()) {
	}
	Equal(t, "writes to etcd", server.Revision()-before, 1)
	Must(t, b.copy.Sync(t.Context()))
	Equal(t, "machines and strangers", fmt.Sprint(len(b.timeline.known), len(b.timeline.Unknown())), fmt.Sprint(machines, maxUnsentNoise))
}

func FuzzBatch(f *testing.F) {
	sender := New()
	sender.shared = true
	record(sender, api.StepScript, 2)
	f.Add(sender.takeBatch())
	f.Fuzz(func(t *testing.T, batch []byte) {
		receiver := New()
		receiver.merge(readBatch(batch))
		once := len(receiver.Recent(0))
		if receiver.merge(readBatch(batch)); once <= lookupsPerMAC {
			Equal(t, "events after a repeat", len(receiver.Recent(0)), once)
		}
	})
}

func TestABatchOfTheFirstReleaseIsRead(t *testing.T) {
	// One stored block of deflate: a MAC, a detail, the time and the duration.
	events := readBatch([]byte("\x01\x1d\x00\xe2\xff" + "\x06\x02\x00\x00\x00\x00\x01" + "\x13\x06script\x02n1\x00\x02hi\x00\x00\x00\x00\x00" + "\x05\x07"))
	Equal(t, "events", len(events), 1)
	Equal(t, "the event", events[0].Event, api.Event{Step: api.StepScript, MAC: mac, Machine: "n1", Message: "hi", Time: time.UnixMicro(5).UTC(), DurationMS: 0.007})
}
