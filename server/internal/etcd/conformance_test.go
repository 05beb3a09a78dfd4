package etcd

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/firesteel/firesteel/internal/etcdsim"
	. "github.com/firesteel/firesteel/internal/testkit"
	"github.com/firesteel/firesteel/server/internal/synced"
	"github.com/firesteel/firesteel/store"
)

// opener makes an empty store, and returns what opens it: for another daemon, where the backend allows that.
type opener func(*testing.T) func() store.Backend

func inFile(t *testing.T) func() store.Backend {
	file, err := store.Open(filepath.Join(t.TempDir(), "store"))
	Must(t, err)
	t.Cleanup(func() { file.Close() })
	return func() store.Backend { return file }
}

func TestBothBackendsConform(t *testing.T) {
	t.Parallel()
	rules := map[string]func(*testing.T, func() store.Backend){
		"commits are whole and conditional": commitsAreWholeAndConditional,
		"it agrees with a map":              agreesWithAMap,
		"a load is of one version":          loadsOneVersion,
		"no update is lost":                 losesNoUpdate,
		"a watch waits and ends":            watchWaitsAndEnds,
	}
	run := func(t *testing.T, open opener) {
		for name, rule := range rules {
			t.Run(name, func(t *testing.T) { rule(t, open(t)) })
		}
	}
	t.Run("bbolt", func(t *testing.T) { run(t, inFile) })
	t.Run("etcd", func(t *testing.T) {
		server, sites := etcdsim.Start(t, nil), 0
		run(t, func(t *testing.T) func() store.Backend {
			sites++
			address := fmt.Sprintf("%s/site%d", server.Address, sites)
			return func() store.Backend { return join(t, address).stores[storeName] }
		})
	})
}

// set takes KEY=DATA to write a record, and KEY to delete one.
func set(pairs ...string) (changes []store.Change) {
	for _, pair := range pairs {
		change := store.Change{Key: pair}
		if key, data, found := strings.Cut(pair, "="); found {
			change = store.Change{Key: key, Data: []byte(data)}
		}
		changes = append(changes, change)
	}
	return changes
}

func contents(t testing.TB, b store.Backend) string {
	t.Helper()
	var text strings.Builder
	version, err := b.Load(func(r store.Record) error {
		fmt.Fprintf(&text, " %s@%d=%s", r.Key, r.Version, r.Data)
		return nil
	})
	Must(t, err)
	return fmt.Sprint(version, ":", text.String())
}

func commitsAreWholeAndConditional(t *testing.T, open func() store.Backend) {
	a, b, ctx := open(), open(), t.Context()
	Equal(t, "a new store", contents(t, a), "0:")
	Must(t, a.Commit(ctx, 0, set("b=1", "a=2", "head=3", "c/ü= \x00\xff", "empty=")))
	Must(t, b.Commit(ctx, 1, set("b", "a", "a=4", "head=5", "head", "never")))
	for _, stale := range []uint64{0, 1, 3, 20} {
		Equal(t, fmt.Sprint("a commit on ", stale), a.Commit(ctx, stale, set("a")), store.ErrConflict)
	}
	Must(t, a.Commit(ctx, 2, nil))
	version, err := b.Version(ctx)
	Must(t, err)
	Equal(t, "the version", version, 3)
	Equal(t, "the records", contents(t, b), "3: a@2=4 c/ü@1= \x00\xff empty@1=")
	enough := errors.New("enough")
	_, err = a.Load(func(store.Record) error { return enough })
	Equal(t, "the visitor's error", err, enough)
}

// follower is a copy in memory, as the daemon keeps one.
type follower struct {
	*synced.Copy
	mu      sync.Mutex
	records map[string]string
	loads   int
}

func follow(t testing.TB, b store.Backend) *follower {
	f := new(follower)
	var err error
	f.Copy, err = synced.Open(b, func() (uint64, error) {
		records := map[string]string{}
		version, err := b.Load(func(r store.Record) error {
			records[r.Key] = string(r.Data)
			return nil
		})
		if err == nil {
			f.mu.Lock()
			defer f.mu.Unlock()
			f.records, f.loads = records, f.loads+1
		}
		return version, err
	}, f.apply)
	Must(t, err)
	return f
}

func (f *follower) apply(commit store.Commit) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, change := range commit.Changes {
		if f.records[change.Key] = string(change.Data); change.Data == nil {
			delete(f.records, change.Key)
		}
	}
	return nil
}

func (f *follower) latest(t testing.TB) map[string]string {
	t.Helper()
	Must(t, f.CatchUp(t.Context()))
	f.mu.Lock()
	defer f.mu.Unlock()
	return maps.Clone(f.records)
}

func (f *follower) increment(ctx context.Context) error {
	return f.Update(ctx, func() (*synced.Write, error) {
		f.mu.Lock()
		defer f.mu.Unlock()
		count, _ := strconv.Atoi(f.records["count"])
		changes := set(fmt.Sprint("count=", count+1))
		return &synced.Write{Changes: changes, Publish: func() { _ = f.apply(store.Commit{Changes: changes}) }}, nil
	})
}

func agreesWithAMap(t *testing.T, open func() store.Backend) {
	writer, watcher, model := open(), follow(t, open()), &follower{records: map[string]string{}}
	var version uint64
	change := rapid.Custom(func(t *rapid.T) store.Change {
		return set(rapid.StringMatching(`[ab/]{1,2}(=(?s:.){0,3})?`).Draw(t, "change"))[0]
	})
	Property(t, func(r *rapid.T) {
		changes := rapid.SliceOfN(change, 0, 6).Draw(r, "changes")
		Must(t, writer.Commit(t.Context(), version, changes))
		version++
		Must(t, model.apply(store.Commit{Changes: changes}))
		if rapid.Bool().Draw(r, "look") {
			Equal(t, "the follower", fmt.Sprint(watcher.latest(t)), fmt.Sprint(model.records))
		}
	})
	Equal(t, "a load", fmt.Sprint(follow(t, open()).records), fmt.Sprint(model.records))
}

func loadsOneVersion(t *testing.T, open func() store.Backend) {
	const commits = 2*recordsPerPage/synced.BatchChanges + 1
	a, b := open(), open()
	for version := range uint64(commits) {
		var pairs []string
		for i := range synced.BatchChanges {
			pairs = append(pairs, fmt.Sprintf("%03d-%03d=old", i, version))
		}
		Must(t, a.Commit(t.Context(), version, set(pairs...)))
	}
	written, last, count := make(chan error, 1), "", 0
	version, err := b.Load(func(r store.Record) error {
		if count++; count == 1 {
			go func() { written <- a.Commit(t.Context(), commits, set("099-000=new", "999=new")) }()
			time.Sleep(100 * time.Millisecond) // bbolt may make it wait for the load
		}
		if r.Key <= last || !bytes.Equal(r.Data, []byte("old")) {
			t.Errorf("after %s came %s=%s", last, r.Key, r.Data)
		}
		last = r.Key
		return nil
	})
	Must(t, errors.Join(err, <-written))
	Equal(t, "the version and the records", fmt.Sprint(version, count), fmt.Sprint(commits, commits*synced.BatchChanges))
}

func losesNoUpdate(t *testing.T, open func() store.Backend) {
	const writers, each = 3, 20
	var writing sync.WaitGroup
	for range writers {
		f := follow(t, open())
		writing.Go(func() {
			for done := 0; done < each; {
				// Only a shared store is tried again for its writer, and has turns.
				if err := f.increment(t.Context()); err == nil {
					done++
				} else if f.IsShared() || !errors.Is(err, store.ErrConflict) {
					t.Error(err)
					return
				}
			}
		})
	}
	writing.Wait()
	Equal(t, "the store", contents(t, open()), "60: count@60=60")
}

func watchWaitsAndEnds(t *testing.T, open func() store.Backend) {
	a, b := open(), open()
	contents(t, b)
	brief, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := b.Watch(brief, 0)
	Equal(t, "without a commit", err, context.DeadlineExceeded)

	told := make(chan string)
	watch := func(after uint64) {
		commits, err := b.Watch(t.Context(), after)
		told <- fmt.Sprint(commits, err)
	}
	go watch(0)
	Must(t, a.Commit(t.Context(), 0, set("a=1")))
	if got := <-told; got != fmt.Sprint([]store.Commit{{Version: 1, Changes: set("a=1")}}, nil) && got != fmt.Sprint("[] ", store.ErrNoHistory) {
		t.Errorf("the watch gave %s", got)
	}
	go watch(1)
	Must(t, b.Close())
	Lacks(t, <-told, "<nil>", store.ErrNoHistory.Error())
}
