package main

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/firesteel/firesteel/internal/wait"
)

// paceCollector suits the garbage collector to a daemon, until ctx ends. Most of its heap is the inventory and the
// timeline, which stay, and the runtime's default would double them.
func paceCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	const usual = 100
	defer debug.SetGCPercent(usual)
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for percent := usual; wait.For(ctx, time.Second); {
		metrics.Read(live)
		if next := collectorPercent(live[0].Value.Uint64()); next != percent {
			percent = next
			debug.SetGCPercent(percent)
		}
	}
}

// collectorPercent leaves the garbage of a busy daemon 22 MiB or, since a large heap takes long to mark, up to 75% of that.
func collectorPercent(live uint64) int {
	const least, small = 22 << 20, 40 << 20
	room := max(least, (max(live, small)-small)*3/4)
	return int(min(100, 100*room/max(live, 1)))
}
