package drive

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// writeWindow is how much is written before the kernel is told to pass it on. Two windows are in memory at most.
const writeWindow = 8 << 20

type device struct {
	*os.File
	claim  *os.File // a second, exclusive opening, so that the disk can be shared and still be written to
	layout Layout
	dirty  int
}

// Open opens the block device at path, unless it or one of its partitions is in use.
func Open(path string) (_ Drive, err error) {
	d := new(device)
	d.claim, err = os.OpenFile(path, os.O_RDONLY|unix.O_EXCL, 0)
	if errors.Is(err, unix.EBUSY) {
		return nil, fmt.Errorf("%s is in use: it is mounted, or part of a RAID array, a volume group or swap; stop that first", path)
	} else if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			d.Close()
		}
	}()
	_ = unix.Flock(int(d.claim.Fd()), unix.LOCK_EX|unix.LOCK_NB) // asks udev, if there is one, to keep away
	if d.File, err = os.OpenFile(path, os.O_RDWR, 0); err != nil {
		return nil, err
	}
	if readOnly, err := unix.IoctlGetUint32(d.fd(), unix.BLKROGET); err == nil && readOnly != 0 {
		return nil, fmt.Errorf("%s is write-protected", path)
	}
	if d.layout, err = d.readLayout(); err != nil {
		return nil, fmt.Errorf("cannot examine %s: %w", path, err)
	}
	return d, nil
}

func (d *device) fd() int { return int(d.Fd()) }

func (d *device) Layout() Layout { return d.layout }

func (d *device) readLayout() (Layout, error) {
	size, err := d.Seek(0, io.SeekEnd)
	if err != nil {
		return Layout{}, err
	}
	sectorSize, err := unix.IoctlGetUint32(d.fd(), unix.BLKSSZGET)
	if err != nil {
		return Layout{}, err
	}
	layout := Layout{Size: size, SectorSize: int64(sectorSize)}
	folders, err := d.partitionFolders()
	if err != nil {
		return Layout{}, err
	}
	for _, folder := range folders {
		var start, sectors int64
		if err := errors.Join(scan(folder, "start", &start), scan(folder, "size", &sectors)); err != nil {
			return Layout{}, err
		}
		layout.Partitions = append(layout.Partitions, Extent{start * 512, sectors * 512}) // sysfs counts in 512 bytes on any disk
	}
	return layout, nil
}

// partitionFolders lists the disk's partitions in sysfs.
func (d *device) partitionFolders() ([]string, error) {
	var stat unix.Stat_t
	if err := unix.Fstat(d.fd(), &stat); err != nil {
		return nil, err
	}
	number := uint64(stat.Rdev) //nolint:unconvert // it is narrower on some architectures
	folders, err := filepath.Glob(fmt.Sprintf("/sys/dev/block/%d:%d/*/partition", unix.Major(number), unix.Minor(number)))
	for i := range folders {
		folders[i] = filepath.Dir(folders[i])
	}
	return folders, err
}

func scan(folder, name string, value *int64) error {
	text, err := os.ReadFile(filepath.Join(folder, name))
	if err == nil {
		_, err = fmt.Sscan(string(text), value)
	}
	return err
}

func (d *device) WriteAt(data []byte, offset int64) (int, error) {
	n, err := d.File.WriteAt(data, offset)
	if d.dirty += n; err != nil || d.dirty < writeWindow {
		return n, err
	}
	d.dirty = 0
	// This waits for the last window and starts on this one, so the disk works while the next is unpacked.
	if err := unix.SyncFileRange(d.fd(), 0, 0, unix.SYNC_FILE_RANGE_WAIT_BEFORE|unix.SYNC_FILE_RANGE_WRITE); err != nil {
		return n, &os.PathError{Op: "write", Path: d.Name(), Err: err}
	}
	_ = unix.Fadvise(d.fd(), 0, 0, unix.FADV_DONTNEED) // only advice
	return n, nil
}

func (d *device) Share() error {
	d.claim.Close()
	// udev holds a disk for a moment after a change.
	for try := 1; ; try++ {
		err := unix.IoctlSetInt(d.fd(), unix.BLKRRPART, 0)
		if !errors.Is(err, unix.EBUSY) || try == 50 {
			return os.NewSyscallError("reading the new partition table", err)
		}
		time.Sleep(200 * time.Millisecond)
	}
}

func (d *device) Close() error {
	d.claim.Close()
	return d.File.Close()
}
