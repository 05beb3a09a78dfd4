package api

import (
	"fmt"
	"io/fs"
	"regexp"
)

var loaderPattern = regexp.MustCompile(`^[A-Za-z0-9._+/-]+$`)

// Loader is a file that firmware may be given, whether or not it is there.
type Loader struct {
	Name     string       `json:"name" doc:"Its path by TFTP."`
	Firmware Firmware     `json:"firmware,omitempty" doc:"What it is meant for. It is left out for a file that is no program."`
	Use      LoaderUse    `json:"use" enum:"default,named,none" doc:"Whether it is a firmware's default, or a machine or a profile names it. A second stage has its shim's."`
	Shim     string       `json:"shim,omitempty" doc:"The shim whose second stage it is."`
	Source   LoaderSource `json:"source" enum:"folder,package,missing"`
	Path     string       `json:"path,omitempty" doc:"On the daemon's host."`
	Bytes    int64        `json:"bytes,omitempty"`
	Signed   bool         `json:"signed" doc:"It carries a Secure Boot signature. Whether that is valid, and whose it is, is not checked."`
	Problem  string       `json:"problem,omitempty" doc:"Why it cannot do its job, and how to mend that."`
}

// LoaderUse is why a loader matters.
type LoaderUse string

// The uses of a loader.
const (
	LoaderDefault LoaderUse = "default" // of its firmware
	LoaderNamed   LoaderUse = "named"   // by a machine or a profile
	LoaderUnused  LoaderUse = "none"    // it only lies in loaders/
)

// LoaderSource is where a loader comes from.
type LoaderSource string

// The sources of a loader.
const (
	LoaderInFolder LoaderSource = "folder"  // loaders/
	LoaderPackaged LoaderSource = "package" // the distribution's iPXE
	LoaderMissing  LoaderSource = "missing"
)

// StoredLoader is what became of a file that was sent for loaders/.
type StoredLoader struct {
	Name    string  `json:"name"`
	Bytes   int64   `json:"bytes"`
	SHA256  string  `json:"sha256"`
	Outcome Outcome `json:"outcome" enum:"created,updated,unchanged"`
}

// CheckLoaderName says why a machine or a profile could not name a loader so.
func CheckLoaderName(name string) error {
	if len(name) > maxLoaderLength || !loaderPattern.MatchString(name) || !fs.ValidPath(name) || name == "." {
		return fmt.Errorf("%.140q is not a file in loaders/: give a relative path of up to %d letters, digits and ._+-/, such as ipxe.efi", name, maxLoaderLength)
	}
	return nil
}

func (f *findings) checkLoader(name string) {
	if err := CheckLoaderName(name); name != "" && err != nil {
		f.add("loader", "%v", err)
	}
}
