package sheet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/firesteel/firesteel/api"
)

// Row is what a sheet says of one machine.
type Row struct {
	Number int // as a spreadsheet shows it

	table *table
	cells []cell // those that are not empty
}

type cell struct {
	*column
	text    string
	warning string
}

// Name is that of the machine, and may not be valid.
func (r *Row) Name() string {
	name, _ := readText(r.cellOf(r.table.name).text)
	return name
}

// Size is how many values and bytes the row gives its machine, the keys from the header included.
func (r *Row) Size() (values, bytes int) {
	for _, c := range r.cells {
		values += max(1, len(c.variable)) + strings.Count(c.text, ",") + strings.Count(c.text, "|") + strings.Count(c.text, "[") + strings.Count(c.text, "{")
		bytes += len(c.path) + len(c.text)
	}
	return values, bytes
}

func (r *Row) cellOf(c *column) cell {
	at, _ := slices.BinarySearchFunc(r.cells, c.index, func(filled cell, index int) int { return cmp.Compare(filled.index, index) })
	if at < len(r.cells) && r.cells[at].column == c {
		return r.cells[at]
	}
	return cell{column: c}
}

// draft is a machine while a row is laid over it. It shares nothing that it changes with the stored one.
type draft struct {
	api.Machine
	stored  *api.Machine
	bmc     api.BMC
	disk    api.DiskRule
	network api.Network

	column *column // the one being read
	macs   []api.MAC
	bmcCells
	addressCells

	warnings []Warning
}

func newDraft(stored *api.Machine) *draft {
	d := &draft{Machine: *stored, stored: stored}
	d.Labels, d.Vars = maps.Clone(d.Labels), maps.Clone(d.Vars)
	if stored.BMC != nil {
		d.bmc = *stored.BMC
	}
	if stored.Disk != nil {
		d.disk = *stored.Disk
	}
	if stored.Network != nil {
		d.network = *stored.Network
	}
	return d
}

// Over returns stored, which is nil for a new machine, with the row's values in place of its own. As in a file, the
// BMC's password and fingerprint are there only if the row has them. The machine is of use only if there are no faults.
func (r *Row) Over(stored *api.Machine) (_ *api.Machine, faults []api.Finding, warnings []Warning) {
	d := newDraft(cmp.Or(stored, &api.Machine{Meta: api.Meta{Kind: api.KindMachine}}))
	if stored != nil {
		d.warnOfKept(r)
	}
	faults = d.readRow(r)
	if len(faults) > 0 && stored == nil && (len(r.cells) == 1 || strings.Contains(r.Name(), " ")) {
		faults[0].Message += ifANote
	}
	return new(d.Machine), faults, d.warnings
}

func (d *draft) readRow(r *Row) (faults []api.Finding) {
	d.bmc.Password, d.bmc.Fingerprint = "", api.Fingerprint{}
	for _, c := range r.cells {
		if err := d.read(c); err != nil {
			faults = append(faults, c.finding(err.Error()))
		} else if c.warning != "" {
			d.warnings = append(d.warnings, Warning{c.finding(c.warning), Doubt})
		}
	}
	if faults != nil {
		return faults
	}
	if d.macs != nil {
		d.MACs = d.macs
	}
	for _, mac := range d.stored.MACs {
		if !slices.Contains(d.MACs, mac) {
			d.warn(Loss, "macs", "%s is not in the row, so the machine loses it", mac)
		}
	}
	if d.Disk = nil; d.disk != (api.DiskRule{}) {
		d.Disk = new(d.disk)
	}
	if faults = slices.Concat(d.settleBMC(r), d.settleNetwork(r)); faults != nil {
		return faults
	}
	return d.Validate()
}

func (c *column) finding(message string) api.Finding {
	return api.Finding{Column: letters(c.index), Field: c.path, Message: message}
}

func (d *draft) read(c cell) error {
	switch d.column = c.column; {
	case c.variable != nil:
		return d.readVariable(c.text)
	case c.field == nil:
		return d.readLabel(c.text)
	case c.isPlaceholder():
		return nil
	case c.field.takesForStandIn(c.text):
		return errStandIn
	}
	return c.field.read(d, c.text)
}

// fills reports whether the row has a value in a column for path.
func (r *Row) fills(path string) bool {
	return slices.ContainsFunc(r.cells, func(c cell) bool { return c.path == path && !c.isPlaceholder() })
}

// Column returns the letters of the column that a machine's field comes from, or else those of the names.
func (r *Row) Column(field string) string {
	var index int
	if _, err := fmt.Sscanf(field, "macs[%d]", &index); err == nil {
		d := newDraft(new(api.Machine))
		for _, c := range r.cells {
			if c.field == macsField && d.read(c) == nil && index < len(d.macs) {
				return letters(c.index)
			}
		}
	}
	for _, path := range r.sourcesOf(field) {
		for _, c := range r.table.titled {
			if c.path == path {
				return letters(c.index)
			}
		}
	}
	return letters(r.table.name.index)
}

// sourcesOf lists the paths of the columns that may have set field, the likeliest first.
func (r *Row) sourcesOf(field string) (paths []string) {
	if vlan, ok := strings.CutPrefix(field, "network.vlans["); ok {
		_, setting, _ := strings.Cut(vlan, "]")
		return append(r.sourcesOf("network"+setting), vlanField.path)
	}
	for at := field; at != ""; at = at[:max(0, strings.LastIndexAny(at, ".["))] {
		paths = append(paths, at)
	}
	if strings.HasPrefix(field, "network.addresses") {
		paths = append(paths, "address")
	}
	return paths
}
