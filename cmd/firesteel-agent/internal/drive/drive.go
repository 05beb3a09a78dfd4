// Package drive gives access to one whole disk.
package drive

import (
	"io"
	"os"
)

// Extent is a run of bytes on a disk.
type Extent struct{ Start, Size int64 }

// End is the first byte after the extent.
func (e Extent) End() int64 { return e.Start + e.Size }

// Layout is what a disk was like when it was opened.
type Layout struct {
	Size       int64
	SectorSize int64
	Partitions []Extent
}

// Drive is a disk that is open for writing, and that nothing else can mount until Share.
type Drive interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Layout() Layout
	// Sync returns once all that was written would survive a power cut.
	Sync() error
	// Discard tells the drive that it may forget an extent. It fails on one that cannot.
	Discard(Extent) error
	// Mount lets edit change the file system in an extent. That needs no partition table.
	Mount(extent Extent, fileSystem string, edit func(*os.Root) error) error
	// Share has the kernel read the partition table, and lets other programs use the partitions.
	Share() error
	// Unmount unmounts what those programs left mounted.
	Unmount() error
}
