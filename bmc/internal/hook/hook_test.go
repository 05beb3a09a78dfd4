//go:build unix

package hook

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/firesteel/firesteel/bmc/internal/fault"
	. "github.com/firesteel/firesteel/internal/testkit"
)

func TestAHookHasATimeLimitOfItsOwn(t *testing.T) {
	p := &Provider{Folder: t.TempDir(), Program: "slow", TimeLimit: 50 * time.Millisecond}
	Must(t, os.WriteFile(filepath.Join(p.Folder, p.Program), []byte("#!/bin/sh\nsleep 20\n"), 0o755))
	_, err := p.PowerSet(t.Context(), "on")
	Fails(t, err, `did not finish "on" within 50ms`)
	Equal(t, "whether it counts as silence", fault.Silent.Has(err), true)
}
