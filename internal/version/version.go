// Package version says which build of firesteel this is.
package version

import (
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/firesteel/firesteel/api"
)

// stamp is set by the Makefile, through the linker's -X flag.
var stamp string

// String returns the version: the Makefile's, else what Go recorded of the module or the checkout, else "devel".
func String() string {
	build, _ := debug.ReadBuildInfo()
	return choose(stamp, build)
}

// Build describes this program.
func Build() api.Build {
	return api.Build{Version: String(), Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
}

func choose(stamp string, build *debug.BuildInfo) string {
	switch {
	case stamp != "":
		return stamp
	case build != nil && strings.HasPrefix(build.Main.Version, "v"):
		return build.Main.Version[1:]
	}
	return "devel"
}
