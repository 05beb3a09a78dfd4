package version

import (
	"runtime/debug"
	"testing"

	. "github.com/firesteel/firesteel/internal/testkit"
)

func TestTheLinkersVersionWinsOverGos(t *testing.T) {
	built := func(version string) *debug.BuildInfo { return &debug.BuildInfo{Main: debug.Module{Version: version}} }
	Equal(t, "by make", choose("1.2.3", built("v1.0.0")), "1.2.3")
	Equal(t, "by go install", choose("", built("v1.0.0")), "1.0.0")
	Equal(t, "without .git", choose("", built("(devel)")), "devel")
	Equal(t, "without build data", choose("", nil), "devel")
}
