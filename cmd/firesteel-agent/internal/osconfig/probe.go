package osconfig

import (
	"bytes"
	"strings"

	"github.com/firesteel/firesteel/cmd/firesteel-agent/internal/drive"
	"github.com/firesteel/firesteel/cmd/firesteel-agent/internal/table"
)

// File systems, as the kernel names them.
const (
	ext4    = "ext4" // its driver mounts ext2 and ext3 too
	btrfs   = "btrfs"
	vfat    = "vfat"
	iso9660 = "iso9660"
)

// probeSize reaches past btrfs's superblock, which is the deepest.
const probeSize = 68 << 10

var superblocks = []struct {
	fileSystem           string
	magicAt              int
	magic                string
	labelAt, labelLength int
}{
	{btrfs, 0x10040, "_BHRfS_M", 0x1012b, 256},
	{vfat, 0x52, "FAT32   ", 0x47, 11},
	{vfat, 0x36, "FAT1", 0x2b, 11},
	{ext4, 0x438, "\x53\xef", 0x478, 16},
	{iso9660, 0x8001, "CD001", 0x8028, 32},
}

// volume is a partition and what is in it.
type volume struct {
	table.Partition
	fileSystem, label string // empty if unknown
}

func probeAll(d drive.Drive, t *table.Table) ([]volume, error) {
	var volumes []volume
	for _, p := range t.Partitions {
		start := make([]byte, min(probeSize, p.Size))
		if _, err := d.ReadAt(start, p.Start); err != nil {
			return nil, err
		}
		fileSystem, label := probe(start)
		volumes = append(volumes, volume{p, fileSystem, label})
	}
	return volumes, nil
}

func probe(start []byte) (fileSystem, label string) {
	for _, s := range superblocks {
		if len(start) >= max(s.magicAt, s.labelAt+s.labelLength) && bytes.HasPrefix(start[s.magicAt:], []byte(s.magic)) {
			label, _, _ := strings.Cut(string(start[s.labelAt:][:s.labelLength]), "\x00")
			return s.fileSystem, strings.TrimRight(label, " ")
		}
	}
	return "", ""
}
