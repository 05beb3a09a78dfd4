package store

import (
	"encoding/binary"
	"fmt"
	"os"
	"slices"

	bolt "go.etcd.io/bbolt"
)

// The parts of bbolt's file format that say where its pages are.
const (
	pageHeaderSize   = 16 // an ID of 8 bytes, then flags and a count of 2 each, then an overflow of 4
	elementSize      = 16
	branchFlag       = 0x01
	leafFlag         = 0x02
	bucketFlag       = 0x01
	metaFreelistAt   = pageHeaderSize + 32
	freelistOverflow = 0xffff // as the count: the real one comes first in the list
)

var order = binary.NativeEndian

// checkPages sees that the pages form a tree within the file. bbolt trusts that, and on a page that points
// to itself, or claims a huge size, it runs until memory ends. Like bbolt, this may panic on other damage.
func checkPages(tx *bolt.Tx) error {
	file, err := os.Open(tx.DB().Path())
	if err != nil {
		return err
	}
	defer file.Close()
	w := pageWalker{file: file, pageSize: uint64(tx.DB().Info().PageSize)}
	w.seen = make([]bool, uint64(tx.Size())/w.pageSize)
	meta, err := w.read(uint64(tx.ID() % 2))
	if err != nil {
		return err
	}
	freelist, err := w.read(order.Uint64(meta[metaFreelistAt:]))
	if err != nil {
		return err
	}
	count := uint64(order.Uint16(freelist[10:]))
	if count == freelistOverflow {
		count = order.Uint64(freelist[pageHeaderSize:])
	}
	if count > uint64(len(freelist)-pageHeaderSize)/8 {
		return fmt.Errorf("the list of free pages claims %d entries", count)
	}
	return w.walk(uint64(tx.Cursor().Bucket().Root()))
}

type pageWalker struct {
	file     *os.File
	pageSize uint64
	seen     []bool
	spare    [][]byte // buffers that are no longer in use
}

func (w *pageWalker) read(id uint64) ([]byte, error) {
	if id >= uint64(len(w.seen)) || w.seen[id] {
		return nil, fmt.Errorf("page %d is outside the file, or is used twice", id)
	}
	w.seen[id] = true
	header := make([]byte, pageHeaderSize)
	if _, err := w.file.ReadAt(header, int64(id*w.pageSize)); err != nil {
		return nil, err
	}
	pages := 1 + uint64(order.Uint32(header[12:]))
	if id+pages > uint64(len(w.seen)) {
		return nil, fmt.Errorf("page %d runs past the end of the file", id)
	}
	var page []byte
	if last := len(w.spare) - 1; last >= 0 {
		page, w.spare = w.spare[last], w.spare[:last]
	}
	size := int(pages * w.pageSize)
	page = slices.Grow(page[:0], size)[:size]
	_, err := w.file.ReadAt(page, int64(id*w.pageSize))
	return page, err
}

func (w *pageWalker) walk(id uint64) error {
	page, err := w.read(id)
	if err != nil {
		return err
	}
	defer func() { w.spare = append(w.spare, page) }()
	return w.walkEntries(id, page)
}

// walkEntries takes the page of that ID, or one that a small bucket in it holds itself.
func (w *pageWalker) walkEntries(id uint64, page []byte) (err error) {
	flags, count := order.Uint16(page[8:]), int(order.Uint16(page[10:]))
	if flags != leafFlag && (flags != branchFlag || count == 0) {
		return fmt.Errorf("page %d is of no known type", id)
	}
	for i := 0; i < count && err == nil; i++ {
		element := page[pageHeaderSize+i*elementSize:]
		end := uint64(order.Uint32(element[4:])) + uint64(order.Uint32(element))
		if flags == leafFlag {
			end = uint64(order.Uint32(element[4:])) + uint64(order.Uint32(element[8:])) + uint64(order.Uint32(element[12:]))
		}
		if end > uint64(len(element)) {
			return fmt.Errorf("an entry of page %d runs past its end", id)
		}
		if flags == branchFlag {
			err = w.walk(order.Uint64(element[8:]))
		} else if order.Uint32(element)&bucketFlag != 0 {
			value := element[order.Uint32(element[4:])+order.Uint32(element[8:]) : end]
			if root := order.Uint64(value); root != 0 {
				err = w.walk(root)
			} else if inline := value[16:]; order.Uint16(inline[8:]) != leafFlag {
				err = fmt.Errorf("a bucket in page %d is of no known type", id)
			} else {
				err = w.walkEntries(id, inline)
			}
		}
	}
	return err
}
