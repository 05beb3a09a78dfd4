package main

import (
	"testing"

	. "github.com/firesteel/firesteel/internal/testkit"
)

func TestTheCollectorsShareGoesByTheHeap(t *testing.T) {
	for liveMiB, want := range map[uint64]int{0: 100, 10: 100, 44: 50, 120: 50, 400: 67} {
		Equal(t, "the percent", collectorPercent(liveMiB<<20), want)
	}
}
