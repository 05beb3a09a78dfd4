package store

import (
	bolt "go.etcd.io/bbolt"
	"golang.org/x/sys/unix"
)

// release unmaps the pages that were read, and leaves them to the kernel's cache. The daemon serves from its own
// memory, and would otherwise hold the whole file beside that.
func release(tx *bolt.Tx) {
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, tx.DB().Info().Data, uintptr(tx.Size()), unix.MADV_DONTNEED) // it is only advice
}
