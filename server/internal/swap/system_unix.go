//go:build linux || darwin

package swap

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"syscall"
)

// isLockedElsewhere takes the lock if it can. A file system that cannot lock a folder leaves the stores' own locks.
func isLockedElsewhere(folder *os.File) bool {
	return errors.Is(syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}

type owner struct{ user, group int }

func ownerOf(info fs.FileInfo) owner {
	stat := info.Sys().(*syscall.Stat_t)
	return owner{int(stat.Uid), int(stat.Gid)}
}

// give makes what root has made the owner's.
func (o owner) give(root *os.Root, name string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	return root.Lchown(name, o.user, o.group)
}

// Room is how many bytes are free on the disk of folder. Where that is not known, it is plenty.
func Room(folder string) int64 {
	var disk syscall.Statfs_t
	if syscall.Statfs(folder, &disk) != nil || disk.Blocks == 0 {
		return math.MaxInt64
	}
	return int64(min(disk.Bavail*uint64(disk.Bsize), math.MaxInt64))
}
