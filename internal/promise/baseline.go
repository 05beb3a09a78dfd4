// Package promise holds what the tests of compatibility share; see docs/compatibility.md.
package promise

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	. "github.com/firesteel/firesteel/internal/testkit"
)

const recordCommand = "go test ./compat ./cmd/firesteel -run Promise -record"

var record = flag.Bool("record", false, "write additions to the baselines; a break is refused")

// Hold fails the test unless the baseline at path equals present. breaks names what present has lost of a baseline.
func Hold(t testing.TB, path, present string, breaks func(baseline string) []string) {
	t.Helper()
	Must(t, hold(path, present, breaks, *record))
}

func hold(path, present string, breaks func(baseline string) []string, record bool) error {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	baseline := string(data)
	if found := breaks(baseline); len(found) > 0 {
		return fmt.Errorf("this breaks what %s promises, and cannot be recorded; see docs/compatibility.md:\n%s", path, strings.Join(found, "\n"))
	}
	if baseline == present {
		return nil
	}
	if !record {
		return fmt.Errorf("nothing is broken, but %s lacks an addition; to promise it for good, run `%s`:\n%.4000s",
			path, recordCommand, udiff.Unified("recorded", "present", baseline, present))
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(present), 0o644)
}
