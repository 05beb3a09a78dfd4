package gate

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/firesteel/firesteel/internal/testkit"
)

// crowd starts operations that last until ctx ends, and counts those that are admitted.
func crowd(ctx context.Context, g *Gate, running *sync.WaitGroup, size int, bmc func(int) string) *atomic.Int64 {
	admitted := new(atomic.Int64)
	for i := range size {
		running.Go(func() {
			if leave, err := g.Enter(ctx, bmc(i)); err == nil {
				admitted.Add(1)
				<-ctx.Done()
				leave()
			}
		})
	}
	synctest.Wait()
	return admitted
}

func TestBoundsHoldAndNothingIsKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, running := New(), new(sync.WaitGroup)
		ctx, cancel := context.WithCancel(t.Context())
		same := crowd(ctx, g, running, 2*Cap, func(int) string { return "one" })
		Equal(t, "admitted on one BMC", same.Load(), 1)

		silent := crowd(ctx, g, running, 2*MaxSilent, func(i int) string {
			g.SetSilent("silent"+strconv.Itoa(i), true)
			return "silent" + strconv.Itoa(i)
		})
		Equal(t, "admitted on silent BMCs", silent.Load(), MaxSilent)

		rest := crowd(ctx, g, running, MaxOpen+Cap, strconv.Itoa)
		Equal(t, "admitted at once", rest.Load(), Cap-1)
		time.Sleep(Patience)
		synctest.Wait()
		Equal(t, "admitted once those no longer count", rest.Load(), 2*Cap-1)
		time.Sleep(time.Hour)
		Equal(t, "admitted in the end", rest.Load(), MaxOpen-1)

		cancel()
		running.Wait()
		Equal(t, "what is left", len(g.queues)+len(g.counted)+len(g.open)+len(g.apart), 0)
	})
}
