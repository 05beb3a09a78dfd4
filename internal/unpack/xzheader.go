package unpack

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"hash/crc64"
)

const (
	xzMagic     = "\xfd7zXZ\x00"
	filterLZMA2 = 0x21

	checkNone   = 0
	checkCRC32  = 1
	checkCRC64  = 4
	checkSHA256 = 10
)

var errBlockHeader = errors.New("a block's header is wrong")

func endsInCRC(data []byte) bool {
	end := len(data) - 4
	return crc32.ChecksumIEEE(data[:end]) == binary.LittleEndian.Uint32(data[end:])
}

// dictionarySize reads a block's header, which has at least eight bytes.
func dictionarySize(header []byte) (int, error) {
	if !endsInCRC(header) {
		return 0, errBlockHeader
	}
	flags, fields := header[1], header[2:len(header)-4]
	for _, hasSize := range []byte{0x40, 0x80} {
		if flags&hasSize != 0 {
			_, length := binary.Uvarint(fields)
			if length <= 0 {
				return 0, errBlockHeader
			}
			fields = fields[length:]
		}
	}
	if flags&0x3f != 0 {
		return 0, unsupported("it uses an xz filter other than LZMA2; compress it without one")
	}
	if len(fields) < 3 || fields[0] != filterLZMA2 || fields[1] != 1 || fields[2] > 40 {
		return 0, errBlockHeader
	}
	size := int64(2|fields[2]&1) << (fields[2]/2 + 11)
	if size > maxWindow {
		return 0, unsupported(fmt.Sprintf("its xz dictionary is %d MiB, and the limit is %d; compress it with xz -9 or less", size>>20, maxWindow>>20))
	}
	return int(size), nil
}

// newCheck returns nil for a stream that has no checksums.
func newCheck(checkType byte) (hash.Hash, error) {
	switch checkType {
	case checkNone:
		return nil, nil
	case checkCRC32:
		return crc32.NewIEEE(), nil
	case checkCRC64:
		return crc64.New(crc64.MakeTable(crc64.ECMA)), nil
	case checkSHA256:
		return sha256.New(), nil
	}
	return nil, fmt.Errorf("checksum type %d is unknown", checkType)
}
