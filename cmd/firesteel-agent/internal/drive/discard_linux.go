package drive

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

func (d *device) Discard(extent Extent) error {
	span := [2]int64{extent.Start, extent.Size}
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, d.Fd(), unix.BLKDISCARD, uintptr(unsafe.Pointer(&span))); errno != 0 {
		return errno
	}
	return nil
}
