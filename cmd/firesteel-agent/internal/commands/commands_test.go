//go:build unix

package commands

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/firesteel/firesteel/internal/testkit"
)

func TestCommandsRunInOrderUntilOneFails(t *testing.T) {
	disk := filepath.Join(t.TempDir(), "disk")
	err := Run(t.Context(), []string{
		`echo 1 >>"$FIRESTEEL_DISK"; sleep 2 &`,
		`echo 2 >>"$FIRESTEEL_DISK"; seq 100000; echo $((6 * 7))nd >&2; exit 3`,
		`echo 3 >>"$FIRESTEEL_DISK"`,
	}, disk, false)
	Fails(t, err, "command 2 (echo 2", "exit status 3", "output: ...\n99", "100000\n42nd")
	written, err := os.ReadFile(disk)
	Must(t, err)
	Equal(t, "what ran", string(written), "1\n2\n")
}

func TestALongCommandIsCutBetweenWords(t *testing.T) {
	Fails(t, Run(t.Context(), []string{"false " + strings.Repeat("x", keptText)}, "", false), "command 1 (false ...)", "output: none")
}

func TestAConfidentialCommandIsOnlyNumbered(t *testing.T) {
	err := Run(t.Context(), []string{"echo marker; exit 4"}, "", true)
	Fails(t, err, "command 1", "exit status 4")
	Lacks(t, err.Error(), "marker")
}

func TestACancelEndsACommand(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	marker := filepath.Join(t.TempDir(), "marker")
	Equal(t, "the error", Run(ctx, []string{`sleep 60; touch "$FIRESTEEL_DISK"`}, marker, false), context.DeadlineExceeded)
	_, err := os.Stat(marker)
	Equal(t, "it was cut short", os.IsNotExist(err), true)
}
