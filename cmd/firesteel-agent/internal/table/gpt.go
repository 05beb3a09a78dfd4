package table

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"unicode/utf16"

	"github.com/firesteel/firesteel/cmd/firesteel-agent/internal/drive"
)

// Where the fields of a header are.
const (
	atHeaderSize  = 12
	atHeaderCRC   = 16
	atOwnLBA      = 24
	atOtherLBA    = 32
	atFirstUsable = 40
	atLastUsable  = 48
	atEntriesLBA  = 72
	atEntryCount  = 80
	atEntrySize   = 84
	atEntriesCRC  = 88
	minHeaderSize = 92
)

// Where the fields of an entry are. It starts with its type.
const (
	atGUID       = 16
	atFirstLBA   = 32
	atLastLBA    = 40
	atName       = 56
	minEntrySize = 128
)

// maxLBA is beyond any disk, and keeps offsets from overflowing.
const maxLBA = 1 << 48

// basicData is the type EBD0A0A2-B9E5-4433-87C0-68B6B72699C7.
var basicData = []byte{0xa2, 0xa0, 0xd0, 0xeb, 0xe5, 0xb9, 0x33, 0x44, 0x87, 0xc0, 0x68, 0xb6, 0xb7, 0x26, 0x99, 0xc7}

type gpt struct {
	header, entries  []byte // both are parts of the head
	slots, entrySize int
	usableEnd        int64 // in the image
}

func (g *gpt) entry(number int) []byte { return g.entries[(number-1)*g.entrySize:][:g.entrySize] }

func damaged(what string) error { return errors.New("its GPT is damaged: " + what) }

// offset reads a sector's number as a place in bytes.
func (t *Table) offset(field []byte) int64 {
	return int64(min(le.Uint64(field), maxLBA)) * t.SectorSize
}

func (t *Table) findHeader() ([]byte, error) {
	for _, size := range []int{512, 4096} {
		if len(t.head) < 2*size || !bytes.HasPrefix(t.head[size:], []byte("EFI PART")) {
			continue
		}
		t.SectorSize = int64(size)
		length := le.Uint32(t.head[size+atHeaderSize:])
		if length < minHeaderSize || length > uint32(size) {
			return nil, damaged("the header's size is wrong")
		}
		header := t.head[size:][:length]
		if headerCRC(header) != le.Uint32(header[atHeaderCRC:]) || le.Uint64(header[atOwnLBA:]) != 1 {
			return nil, damaged("the header's checksum or place is wrong")
		}
		return header, nil
	}
	return nil, damaged("the header is missing")
}

func (t *Table) parseGPT() error {
	header, err := t.findHeader()
	if err != nil {
		return err
	}
	slots, entrySize := int64(le.Uint32(header[atEntryCount:])), int64(le.Uint32(header[atEntrySize:]))
	start, usableStart := t.offset(header[atEntriesLBA:]), t.offset(header[atFirstUsable:])
	if entrySize < minEntrySize || entrySize > HeadSize || start < 2*t.SectorSize || start+slots*entrySize > min(usableStart, int64(len(t.head))) {
		return damaged("the entries are not in the first MiB, before the partitions")
	}
	g := &gpt{
		header: header, entries: t.head[start:][:slots*entrySize], slots: int(slots), entrySize: int(entrySize),
		usableEnd: t.offset(header[atLastUsable:]) + t.SectorSize,
	}
	if crc32.ChecksumIEEE(g.entries) != le.Uint32(header[atEntriesCRC:]) {
		return damaged("the entries' checksum is wrong")
	}
	t.gpt = g
	t.ImageSize = max(t.offset(header[atOtherLBA:])+t.SectorSize, g.usableEnd+t.backupSize())
	for number := 1; number <= g.slots; number++ {
		entry := g.entry(number)
		if [atGUID]byte(entry) == [atGUID]byte{} {
			continue
		}
		first, end := t.offset(entry[atFirstLBA:]), t.offset(entry[atLastLBA:])+t.SectorSize
		if first < usableStart || end <= first || end > g.usableEnd {
			return damaged(fmt.Sprintf("partition %d is outside the disk", number))
		}
		t.Partitions = append(t.Partitions, Partition{drive.Extent{Start: first, Size: end - first}, number, entryName(entry)})
	}
	return nil
}

func entryName(entry []byte) string {
	var name []uint16
	for at := atName; at < minEntrySize && le.Uint16(entry[at:]) != 0; at += 2 {
		name = append(name, le.Uint16(entry[at:]))
	}
	return string(utf16.Decode(name))
}

func (t *Table) setGPTEntry(p Partition) {
	entry := t.gpt.entry(p.Number)
	clear(entry)
	copy(entry, basicData)
	guid := entry[atGUID:atFirstLBA]
	rand.Read(guid)
	guid[7], guid[8] = guid[7]&0x0f|0x40, guid[8]&0x3f|0x80 // version 4, in a GUID's byte order
	le.PutUint64(entry[atFirstLBA:], uint64(p.Start/t.SectorSize))
	le.PutUint64(entry[atLastLBA:], uint64(p.End()/t.SectorSize-1))
	for i, unit := range utf16.Encode([]rune(p.Name)) {
		le.PutUint16(entry[atName+2*i:], unit)
	}
}

// backupSize is that of the entries, in whole sectors, and a header.
func (t *Table) backupSize() int64 {
	return ((int64(len(t.gpt.entries))+t.SectorSize-1)/t.SectorSize + 1) * t.SectorSize
}

// sealGPT brings the head up to date with the disk's size and the entries, and returns the backup for the disk's end.
func (t *Table) sealGPT() []byte {
	t.stretchProtectiveMBR()
	backup := make([]byte, t.backupSize())
	lastLBA, backupLBA := uint64(t.diskSize/t.SectorSize-1), uint64((t.diskSize-t.backupSize())/t.SectorSize)

	header := t.gpt.header
	le.PutUint64(header[atOtherLBA:], lastLBA)
	le.PutUint64(header[atLastUsable:], backupLBA-1)
	le.PutUint32(header[atEntriesCRC:], crc32.ChecksumIEEE(t.gpt.entries))
	le.PutUint32(header[atHeaderCRC:], headerCRC(header))

	header = slices.Clone(header)
	le.PutUint64(header[atOwnLBA:], lastLBA)
	le.PutUint64(header[atOtherLBA:], 1)
	le.PutUint64(header[atEntriesLBA:], backupLBA)
	le.PutUint32(header[atHeaderCRC:], headerCRC(header))
	copy(backup, t.gpt.entries)
	copy(backup[t.backupSize()-t.SectorSize:], header)
	return backup
}

func headerCRC(header []byte) uint32 {
	header = slices.Clone(header)
	le.PutUint32(header[atHeaderCRC:], 0)
	return crc32.ChecksumIEEE(header)
}
