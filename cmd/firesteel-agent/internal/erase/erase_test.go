package erase

import (
	"bytes"
	"context"
	"testing"

	"github.com/firesteel/firesteel/cmd/firesteel-agent/internal/drive"
	"github.com/firesteel/firesteel/cmd/firesteel-agent/internal/drivetest"
	. "github.com/firesteel/firesteel/internal/testkit"
)

func TestAWipeLeavesNothingThatBlkidFinds(t *testing.T) {
	const probe = `for at in 0 6 20; do blkid -p -o export -O $((at << 20)) disk || [ $? = 2 ]; done`
	used := drivetest.Make(t, drivetest.Used(28), `sgdisk -n 1:6M:+14M -n 2:20M:+1M disk
		mkfs.ext4 -qF -E offset=6291456,nodiscard disk 14M; mkfs.vfat --offset 40960 disk 1024`)
	Contains(t, drivetest.Examine(t, used, probe), "PTTYPE=gpt", "TYPE=ext4", "TYPE=vfat")

	for _, canDiscard := range []bool{false, true} {
		disk := drivetest.New(t, used)
		disk.CanDiscard = canDiscard
		// The last one reaches past the disk, as in a table that was copied from a larger one.
		disk.Partitions = []drive.Extent{{Start: 6 << 20, Size: 14 << 20}, {Start: 20 << 20, Size: 1 << 20}, {Start: 27 << 20, Size: 1 << 30}}
		Must(t, Wipe(t.Context(), disk))
		Equal(t, "what blkid finds", drivetest.Examine(t, disk.Durable, probe), "")
		Equal(t, "the first partition's end is clear", bytes.Equal(disk.Durable[19<<20:20<<20], zeros[:]), true)
		Equal(t, "the disk's end is clear", bytes.Equal(disk.Durable[26<<20:27<<20], zeros[:]), true)
		Equal(t, "some old data remains", bytes.Contains(disk.Durable, []byte("old data")), !canDiscard)
	}
}

func TestTableChangesNoPartition(t *testing.T) {
	used := drivetest.Make(t, drivetest.Used(2), "sgdisk -a 1 -n 1:34:0 disk")
	disk := drivetest.New(t, used)
	Must(t, Table(disk))
	Equal(t, "bootable", drivetest.Bootable(disk.Durable), false)
	Equal(t, "the rest is the same", bytes.Equal(disk.Durable[1024:2<<20-512], used[1024:2<<20-512]), true)
}

func TestAWipeEndsWithItsContextOrItsDisk(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	disk := drivetest.New(t, drivetest.Used(1))
	Equal(t, "the error", Wipe(ctx, disk), context.Canceled)
	Equal(t, "unchanged", bytes.Equal(disk.Data, drivetest.Used(1)), true)

	disk.Before = func() error { return drivetest.ErrFault }
	Equal(t, "the error", Wipe(t.Context(), disk), drivetest.ErrFault)
}
