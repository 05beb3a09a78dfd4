//go:build linux

package lab

import (
	"io"
	"os"
	"path/filepath"
)

// Disk is a raw file that a guest sees on virtio, which keeps 20 characters of a serial number.
type Disk struct{ Path, Serial string }

// NewDisk makes an empty disk.
func (l *Lab) NewDisk(serial string, size int64) (Disk, error) {
	disk := Disk{Path: filepath.Join(l.Dir, l.newPort()+".disk"), Serial: serial}
	if err := os.WriteFile(disk.Path, nil, 0o600); err != nil {
		return disk, err
	}
	return disk, os.Truncate(disk.Path, size)
}

// NewDiskFrom makes a disk on which one of the lab's images is already installed.
func (l *Lab) NewDiskFrom(image, serial string) (Disk, error) {
	disk, err := l.NewDisk(serial, 0)
	if err == nil {
		_, err = shell(l.Dir, `zstd -qdf --sparse "$1" -o "$2"`, image, disk.Path)
	}
	return disk, err
}

func (d Disk) hasBootSector() bool {
	file, err := os.Open(d.Path)
	if err != nil {
		return false // QEMU says why
	}
	defer file.Close()
	var sector [512]byte
	_, err = io.ReadFull(file, sector[:])
	// A disk that only holds data has the signature too, but no code.
	return err == nil && string(sector[510:]) == "\x55\xaa" && [440]byte(sector[:]) != [440]byte{}
}
