// Package drivetest has a disk in memory for tests, and makes and examines images with the real tools.
package drivetest

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"slices"
	"testing"

	"github.com/firesteel/firesteel/cmd/firesteel-agent/internal/drive"
)

// ErrFault is what a Disk fails with.
var ErrFault = errors.New("input/output error")

// Write is a change that a power cut may or may not keep.
type Write struct {
	Offset int64
	Data   []byte
}

// File is one that was put in a mounted file system.
type File struct {
	Extent     drive.Extent
	FileSystem string
	Mode       fs.FileMode
	Content    string
}

// Disk is a drive.Drive with a write cache.
type Disk struct {
	Data       []byte // as it reads
	SectorSize int64
	Partitions []drive.Extent
	CanDiscard bool
	// Before is called before each operation that changes the disk, which fails with its error.
	Before func() error

	Durable        []byte  // as of the last Sync
	Unsynced       []Write // since then
	Files          map[string]File
	Shared, Closed bool

	t testing.TB
}

// New makes a disk that holds a copy of data.
func New(t testing.TB, data []byte) *Disk {
	return &Disk{
		Data: slices.Clone(data), Durable: slices.Clone(data), SectorSize: 512,
		Before: func() error { return nil }, Files: map[string]File{}, t: t,
	}
}

// Used is the content of a disk with no zero and no table on it.
func Used(mebibytes int) []byte { return bytes.Repeat([]byte("old data"), mebibytes<<17) }

// Layout is part of drive.Drive, as are the methods below.
func (d *Disk) Layout() drive.Layout {
	return drive.Layout{Size: int64(len(d.Data)), SectorSize: d.SectorSize, Partitions: d.Partitions}
}

// ReadAt reads through the cache.
func (d *Disk) ReadAt(buffer []byte, offset int64) (int, error) {
	return bytes.NewReader(d.Data).ReadAt(buffer, offset)
}

// WriteAt writes to the cache.
func (d *Disk) WriteAt(data []byte, offset int64) (int, error) {
	if err := d.Before(); err != nil {
		return 0, err
	}
	if offset < 0 || offset+int64(len(data)) > int64(len(d.Data)) {
		d.t.Errorf("a write of %d bytes at %d is outside the disk", len(data), offset)
		return 0, ErrFault
	}
	d.Unsynced = append(d.Unsynced, Write{offset, slices.Clone(data)})
	return copy(d.Data[offset:], data), nil
}

// Sync empties the cache.
func (d *Disk) Sync() error {
	if err := d.Before(); err != nil {
		return err
	}
	for _, w := range d.Unsynced {
		copy(d.Durable[w.Offset:], w.Data)
	}
	d.Unsynced = nil
	return nil
}

// Discard leaves ones, as some drives do.
func (d *Disk) Discard(extent drive.Extent) error {
	if !d.CanDiscard {
		return errors.ErrUnsupported
	}
	_, err := d.WriteAt(bytes.Repeat([]byte{0xff}, int(extent.Size)), extent.Start)
	return err
}

// Mount offers an empty folder, and records what is put there in Files.
func (d *Disk) Mount(extent drive.Extent, fileSystem string, edit func(*os.Root) error) error {
	if err := d.Before(); err != nil {
		return err
	}
	root, err := os.OpenRoot(d.t.TempDir())
	if err != nil {
		return err
	}
	defer root.Close()
	if err := edit(root); err != nil {
		return err
	}
	return fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		content, err := root.ReadFile(name)
		d.Files[name] = File{extent, fileSystem, info.Mode(), string(content)}
		return err
	})
}

// Share sets Shared.
func (d *Disk) Share() error {
	d.Shared = true
	return d.Before()
}

// Unmount has nothing to unmount.
func (d *Disk) Unmount() error { return d.Before() }

// Close sets Closed.
func (d *Disk) Close() error {
	d.Closed = true
	return nil
}

// Bootable says whether firmware would find an MBR, a GPT or a backup GPT in data, which has 512-byte sectors.
func Bootable(data []byte) bool {
	return string(data[510:512]) == "\x55\xaa" ||
		bytes.HasPrefix(data[512:], []byte("EFI PART")) || bytes.HasPrefix(data[len(data)-512:], []byte("EFI PART"))
}
