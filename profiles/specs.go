package profiles

import (
	"fmt"
	"slices"
	"strings"

	"github.com/clarketm/json" // as in Butane: it leaves out empty structs
	"github.com/coreos/ignition/v2/config/v3_0"
	"github.com/coreos/ignition/v2/config/v3_1"
	"github.com/coreos/ignition/v2/config/v3_2"
	"github.com/coreos/ignition/v2/config/v3_3"
	"github.com/coreos/ignition/v2/config/v3_4"
	"github.com/coreos/ignition/v2/config/v3_5"
	"github.com/coreos/ignition/v2/config/v3_6"
	"github.com/coreos/vcontext/report"
)

// spec is one version of Ignition's config format. Each has its own Go types, and the library's
// version-neutral parser would raise every config to the experimental one.
type spec struct {
	version  string
	validate func(config []byte) (report.Report, error)
	merge    func(parent, child []byte) ([]byte, error) // each may be of this version or an older one
}

var specs = []spec{
	newSpec("3.0.0", v3_0.ParseCompatibleVersion, v3_0.Merge),
	newSpec("3.1.0", v3_1.ParseCompatibleVersion, v3_1.Merge),
	newSpec("3.2.0", v3_2.ParseCompatibleVersion, v3_2.Merge),
	newSpec("3.3.0", v3_3.ParseCompatibleVersion, v3_3.Merge),
	newSpec("3.4.0", v3_4.ParseCompatibleVersion, v3_4.Merge),
	newSpec("3.5.0", v3_5.ParseCompatibleVersion, v3_5.Merge),
	newSpec("3.6.0", v3_6.ParseCompatibleVersion, v3_6.Merge),
}

func newSpec[C any](version string, parse func([]byte) (C, report.Report, error), merge func(parent, child C) C) spec {
	read := func(text []byte) (C, error) {
		config, found, err := parse(text)
		if at := slices.IndexFunc(found.Entries, func(e report.Entry) bool { return e.Kind.IsFatal() }); at >= 0 {
			err = fmt.Errorf("%s: %s", strings.TrimPrefix(found.Entries[at].Context.String(), "$."), found.Entries[at].Message)
		}
		return config, err
	}
	return spec{
		version: version,
		validate: func(text []byte) (report.Report, error) {
			_, found, err := parse(text)
			return found, err
		},
		merge: func(parentText, childText []byte) ([]byte, error) {
			parent, err := read(parentText)
			if err != nil {
				return nil, err
			}
			child, err := read(childText)
			if err != nil {
				return nil, err
			}
			merged, err := json.Marshal(merge(parent, child))
			if err == nil {
				_, err = read(merged)
			}
			return merged, err
		},
	}
}

// findSpec returns the index of version, which may be written 3.3.0 or 3.3, or -1.
func findSpec(version string) int {
	return slices.IndexFunc(specs, func(s spec) bool { return s.version == version || s.version == version+".0" })
}

func unknownSpec(version string) string {
	return fmt.Sprintf("%.40q is not a stable Ignition spec from %s to %s", version, specs[0].version, specs[len(specs)-1].version)
}

func (r *rendering) allowedSpec(s *source, version string) (int, *Fault) {
	index := findSpec(version)
	if index < 0 {
		return 0, s.plainFault(0, "%s", unknownSpec(version))
	}
	switch newest := findSpec(r.newestSpec()); {
	case newest < 0 || index <= newest:
		return index, nil
	case r.spec.MaxIgnitionVersion == "":
		return 0, s.plainFault(0, "gives Ignition spec %s, and %s is known to read only up to %s; declare an older version or, for a release that reads it, set maxIgnitionVersion",
			version, r.os.Name, specs[newest].version)
	default:
		return 0, s.plainFault(0, "gives Ignition spec %s, and the profile's maxIgnitionVersion is %s; declare an older version", version, specs[newest].version)
	}
}

// newestSpec is "" where the image's is not known.
func (p *Profile) newestSpec() string {
	if p.spec.MaxIgnitionVersion == "" && p.os != nil {
		return p.os.MaxIgnitionVersion
	}
	return p.spec.MaxIgnitionVersion
}
