package drivetest

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/firesteel/firesteel/internal/testkit"
)

const commandNotFound = 127

// Run runs script in a new folder, where the file "disk" holds data. It returns the output, and that file.
func Run(t testing.TB, data []byte, script string) (output string, disk []byte) {
	t.Helper()
	folder := t.TempDir()
	path := filepath.Join(folder, "disk")
	testkit.Must(t, os.WriteFile(path, data, 0o600))
	command := exec.Command("bash", "-eo", "pipefail", "-c", script)
	command.Dir, command.Env = folder, append(os.Environ(), "LC_ALL=C", "PATH="+os.Getenv("PATH")+":/usr/sbin:/sbin")
	printed, err := command.CombinedOutput()
	if command.ProcessState.ExitCode() == commandNotFound || errors.Is(err, exec.ErrNotFound) {
		testkit.Unavailable(t, errors.Join(err, errors.New(string(printed))))
	} else if err != nil {
		t.Fatalf("%s: %v: %s", script, err, printed)
	}
	disk, err = os.ReadFile(path)
	testkit.Must(t, err)
	return string(printed), disk
}

// Make returns what script makes of data.
func Make(t testing.TB, data []byte, script string) []byte {
	t.Helper()
	_, disk := Run(t, data, script)
	return disk
}

// Examine returns what script prints about data.
func Examine(t testing.TB, data []byte, script string) string {
	t.Helper()
	output, _ := Run(t, data, script)
	return output
}

// Sfdisk is a command that partitions "disk". Unlike sgdisk, it does not sync and sleep afterwards.
func Sfdisk(lines ...string) string {
	return "echo '" + strings.Join(lines, "\n") + "' | sfdisk -q --no-tell-kernel disk"
}

// Blank is an image with nothing in it.
func Blank(mebibytes int) []byte { return make([]byte, mebibytes<<20) }
