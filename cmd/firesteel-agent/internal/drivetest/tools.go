package drivetest

import (
	"strings"
	"testing"

	"github.com/firesteel/firesteel/internal/testkit"
)

// Make returns what script makes of data.
func Make(t testing.TB, data []byte, script string) []byte {
	t.Helper()
	_, disk := testkit.RunOnDisk(t, data, script)
	return disk
}

// Examine returns what script prints about data.
func Examine(t testing.TB, data []byte, script string) string {
	t.Helper()
	output, _ := testkit.RunOnDisk(t, data, script)
	return output
}

// Sfdisk is a command that partitions "disk". Unlike sgdisk, it does not sync and sleep afterwards.
func Sfdisk(lines ...string) string {
	return "echo '" + strings.Join(lines, "\n") + "' | sfdisk -q --no-tell-kernel disk"
}

// Blank is an image with nothing in it.
func Blank(mebibytes int) []byte { return make([]byte, mebibytes<<20) }
