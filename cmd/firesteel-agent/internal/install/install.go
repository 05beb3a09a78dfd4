// Package install writes an image to a disk, in steps of which only the last makes the disk bootable.
package install

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"

	"github.com/firesteel/firesteel/cmd/firesteel-agent/internal/download"
	"github.com/firesteel/firesteel/cmd/firesteel-agent/internal/drive"
	"github.com/firesteel/firesteel/cmd/firesteel-agent/internal/erase"
	"github.com/firesteel/firesteel/cmd/firesteel-agent/internal/table"
	"github.com/firesteel/firesteel/internal/unpack"
)

var digestPattern = regexp.MustCompile(`^[0-9a-f]{64}$`)

// Image is a download whose start has been found fit for a disk.
type Image struct {
	// Table makes the disk bootable, once it is written.
	Table *table.Table

	file    *download.File
	content *unpack.Reader
	digest  string
	chunk   []byte // the part of the content that was read last
}

// Open makes every check that needs only the image's start.
func Open(ctx context.Context, transport http.RoundTripper, url, digest string, disk drive.Layout) (*Image, error) {
	if !digestPattern.MatchString(digest) {
		return nil, errors.New("it comes without a SHA-256")
	}
	file, err := download.Open(ctx, transport, url)
	if err != nil {
		return nil, err
	}
	image := &Image{file: file, digest: digest, chunk: make([]byte, table.HeadSize)}
	if err := image.examine(disk); err != nil {
		file.Close()
		return nil, err
	}
	return image, nil
}

func (i *Image) examine(disk drive.Layout) (err error) {
	if i.content, err = unpack.NewReader(i.file); err != nil {
		return err
	}
	if err := i.readChunk(); err != nil {
		return err
	}
	if err := unpack.Foreign(i.chunk); err != nil {
		return err
	}
	if i.Table, err = table.Parse(i.chunk); err != nil {
		return fmt.Errorf("%w; use an image of a whole disk", err)
	}
	if err := i.Table.Fit(disk); err != nil {
		return err
	}
	if i.Format() != unpack.Raw || i.file.Size < 0 {
		return nil
	}
	if i.file.Size > disk.Size {
		return fmt.Errorf("the image has %d bytes, and the disk has %d; pick a larger disk", i.file.Size, disk.Size)
	}
	return i.checkComplete(i.file.Size)
}

// checkComplete catches a file that was cut short before its digest was taken.
func (i *Image) checkComplete(size int64) error {
	if end := i.Table.PartitionsEnd(); size < end {
		return fmt.Errorf("it is cut short: it ends at byte %d, and its partitions at %d", size, end)
	}
	return nil
}

// readChunk leaves the chunk empty at the end.
func (i *Image) readChunk() error {
	n, err := io.ReadFull(i.content, i.chunk[:cap(i.chunk)])
	i.chunk = i.chunk[:n]
	if err == io.EOF || err == io.ErrUnexpectedEOF { // ReadFull's own, since unpack passes on none
		return nil
	}
	return err
}

// Format is how the image is compressed.
func (i *Image) Format() unpack.Format { return i.content.Format }

// WriteBody erases d, writes all of the image but its table, and checks the digest. It calls progress after each MiB.
func (i *Image) WriteBody(ctx context.Context, d drive.Drive, progress func(percent int)) error {
	if err := erase.Table(d); err != nil {
		return err
	}
	if err := erase.Signatures(ctx, d); err != nil {
		return err
	}
	body, offset := i.Table.Body(), int64(0)
	for len(i.chunk) > 0 {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		next := offset + int64(len(i.chunk))
		if next > d.Layout().Size {
			return fmt.Errorf("the image has more than the disk's %d bytes; pick a larger disk", d.Layout().Size)
		}
		if start, end := max(offset, body.Start), min(next, body.End()); start < end {
			if _, err := d.WriteAt(i.chunk[start-offset:end-offset], start); err != nil {
				return err
			}
		}
		offset = next
		progress(int(min(100, 100*offset/i.Table.ImageSize)))
		if err := i.readChunk(); err != nil {
			return err
		}
	}
	if err := i.file.Verify(i.digest); err != nil {
		return err
	}
	if err := i.checkComplete(offset); err != nil {
		return err
	}
	return d.Sync()
}

// Close ends the download.
func (i *Image) Close() error { return i.file.Close() }
