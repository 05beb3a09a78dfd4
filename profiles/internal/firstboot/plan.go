// Package firstboot writes what a system does at its first boot, as Ignition or as cloud-config. Both are built
// as data, so any value stays text.
package firstboot

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/firesteel/firesteel/api"
)

// Plan is all that a system is to do at its first boot.
type Plan struct {
	Hostname                    string     // already chosen among the layers
	Bootstrap, Profile, Machine api.System // each has passed Check; the later wins
	Cluster                     api.System // files and units, beneath those
	Files                       []api.File // beneath all of those
	ReportURL                   string     // empty where the first boot is not reported
	OtherReportURLs             []string   // for when that does not answer
}

// Reports tells whether the plan has a runner in both formats, which then reports the first boot.
func (p Plan) Reports() bool {
	return p.staged() || len(p.Profile.Commands)+len(p.Machine.Commands) > 0
}

// staged tells whether the system's units have to wait for the bootstrap.
func (p Plan) staged() bool {
	return len(p.Bootstrap.Units)+len(p.Bootstrap.Commands) > 0
}

func (p Plan) namesHostBelowMachine() bool {
	return p.Machine.Hostname == "" && cmp.Or(p.Bootstrap.Hostname, p.Profile.Hostname) != ""
}

// keys returns each key once, since Ignition refuses a repeat.
func (p Plan) keys() (under, over []string) {
	seen := map[string]bool{"": true}
	fresh := func(keys []string) (kept []string) {
		for _, key := range keys {
			if !seen[key] {
				seen[key], kept = true, append(kept, key)
			}
		}
		return kept
	}
	return fresh(slices.Concat(p.Bootstrap.SSHKeys, p.Profile.SSHKeys)), fresh(p.Machine.SSHKeys)
}

// files returns each path once, with the machine's files apart. A unit's own text wins over a file at its path.
func (p Plan) files(units []unit) (under, over []file) {
	taken := map[string]bool{}
	for _, u := range units {
		for _, f := range unitFiles(u.Unit) {
			taken[f.path] = true
		}
	}
	fresh := func(field string, files []api.File) (kept []file) {
		for i, f := range files {
			if !taken[f.Path] {
				taken[f.Path] = true
				read, _ := readFile(f)
				read.field = fmt.Sprintf("%s[%d]", field, i)
				kept = append(kept, read)
			}
		}
		return kept
	}
	over = fresh("the machine's system.files", p.Machine.Files)
	profile := fresh("system.files", p.Profile.Files)
	bootstrap := fresh("bootstrap.files", p.Bootstrap.Files)
	cluster := fresh("the cluster's files", p.Cluster.Files)
	return slices.Concat(fresh("network", p.Files), cluster, bootstrap, profile), over
}
