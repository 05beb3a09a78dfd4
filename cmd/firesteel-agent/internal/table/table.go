// Package table reads an image's partition table, and fits it to a disk. It edits the table's own bytes, so
// that all it does not know of stays as it was: boot code, GUIDs, attributes, numbering and a hybrid MBR.
package table

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/firesteel/firesteel/cmd/firesteel-agent/internal/drive"
)

// HeadSize is how much of an image's start Parse wants.
const HeadSize = 1 << 20

const alignment = 1 << 20

var le = binary.LittleEndian

// ErrNone is Parse's error for what does not even look like a partitioned disk.
var ErrNone = errors.New("it has no partition table")

// Partition is an entry of the table. Of an MBR, only the four primary ones are known.
type Partition struct {
	drive.Extent
	Number int
	Name   string // only in a GPT
}

// Table is a GPT or an MBR.
type Table struct {
	SectorSize int64
	// ImageSize is the least size of a disk that holds the image.
	ImageSize  int64
	Partitions []Partition

	head     []byte // the image up to its first partition, or HeadSize of it
	gpt      *gpt   // nil for an MBR
	diskSize int64
}

// Parse reads the table from the first HeadSize bytes of an image, or from all of a smaller one.
func Parse(start []byte) (*Table, error) {
	if len(start) < 2*mbrSize || start[510] != 0x55 || start[511] != 0xaa {
		return nil, ErrNone
	}
	t := &Table{head: slices.Clone(start)}
	parse := t.parseMBR
	if slices.ContainsFunc(t.mbrEntries(), mbrEntry.protective) {
		parse = t.parseGPT
	}
	if err := parse(); err != nil {
		return nil, err
	}
	if len(t.Partitions) == 0 {
		return nil, errors.New("its partition table is empty")
	}
	for _, p := range t.Partitions {
		t.head = t.head[:min(int64(len(t.head)), p.Start)]
	}
	return t, nil
}

// PartitionsEnd is where the last partition ends.
func (t *Table) PartitionsEnd() int64 {
	var end int64
	for _, p := range t.Partitions {
		end = max(end, p.End())
	}
	return end
}

// Fit makes the table one for a disk of that layout. The methods below need it to have been called.
func (t *Table) Fit(disk drive.Layout) error {
	if t.SectorSize != disk.SectorSize {
		return fmt.Errorf("the image is for sectors of %d bytes, and the disk's are %d; use an image that is made for those", t.SectorSize, disk.SectorSize)
	}
	if t.ImageSize > disk.Size {
		return fmt.Errorf("the image needs %d bytes, and the disk has %d; pick a larger disk", t.ImageSize, disk.Size)
	}
	t.diskSize = disk.Size
	return nil
}

// Body is the part of the image that can be written without making the disk bootable. Before it is the table.
// After it is the image's backup GPT, or whatever else firmware could take for one.
func (t *Table) Body() drive.Extent {
	start, end := int64(len(t.head)), max(t.PartitionsEnd(), t.diskSize-t.SectorSize)
	if t.gpt != nil {
		end = t.gpt.usableEnd
	}
	return drive.Extent{Start: start, Size: end - start}
}

// AppendFAT adds a partition for a FAT12 file system at the disk's end, so that the one before it can grow.
func (t *Table) AppendFAT(name string, size int64) (Partition, error) {
	end, slots, set := min(t.diskSize, mbrSectors*t.SectorSize), len(t.mbrEntries()), t.setMBREntry
	if t.gpt != nil {
		end, slots, set = t.diskSize-t.backupSize(), t.gpt.slots, t.setGPTEntry
	}
	p := Partition{Extent: drive.Extent{Start: (end - size) / alignment * alignment, Size: size}, Name: name}
	if p.Start < t.PartitionsEnd() {
		return p, fmt.Errorf("the disk has no room for %d MiB after the image's partitions; pick a larger disk", size>>20)
	}
	if p.Number = t.freeNumber(slots); p.Number == 0 {
		return p, fmt.Errorf("all %d entries of the image's partition table are taken", slots)
	}
	set(p)
	t.Partitions = append(t.Partitions, p)
	return p, nil
}

// freeNumber prefers the number after the highest, since an OS may have plans for a gap. It is 0 if none is free.
func (t *Table) freeNumber(slots int) int {
	taken := make([]bool, slots+1)
	highest := 0
	for _, p := range t.Partitions {
		taken[p.Number], highest = true, max(highest, p.Number)
	}
	if highest < slots {
		return highest + 1
	}
	return slices.Index(taken[1:], false) + 1
}

// Write puts the table on the disk, which makes it bootable. All earlier writes reach the disk before it.
func (t *Table) Write(d drive.Drive) error {
	type write struct {
		data   []byte
		offset int64
	}
	var backup []byte
	if t.gpt != nil {
		backup = t.sealGPT()
	}
	// The first write boots nothing by itself, and its sync takes along all that came before.
	first := min(2*t.SectorSize, int64(len(t.head)))
	for _, w := range []write{{t.head[first:], first}, {backup, t.diskSize - int64(len(backup))}, {t.head[:first], 0}} {
		if _, err := d.WriteAt(w.data, w.offset); err != nil {
			return err
		}
		if err := d.Sync(); err != nil {
			return err
		}
	}
	return nil
}
