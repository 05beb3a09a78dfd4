package testkit

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

const commandNotFound = 127

// RunOnDisk runs script in a new folder, where the file "disk" holds data. It returns the output, and that file.
func RunOnDisk(t testing.TB, data []byte, script string) (output string, disk []byte) {
	t.Helper()
	folder := t.TempDir()
	path := filepath.Join(folder, "disk")
	Must(t, os.WriteFile(path, data, 0o600))
	command := exec.Command("bash", "-eo", "pipefail", "-c", script)
	command.Dir, command.Env = folder, append(os.Environ(), "LC_ALL=C", "PATH="+os.Getenv("PATH")+":/usr/sbin:/sbin")
	printed, err := command.CombinedOutput()
	if command.ProcessState.ExitCode() == commandNotFound || errors.Is(err, exec.ErrNotFound) {
		Unavailable(t, errors.Join(err, errors.New(string(printed))))
	} else if err != nil {
		t.Fatalf("%s: %v: %s", script, err, printed)
	}
	disk, err = os.ReadFile(path)
	Must(t, err)
	return string(printed), disk
}
