// Package unpack tells a file's format by its content, and decompresses it in bounded memory.
package unpack

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// maxWindow is the most that a decoder may keep of its output. It is what xz -9 needs.
const maxWindow = 64 << 20

// Format is a way in which an image is compressed.
type Format string

// The formats.
const (
	Raw   Format = "raw"
	Gzip  Format = "gzip"
	Bzip2 Format = "bzip2"
	XZ    Format = "xz"
	Zstd  Format = "zstd"
)

func formatOf(start []byte) Format {
	switch {
	case bytes.HasPrefix(start, []byte("\x1f\x8b\x08")):
		return Gzip
	case bytes.HasPrefix(start, []byte("BZh")):
		return Bzip2
	case bytes.HasPrefix(start, []byte(xzMagic)):
		return XZ
	case bytes.HasPrefix(start, []byte("\x28\xb5\x2f\xfd")),
		len(start) >= 4 && start[0]&0xf0 == 0x50 && string(start[1:4]) == "\x2a\x4d\x18": // pzstd starts with a frame to skip
		return Zstd
	}
	return Raw
}

// Reader yields a file's content. Only the true end of that is io.EOF.
type Reader struct {
	Format  Format
	file    *watched
	content io.Reader
}

// NewReader starts to read file.
func NewReader(file io.Reader) (*Reader, error) {
	r := &Reader{file: &watched{Reader: file}}
	buffered := bufio.NewReaderSize(r.file, 256<<10)
	start, _ := buffered.Peek(len(xzMagic)) // a file that is shorter is raw, and r.file keeps an error
	var err error
	switch r.Format = formatOf(start); r.Format {
	case Raw:
		r.content = buffered
	case Gzip:
		r.content, err = gzip.NewReader(buffered)
	case Bzip2:
		r.content = bzip2.NewReader(buffered)
	case XZ:
		r.content = &xzReader{file: buffered}
	case Zstd:
		// With a concurrency of 1 it starts no goroutine, and needs no Close.
		r.content, err = zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true),
			zstd.WithDecoderMaxWindow(maxWindow), zstd.WithDecoderMaxMemory(maxWindow))
	}
	return r, r.explain(err)
}

func (r *Reader) Read(buffer []byte) (int, error) {
	n, err := r.content.Read(buffer)
	return n, r.explain(err)
}

// unsupported is an error about a file that is sound.
type unsupported string

func (u unsupported) Error() string { return string(u) }

func (r *Reader) explain(err error) error {
	switch {
	case r.file.err != nil:
		return r.file.err
	case err == nil, err == io.EOF, errors.As(err, new(unsupported)): //nolint:errorlint // a wrapped EOF is no end
		return err
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return fmt.Errorf("its zstd window is over the limit of %d MiB; compress it without --long or --ultra", maxWindow>>20)
	}
	return fmt.Errorf("its %s data is damaged or cut short: %v", r.Format, err) //nolint:errorlint // it must not pass for an EOF
}

// watched keeps a reader's error, which a decoder would report as damage.
type watched struct {
	io.Reader
	err error
}

func (w *watched) Read(buffer []byte) (int, error) {
	if w.err != nil {
		return 0, w.err
	}
	n, err := w.Reader.Read(buffer)
	if err != io.EOF {
		w.err = err
	}
	return n, err
}
