package etcd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/etcdsim"
	"github.com/firesteel/firesteel/internal/kubesim"
	. "github.com/firesteel/firesteel/internal/testkit"
	"github.com/firesteel/firesteel/server/internal/synced"
	"github.com/firesteel/firesteel/store"
)

const storeName = "records"

func connect(t *testing.T, where string) *Cluster {
	t.Helper()
	address, err := ParseAddress("etcd://" + where)
	Must(t, err)
	c, err := Connect(t.Context(), Config{Address: address, Log: slog.New(slog.DiscardHandler)})
	Must(t, err)
	t.Cleanup(c.Close)
	return c
}

func join(t *testing.T, where string) *Cluster {
	t.Helper()
	c := connect(t, where)
	site, err := c.Found(t.Context(), "key", []string{storeName})
	Must(t, err)
	Must(t, c.Attach(t.Context(), site))
	return c
}

// stand has c campaign, and returns its terms.
func stand(t *testing.T, c *Cluster, name string) <-chan context.Context {
	terms := make(chan context.Context, 10)
	go c.Campaign(t.Context(), func() api.Daemon { return api.Daemon{Host: name} }, func(term context.Context) {
		terms <- term
		<-term.Done()
	})
	kubesim.Eventually(t, name+" stands", func() bool { return strings.Contains(fmt.Sprint(c.LastDaemons()), name) })
	return terms
}

func TestAFormerLeaderCommitsNothing(t *testing.T) {
	t.Parallel()
	server := etcdsim.Start(t, nil)
	a, b := join(t, server.Address), join(t, server.Address)
	first, next := <-stand(t, a, "first"), stand(t, b, "second")
	Equal(t, "the second's terms", len(next), 0)
	Must(t, a.stores[storeName].Commit(first, 0, set("a=first")))

	server.Ctl("del", termOf(first).key)
	second := <-next
	// It has not noticed, and it knows the latest version.
	unaware := context.WithoutCancel(first)
	Equal(t, "its commit", a.stores[storeName].Commit(unaware, 1, set("a=late")), synced.ErrDeposed)
	_, err := a.stores[storeName].Version(unaware)
	Equal(t, "its read", err, synced.ErrDeposed)
	Must(t, b.stores[storeName].Commit(second, 1, set("b=second")))
	Must(t, a.stores[storeName].Commit(t.Context(), 2, set("c=anyone")))
	Equal(t, "the store", contents(t, b.stores[storeName]), "3: a@1=first b@2=second c@3=anyone")

	<-first.Done()
	kubesim.Eventually(t, "the first stands again, behind the second", func() bool {
		daemons := a.LastDaemons()
		return len(daemons) == 2 && daemons[0].Host == "second" && daemons[0].Leader && !daemons[1].Leader
	})
}

func TestACommitWhoseReplyIsLostIsMadeOnceAndKnown(t *testing.T) {
	t.Parallel()
	server := etcdsim.Start(t, nil)
	link := server.NewLink()
	a, b := follow(t, join(t, link.Address).stores[storeName]), follow(t, join(t, server.Address).stores[storeName])
	awaitCount := func(count string) {
		kubesim.Eventually(t, "the count is "+count, func() bool { return b.latest(t)["count"] == count })
	}
	link.LoseReply("records/count", func() { awaitCount("1") })
	Must(t, a.increment(t.Context()))

	link.LoseReply("records/count", func() { // by the second try, the last commit is another's
		awaitCount("2")
		Must(t, b.increment(t.Context()))
	})
	Must(t, a.increment(t.Context()))
	Equal(t, "the count", a.latest(t)["count"], "3")

	link.LoseReply("records/count", func() {
		awaitCount("4")
		link.Cut()
	})
	Equal(t, "with no answer, it is in doubt", errors.Is(a.increment(t.Context()), synced.ErrInDoubt), true)
	err := a.increment(t.Context())
	Equal(t, "the next is sure not to be made", errors.Is(err, synced.ErrUnreachable) && !errors.Is(err, synced.ErrInDoubt), true)
	link.Mend()
	kubesim.Eventually(t, "it is back", func() bool { return a.Sync(t.Context()) == nil })
	Equal(t, "the count", a.latest(t)["count"], "4")
}

func TestACompactedWatchLosesNoCommit(t *testing.T) {
	t.Parallel()
	server := etcdsim.Start(t, nil)
	link, writer := server.NewLink(), join(t, server.Address).stores[storeName]
	f := follow(t, join(t, link.Address).stores[storeName])
	var version uint64
	miss := func(commits ...[]store.Change) string {
		link.Cut()
		for _, changes := range commits {
			Must(t, writer.Commit(t.Context(), version, changes))
			version++
		}
		server.Compact()
		link.Mend()
		kubesim.Eventually(t, "it is back", func() bool { return f.Sync(t.Context()) == nil })
		return fmt.Sprint(f.latest(t), f.loads)
	}
	Equal(t, "after a gap, with a second load", miss(set("a=1", "b=1"), set("c=1"), set("b")), "map[a:1 c:1] 2")
	// This watch starts at the very revision that is compacted, and etcd takes it.
	Contains(t, miss(set("a", "d=1")), "map[c:1 d:1]")
}

func TestARefusalNamesEtcdsOwnLimit(t *testing.T) {
	t.Parallel()
	s := join(t, etcdsim.Start(t, []string{"--max-txn-ops=300", "--max-request-bytes=200000"}).Address).stores[storeName]
	records := func(count, size int) (changes []store.Change) {
		for i := range count {
			changes = append(changes, store.Change{Key: fmt.Sprint(i), Data: make([]byte, size)})
		}
		return changes
	}
	const operations, bytes = "--max-txn-ops is 300", "--max-request-bytes is 200000"
	for _, test := range []struct {
		count, size int
		want        []string
		unwanted    []string
	}{
		{300, 1, []string{"301 operations", operations}, []string{bytes}},
		{1, 210_000, []string{bytes}, []string{operations}},
		{1, 3 << 20, []string{bytes}, []string{operations}},
		{5000, 500, []string{operations, bytes}, nil},
	} {
		err := s.Commit(t.Context(), 0, records(test.count, test.size))
		Fails(t, err, test.want...)
		Lacks(t, err.Error(), test.unwanted...)
		Equal(t, "it is too large", errors.Is(err, synced.ErrTooLarge), true)
	}
	Equal(t, "the store", contents(t, s), "0:")
	Must(t, s.Commit(t.Context(), 0, records(299, 1)))
}

func TestASiteIsReplacedWholeAndItsOldDaemonsStop(t *testing.T) {
	t.Parallel()
	server, ctx, file := etcdsim.Start(t, nil), t.Context(), inFile(t)()
	for version := range uint64(150) {
		Must(t, file.Commit(ctx, version, set(fmt.Sprint(version, "=x"))))
	}
	old := join(t, server.Address)
	Must(t, old.stores[storeName].Commit(ctx, 0, set("old=1")))
	restore := func(meanwhile func()) error {
		c := join(t, server.Address)
		next, err := c.Succeed(ctx, c.site, "key")
		Must(t, err)
		Must(t, next.Add(ctx, storeName, file))
		meanwhile()
		return next.Finish(ctx)
	}
	Fails(t, restore(func() { Must(t, old.stores[storeName].Commit(ctx, 1, set("old=2"))) }), "is in use", "left as it is")
	Fails(t, restore(func() {
		other := join(t, server.Address)
		_, err := other.Succeed(ctx, other.site, "key")
		Must(t, err)
	}), "another restore")
	Equal(t, "the old site", contents(t, old.stores[storeName]), "2: old@2=2")

	Must(t, restore(func() {}))
	Fails(t, old.stores[storeName].Commit(ctx, 2, set("old=3")), "restored", "restart the daemon")
	Lacks(t, server.Ctl("get", "--prefix", "--keys-only", "/"), old.site.Generation)
	back := filepath.Join(t.TempDir(), "back")
	Must(t, store.Copy(back, join(t, server.Address).stores[storeName]))
	again, err := store.Open(back)
	Must(t, err)
	defer again.Close()
	Equal(t, "there and back", contents(t, again), contents(t, file))
}

func TestAStoreThatIsSetBackIsNotServed(t *testing.T) {
	t.Parallel()
	server := etcdsim.Start(t, nil)
	c := join(t, server.Address)
	s := c.stores[storeName]
	Must(t, s.Commit(t.Context(), 0, nil))
	_, err := s.Version(t.Context())
	Must(t, err)
	_, err = c.client.Do(t.Context(), s.putHead(head{}))
	Must(t, err)
	_, err = s.Version(t.Context())
	Fails(t, err, "set back")

	server.Ctl("put", "/newer/site", `{"format": 2}`)
	_, err = connect(t, server.Address+"/newer").Site(t.Context())
	Equal(t, "a newer release's", errors.Is(err, store.ErrNewer), true)
	server.Ctl("put", "/theirs/site", "text")
	_, err = connect(t, server.Address+"/theirs").Site(t.Context())
	Fails(t, err, "not firesteel's")
}

func TestAnErrandRunsOnceOrSaysThatItMayHave(t *testing.T) {
	t.Parallel()
	server := etcdsim.Start(t, nil)
	leader, other := join(t, server.Address), join(t, server.Address)
	term, runs := <-stand(t, leader, "leader"), make(chan string, 10)
	go leader.RunErrands(term, func(ctx context.Context, request json.RawMessage) json.RawMessage {
		if runs <- string(request); string(request) == "2" {
			server.Ctl("del", termOf(ctx).key)
			<-t.Context().Done()
		}
		return json.RawMessage(`"done"`)
	})
	reply, err := other.Ask(t.Context(), json.RawMessage("1"))
	Must(t, err)
	Equal(t, "the reply", string(reply), `"done"`)
	_, err = other.Ask(t.Context(), json.RawMessage("2"))
	Equal(t, "when the leader is lost", err, ErrUnanswered)
	started := time.Now()
	_, err = other.Ask(t.Context(), json.RawMessage("3"))
	Equal(t, "when none runs errands", err, ErrNoLeader)
	Equal(t, "it waited for a takeover", time.Since(started) >= pickUpLimit, true)
	Equal(t, "the runs", fmt.Sprint(<-runs, <-runs, len(runs)), "120")
	Equal(t, "what is left", server.Ctl("get", "--prefix", leader.key(errandFolder)), "")
}

// These very keys and values are what the first release wrote.
func TestTheFirstLayoutStillOpens(t *testing.T) {
	t.Parallel()
	c := connect(t, etcdsim.Start(t, nil).Address)
	for key, value := range map[string]string{
		"/firesteel/site":                                   `{"format":1,"generation":"abcdefgh","stores":["records"],"key":"id"}`,
		"/firesteel/data/abcdefgh/records/head":             "00000000000000000012\x00ID\x00Machine/gone",
		"/firesteel/data/abcdefgh/records/records/Secret/s": `7 {"revision":1}`,
	} {
		_, err := c.client.Put(t.Context(), key, value)
		Must(t, err)
	}
	site, err := c.Site(t.Context())
	Must(t, err)
	Equal(t, "its key", site.Key, "id")
	Must(t, c.Attach(t.Context(), site))
	Must(t, c.stores[storeName].Commit(t.Context(), 12, set("a=1")))
	Equal(t, "the store", contents(t, c.stores[storeName]), `13: Secret/s@7={"revision":1} a@13=1`)
}
