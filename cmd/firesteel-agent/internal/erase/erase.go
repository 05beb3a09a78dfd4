// Package erase removes partition tables, and the signatures by which file systems, RAID, LVM and ZFS are found.
package erase

import (
	"context"
	"errors"

	"github.com/firesteel/firesteel/cmd/firesteel-agent/internal/drive"
)

const (
	// margin is how much goes at each end. The deepest signature is LUKS2's second header, at up to 4 MiB.
	margin = 5 << 20
	// discardStep keeps one request short enough for a cancel to take effect.
	discardStep = 4 << 30
)

// Table makes the disk unbootable, and changes nothing inside a GPT's partitions.
func Table(d drive.Drive) error {
	layout := d.Layout()
	// Firmware restores a GPT from its backup in the last sector. If one write fails, the other is still worth doing.
	return errors.Join(
		zero(d, drive.Extent{Start: layout.Size - layout.SectorSize, Size: layout.SectorSize}),
		zero(d, drive.Extent{Size: 2 * layout.SectorSize}),
		d.Sync(),
	)
}

// Signatures clears both ends of each partition that the disk had when it was opened, and then of the disk.
// The table goes last, so that a second try after a power cut still finds the partitions.
func Signatures(ctx context.Context, d drive.Drive) error {
	layout := d.Layout()
	for _, extents := range [][]drive.Extent{layout.Partitions, {{Size: layout.Size}}} {
		for _, extent := range extents {
			if err := context.Cause(ctx); err != nil {
				return err
			}
			if err := zeroEnds(d, extent); err != nil {
				return err
			}
		}
		if err := d.Sync(); err != nil {
			return err
		}
	}
	return nil
}

// Wipe clears the disk's tables and signatures, and discards all of it where the drive can.
func Wipe(ctx context.Context, d drive.Drive) error {
	if err := Signatures(ctx, d); err != nil {
		return err
	}
	size, done := d.Layout().Size, int64(0)
	for done < size && ctx.Err() == nil && d.Discard(drive.Extent{Start: done, Size: min(discardStep, size-done)}) == nil {
		done += discardStep
	}
	if done == 0 {
		return context.Cause(ctx)
	}
	return Signatures(ctx, d) // a discarded block need not read as zeros
}

func zeroEnds(d drive.Drive, extent drive.Extent) error {
	extent.Size = min(extent.Size, d.Layout().Size-extent.Start)
	if extent.Size <= 2*margin {
		return zero(d, extent)
	}
	if err := zero(d, drive.Extent{Start: extent.End() - margin, Size: margin}); err != nil {
		return err
	}
	return zero(d, drive.Extent{Start: extent.Start, Size: margin})
}

var zeros [1 << 20]byte

func zero(d drive.Drive, extent drive.Extent) error {
	for at := extent.Start; at < extent.End(); at += int64(len(zeros)) {
		if _, err := d.WriteAt(zeros[:min(int64(len(zeros)), extent.End()-at)], at); err != nil {
			return err
		}
	}
	return nil
}
