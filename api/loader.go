package api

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
	Loader
	SHA256  string  `json:"sha256"`
	Outcome Outcome `json:"outcome" doc:"created, updated or unchanged."`
}
