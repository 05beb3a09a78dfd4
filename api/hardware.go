package api

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
)

// Hardware is what the agent found in a machine. It comes from the boot network, so it is a claim.
type Hardware struct {
	Vendor      string   `json:"vendor,omitempty"`
	Model       string   `json:"model,omitempty"`
	Serial      string   `json:"serial,omitempty"`
	Arch        Arch     `json:"arch"`
	Firmware    Firmware `json:"firmware"`
	CPUModel    string   `json:"cpuModel,omitempty"`
	CPUs        int      `json:"cpus" doc:"Logical processors."`
	Cores       int      `json:"cores"`
	MemoryBytes uint64   `json:"memoryBytes"`
	Disks       []Disk   `json:"disks,omitempty"`
	NICs        []NIC    `json:"nics,omitempty"`
}

// Disk is one drive.
type Disk struct {
	Path       string `json:"path" doc:"As in /dev/sda. It may differ at the next boot."`
	SizeBytes  uint64 `json:"sizeBytes"`
	Model      string `json:"model,omitempty"`
	Serial     string `json:"serial,omitempty"`
	WWN        string `json:"wwn,omitempty"`
	Rotational bool   `json:"rotational,omitempty"`
	Removable  bool   `json:"removable,omitempty" doc:"Also set for any drive on USB. It is never written to."`
}

// String reads as: /dev/sda (480 GB, model "X", serial "Y").
func (d Disk) String() string {
	parts := []string{Size(d.SizeBytes).rounded()}
	parts = append(parts, named("model", d.Model, "serial", d.Serial, "wwn", d.WWN)...)
	if d.Removable {
		parts = append(parts, "removable")
	}
	return d.Path + " (" + strings.Join(parts, ", ") + ")"
}

// named takes names and values in turn, and spells each value that is set.
func named(pairs ...string) []string {
	var parts []string
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			parts = append(parts, fmt.Sprintf("%s %q", pairs[i], pairs[i+1]))
		}
	}
	return parts
}

// NIC is one network port.
type NIC struct {
	Name      string `json:"name"`
	MAC       MAC    `json:"mac"`
	Driver    string `json:"driver,omitempty"`
	Link      bool   `json:"link,omitempty"`
	SpeedMbps int    `json:"speedMbps,omitempty"`
}

// DiskRule picks the disk to install on. All that is set must hold, for exactly one disk that is not removable.
type DiskRule struct {
	Path     string `json:"path,omitempty" doc:"A kernel's name, such as /dev/nvme0n1."`
	Serial   string `json:"serial,omitempty"`
	WWN      string `json:"wwn,omitempty"`
	Model    string `json:"model,omitempty" doc:"The whole name, in any case. A * stands for any text."`
	MinSize  Size   `json:"minSize,omitempty" doc:"As in 200GB or 1TiB."`
	Smallest bool   `json:"smallest,omitempty" doc:"Of the disks that fit the rest, the smallest."`
}

// String reads as: the smallest disk with model "X".
func (r DiskRule) String() string {
	parts := named("path", r.Path, "serial", r.Serial, "wwn", r.WWN, "model", r.Model)
	if r.MinSize > 0 {
		parts = append(parts, "at least "+r.MinSize.String())
	}
	which := ""
	if r.Smallest {
		which = "the smallest disk"
	}
	if len(parts) == 0 {
		return cmp.Or(which, "the only disk")
	}
	return cmp.Or(which, "the disk") + " with " + strings.Join(parts, " and ")
}

var (
	diskPathPattern  = regexp.MustCompile(`^/dev/[A-Za-z0-9_-]{1,32}$`)
	partitionPattern = regexp.MustCompile(`^/dev/((s|v|xv)d[a-z]+|\w+\dp)\d+$`)
)

func (f *findings) checkDiskRule(field string, rule *DiskRule) {
	if rule == nil {
		return
	}
	if *rule == (DiskRule{}) {
		f.add(field, "is empty; give path, serial, wwn, model, minSize or smallest, or leave it out for a machine with one disk")
	}
	if rule.Path != "" && !diskPathPattern.MatchString(rule.Path) {
		f.add(field+".path", "want a kernel's name, such as /dev/nvme0n1; in place of a link under /dev/disk/, give serial or wwn")
	} else if partitionPattern.MatchString(rule.Path) {
		f.add(field+".path", "is a partition, and an image takes a whole disk")
	}
	for i, text := range []string{rule.Serial, rule.WWN, rule.Model} {
		name := field + "." + []string{"serial", "wwn", "model"}[i]
		switch {
		case len(text) > maxNameLength:
			f.add(name, "is %d bytes long; the limit is %d", len(text), maxNameLength)
		case strings.Contains(text, "{{"):
			f.add(name, "is not a template; give each machine its own disk")
		case text != "" && strings.TrimSpace(text) == "":
			f.add(name, "is blank")
		}
	}
}
