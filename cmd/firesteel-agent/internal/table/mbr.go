package table

import (
	"math"
	"slices"

	"github.com/firesteel/firesteel/cmd/firesteel-agent/internal/drive"
)

const (
	mbrSize    = 512
	mbrSectors = math.MaxUint32 // the most that it can count

	typeFAT12      = 0x01
	typeProtective = 0xee
)

// beyondCHS stands where a sector has no address in cylinders, heads and sectors.
var beyondCHS = []byte{0xfe, 0xff, 0xff}

// mbrEntry is 16 bytes of the head.
type mbrEntry []byte

func (e mbrEntry) start() int64     { return int64(le.Uint32(e[8:])) }
func (e mbrEntry) sectors() int64   { return int64(le.Uint32(e[12:])) }
func (e mbrEntry) unused() bool     { return e.sectors() == 0 }
func (e mbrEntry) protective() bool { return e[4] == typeProtective }

func (t *Table) mbrEntries() []mbrEntry {
	return []mbrEntry{t.head[446:462], t.head[462:478], t.head[478:494], t.head[494:510]}
}

func (t *Table) parseMBR() error {
	t.SectorSize = mbrSize // an MBR does not say, and no image is known that means another
	for i, entry := range t.mbrEntries() {
		// A bare FAT or NTFS file system has the same signature, with code or an entry for itself in this place.
		if entry[0]&0x7f != 0 || !entry.unused() && entry.start() == 0 {
			return ErrNone
		}
		if !entry.unused() {
			extent := drive.Extent{Start: entry.start() * mbrSize, Size: entry.sectors() * mbrSize}
			t.Partitions = append(t.Partitions, Partition{Extent: extent, Number: i + 1})
		}
	}
	if t.ImageSize = t.PartitionsEnd(); t.ImageSize == 0 {
		return ErrNone
	}
	return nil
}

func (t *Table) setMBREntry(p Partition) {
	entry := t.mbrEntries()[p.Number-1]
	entry[0], entry[4] = 0, typeFAT12
	copy(entry[1:], beyondCHS)
	copy(entry[5:], beyondCHS)
	le.PutUint32(entry[8:], uint32(p.Start/mbrSize))
	le.PutUint32(entry[12:], uint32(p.Size/mbrSize))
}

// stretchProtectiveMBR has it cover the disk. In a hybrid MBR, the other entries keep it where it is.
func (t *Table) stretchProtectiveMBR() {
	used := slices.DeleteFunc(t.mbrEntries(), mbrEntry.unused)
	if len(used) != 1 || !used[0].protective() {
		return
	}
	if sectors := min(t.diskSize/t.SectorSize-1, mbrSectors); sectors != used[0].sectors() {
		copy(used[0][5:], []byte{0xff, 0xff, 0xff})
		le.PutUint32(used[0][12:], uint32(sectors))
	}
}
