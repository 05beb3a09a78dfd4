//go:build unix

package agent

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/firesteel/firesteel/cmd/firesteel-agent/internal/drive"
	"github.com/firesteel/firesteel/cmd/firesteel-agent/internal/drivetest"
	"github.com/firesteel/firesteel/internal/agentwire"
	. "github.com/firesteel/firesteel/internal/testkit"
)

// afterPowerCut loses any of the writes in the disk's cache. It returns the disk if that is then bootable.
func afterPowerCut(chance *rand.Rand, disk *drivetest.Disk) []byte {
	kept := slices.DeleteFunc(slices.Clone(disk.Unsynced), func(drivetest.Write) bool { return chance.IntN(2) == 0 })
	read := func(start, end int64) []byte {
		data := slices.Clone(disk.Durable[start:end])
		for _, w := range kept {
			if from, to := max(start, w.Offset), min(end, w.Offset+int64(len(w.Data))); from < to {
				copy(data[from-start:], w.Data[from-w.Offset:to-w.Offset])
			}
		}
		return data
	}
	size := disk.Layout().Size
	if !drivetest.Bootable(append(read(0, 1024), read(size-512, size)...)) {
		return nil
	}
	return read(0, size)
}

// At any operation the power may be cut, or the disk may fail, once or for good. A disk that firmware would
// then boot holds either the old system untouched, or the new one whole and with its config.
func TestNoCutOrFaultLeavesAHalfWrittenDiskBootable(t *testing.T) {
	const size, mostOperations = 8, 44
	// As large as the disk, an image's own backup GPT lands where firmware looks. So does a stale one behind an MBR.
	stale := makeImage(t, "dos", size)
	copy(stale[size<<20-512:], "EFI PART")
	images := [][]byte{makeImage(t, "gpt", 4), makeImage(t, "gpt", size), makeImage(t, "dos", 4), stale}
	old := drivetest.Make(t, drivetest.Used(size), drivetest.Sfdisk("label: gpt", "first-lba: 34", "34,16300"))
	oldSystem := drive.Extent{Start: 34 * 512, Size: 16300 * 512}

	Property(t, func(rt *rapid.T) {
		// rapid favours small numbers, and the last operations matter as much as the first.
		chance := rand.New(rand.NewChaCha8([32]byte(rapid.SliceOfN(rapid.Byte(), 32, 32).Draw(rt, "seed"))))
		image := images[chance.IntN(len(images))]
		disk := drivetest.New(t, old)
		disk.Partitions = []drive.Extent{oldSystem}
		b := benchWith(image, map[string]*drivetest.Disk{target: disk})
		b.job.Ignition, b.job.CloudInit = "{}", map[string]string{"user-data": ""}
		check := func() {
			data := afterPowerCut(chance, disk)
			if data == nil {
				return
			}
			untouched := bytes.Equal(data[oldSystem.Start:oldSystem.End()], old[oldSystem.Start:oldSystem.End()])
			whole := bytes.Equal(data[1<<20:3<<20], image[1<<20:3<<20]) && len(disk.Files) == 2 && bytes.Contains(data[3<<20:], []byte("CIDATA     FAT12"))
			if !untouched && !whole {
				rt.Errorf("a half-written disk is bootable")
			}
		}

		faultAt, lasting, operation := chance.IntN(mostOperations), chance.IntN(2) == 0, -1
		disk.Before = func() error {
			check()
			if operation++; operation == faultAt || lasting && operation > faultAt {
				return drivetest.ErrFault
			}
			return nil
		}
		outcome := b.run(t)
		check()

		faulted := operation >= faultAt
		if (outcome == Restart) == faulted || (b.said(agentwire.PathFailed) != "") != faulted || (b.said(agentwire.PathDone) != "") == faulted {
			rt.Errorf("with a fault: %t, the outcome is %s, after %v", faulted, outcome, b.messages)
		}
		if !faulted && (operation >= mostOperations || !drivetest.Bootable(disk.Durable)) {
			rt.Errorf("an install took %d operations, and its disk is bootable: %t", operation, drivetest.Bootable(disk.Durable))
		}
	})
}
