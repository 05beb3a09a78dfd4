package osconfig

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/firesteel/firesteel/cmd/firesteel-agent/internal/drive"
)

// An empty FAT12 file system. Each part is a multiple of 4 KiB, so one layout serves both sector sizes.
const (
	clusterSize = 4096
	fatSize     = 2 * clusterSize // each of two copies
	rootEntries = 512
	rootStart   = clusterSize + 2*fatSize
	dataStart   = rootStart + 32*rootEntries
	fixedMedia  = 0xf8

	minFATSize = 4 << 20
	maxFATSize = 15 << 20 // FAT12 has fewer than 4085 clusters
)

// fatSizeFor is in whole MiB.
func fatSizeFor(files map[string]string) int64 {
	size := int64(dataStart)
	for _, content := range files {
		size += int64(len(content)) + clusterSize
	}
	return max(minFATSize, (size>>20+1)<<20)
}

func formatFAT(d drive.Drive, extent drive.Extent, label string) error {
	if extent.Size < probeSize {
		return errors.New("it is too small")
	}
	sectorSize, le := d.Layout().SectorSize, binary.LittleEndian
	label = fmt.Sprintf("%-11s", label)
	start := make([]byte, probeSize) // which also covers the signature of what was there

	copy(start, "\xeb\x3c\x90MSWIN4.1")
	le.PutUint16(start[11:], uint16(sectorSize))
	start[13] = byte(clusterSize / sectorSize)
	le.PutUint16(start[14:], uint16(clusterSize/sectorSize)) // reserved sectors
	start[16] = 2                                            // copies of the FAT
	le.PutUint16(start[17:], rootEntries)
	le.PutUint16(start[19:], uint16(extent.Size/sectorSize))
	start[21] = fixedMedia
	le.PutUint16(start[22:], uint16(fatSize/sectorSize))
	le.PutUint16(start[24:], 32) // sectors in a track, and heads: mtools wants some
	le.PutUint16(start[26:], 64)
	start[36], start[38] = 0x80, 0x29 // a hard disk, with a serial and a label
	rand.Read(start[39:43])
	copy(start[43:], label+"FAT12   "+"\xcd\x18") // the code tells a BIOS to try its next device
	copy(start[510:], "\x55\xaa")

	for _, at := range []int{clusterSize, clusterSize + fatSize} {
		copy(start[at:], []byte{fixedMedia, 0xff, 0xff})
	}
	copy(start[rootStart:], label+"\x08") // blkid takes the label from this entry
	_, err := d.WriteAt(start, extent.Start)
	return err
}
