//go:build !linux && !darwin

package swap

import (
	"io/fs"
	"math"
	"os"
)

// The daemon does not run here, so no folder is its own.

func isLockedElsewhere(*os.File) bool { return false }

type owner struct{ user int }

func ownerOf(fs.FileInfo) owner { return owner{os.Geteuid()} }

func (owner) give(*os.Root, string) error { return nil }

// Room is not known here, and so is plenty.
func Room(string) int64 { return math.MaxInt64 }
