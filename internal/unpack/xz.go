package unpack

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"hash"
	"io"
	"runtime/debug"
	"slices"

	"github.com/ulikunitz/xz/lzma"
)

// xzReader reads the xz container around the library's LZMA2 decoder. The library's own reader allocates
// whatever dictionary a block asks for, while the last block's is still in memory.
type xzReader struct {
	file     *bufio.Reader
	position int64

	inStream  bool
	checkType byte
	blocks    uint64 // so far in this stream

	block io.Reader // nil between blocks
	check hash.Hash
}

func (x *xzReader) Read(buffer []byte) (n int, err error) {
	for n == 0 && err == nil && len(buffer) > 0 {
		switch {
		case !x.inStream:
			if ended, err := x.skipStreamPadding(); ended {
				return 0, err
			}
			err = x.startStream()
		case x.block == nil:
			err = x.startBlock()
		default:
			n, err = x.block.Read(buffer)
			if x.check != nil {
				x.check.Write(buffer[:n])
			}
			if errors.Is(err, io.EOF) {
				err = x.endBlock()
			}
		}
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

// counted is the file, for those that read it on x's behalf.
type counted struct{ x *xzReader }

func (c counted) Read(buffer []byte) (int, error) {
	n, err := c.x.file.Read(buffer)
	c.x.position += int64(n)
	return n, err
}

func (c counted) ReadByte() (byte, error) {
	c.x.position++
	return c.x.file.ReadByte()
}

func (x *xzReader) take(size int) ([]byte, error) {
	data := make([]byte, size)
	_, err := io.ReadFull(counted{x}, data)
	return data, err
}

// takeAligned skips to a multiple of four bytes first.
func (x *xzReader) takeAligned(size int) ([]byte, error) {
	padding := int(-x.position & 3)
	data, err := x.take(padding + size)
	return data[padding:], err
}

func (x *xzReader) skipStreamPadding() (ended bool, err error) {
	for {
		if next, err := x.file.ReadByte(); err != nil {
			return true, err
		} else if next != 0 {
			return false, x.file.UnreadByte()
		}
	}
}

func (x *xzReader) startStream() error {
	header, err := x.take(12)
	if err != nil {
		return err
	}
	if !bytes.HasPrefix(header, []byte(xzMagic)) || !endsInCRC(header[len(xzMagic):]) {
		return errors.New("a stream's header is wrong")
	}
	x.inStream, x.checkType, x.blocks = true, header[7], 0
	return nil
}

// endStream reads the index, whose first byte has been read, and the footer.
func (x *xzReader) endStream() error {
	records, err := binary.ReadUvarint(counted{x})
	if err == nil && records != x.blocks {
		err = errors.New("a block is missing")
	}
	for i := uint64(0); err == nil && i < 2*records; i++ {
		_, err = binary.ReadUvarint(counted{x})
	}
	if err != nil {
		return err
	}
	end, err := x.takeAligned(4 + 12)
	if err == nil && !bytes.HasSuffix(end, []byte("YZ")) {
		err = errors.New("a stream's footer is wrong")
	}
	x.inStream = false
	return err
}

func (x *xzReader) startBlock() error {
	words, err := counted{x}.ReadByte()
	if err != nil {
		return err
	} else if words == 0 {
		return x.endStream()
	}
	rest, err := x.take(4*int(words) + 3)
	if err != nil {
		return err
	}
	dictionary, err := dictionarySize(append([]byte{words}, rest...))
	if err != nil {
		return err
	}
	if x.check, err = newCheck(x.checkType); err != nil {
		return err
	}
	if dictionary > maxWindow/8 {
		debug.FreeOSMemory() // the last block's dictionary
	}
	x.blocks++
	x.block, err = lzma.Reader2Config{DictCap: dictionary}.NewReader2(counted{x})
	return err
}

func (x *xzReader) endBlock() error {
	x.block = nil
	var want []byte
	if x.check != nil {
		want = x.check.Sum(nil)
	}
	if x.checkType != checkSHA256 {
		slices.Reverse(want) // a CRC is stored with its low byte first
	}
	got, err := x.takeAligned(len(want))
	if err == nil && !bytes.Equal(got, want) {
		err = errors.New("a block's checksum is wrong")
	}
	return err
}
