package doctor

import (
	"errors"
	"syscall"

	"golang.org/x/sys/unix"
)

func onDevice(device string) func(string, string, syscall.RawConn) error {
	if device == "" {
		return nil
	}
	return func(_, _ string, conn syscall.RawConn) (bindErr error) {
		err := conn.Control(func(fd uintptr) { bindErr = unix.BindToDevice(int(fd), device) })
		return errors.Join(err, bindErr)
	}
}

func mayWrite(folder string) error { return unix.Access(folder, unix.W_OK|unix.X_OK) }

func freeBytes(folder string) (uint64, error) {
	var status unix.Statfs_t
	err := unix.Statfs(folder, &status)
	return status.Bavail * uint64(status.Bsize), err
}
