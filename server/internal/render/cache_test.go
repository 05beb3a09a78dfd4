package render

import (
	"errors"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firesteel/firesteel/api"
	. "github.com/firesteel/firesteel/internal/testkit"
	"github.com/firesteel/firesteel/profiles"
)

func TestTheCacheKeepsEachMACsLatestAndNoFailure(t *testing.T) {
	const limit = 2 * (1000 + entryOverhead)
	cache := NewCache(func() int { return limit }, func(size int) int { return size })
	renders := 0
	get := func(id byte, ticket string, size int, err error) {
		_, _ = cache.Get(t.Context(), Key{MAC: api.MAC{id}, Ticket: ticket}, func() (int, error) { renders++; return size, err })
	}
	for _, id := range []byte{1, 2, 1, 2} {
		get(id, "", 1000, nil)
	}
	Equal(t, "renders of two keys", renders, 2)
	get(1, "another", 1000, nil)
	get(2, "", 1000, nil)
	Equal(t, "another key of a MAC takes only its own place", renders, 3)
	get(3, "", 1000, nil)
	get(3, "", 1000, nil)
	Equal(t, "a third MAC is kept", renders, 4)
	Equal(t, "the size", cache.used, limit)
	for range 2 {
		get(4, "", 1, errors.New("failed"))
		get(5, "", 1<<20, nil)
	}
	Equal(t, "a failure and an oversized value are not kept", renders, 8)
}

func TestSlowTemplatesKeepOthersWaitingOnlyBriefly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var turns turns
		slow, other := new(profiles.Profile), new(profiles.Profile)
		started := time.Now()
		for range 2*runtime.GOMAXPROCS(0) + 1 {
			Equal(t, "the wait while there is room", time.Since(started), 0)
			_, err := turns.take(t.Context(), slow)
			Must(t, err)
		}
		Equal(t, "the wait behind them", time.Since(started), countsFor)
		for range 1000 {
			go func() { _, _ = turns.take(t.Context(), slow) }()
		}
		synctest.Wait()
		done, err := turns.take(t.Context(), other)
		Must(t, err)
		done()
		Equal(t, "with that of another profile", time.Since(started), countsFor)
		Equal(t, "lines", len(turns.lines), 1)
	})
}
