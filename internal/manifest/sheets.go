package manifest

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/sheet"
	"github.com/firesteel/firesteel/internal/yamldoc"
)

var (
	yamlExtensions  = []string{".yaml", ".yml", ".json"}
	sheetExtensions = []string{".csv", ".tsv"}
)

func hasExtension(name string, extensions ...string) bool {
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(name)))
}

// IsSheet reports whether the file is a spreadsheet's: by its name, or where that does not tell, by its content.
func (f File) IsSheet() bool {
	return hasExtension(f.Name, sheetExtensions...) || (!hasExtension(f.Name, yamlExtensions...) && sheet.Detect(f.Data))
}

// readSheet leaves what is wrong with a row's values to Over, since that depends on the stored machine.
func (r *reader) readSheet(data []byte) {
	for row, fault := range sheet.Rows(data) {
		if fault != nil {
			fault.File = r.file
			r.findings = append(r.findings, *fault)
		} else if r.admits(row) {
			machine := &api.Machine{Meta: api.Meta{Kind: api.KindMachine, Name: row.Name()}}
			r.documents = append(r.documents, &Document{Resource: machine, file: r.file, line: row.Number, row: row})
		}
		if r.stops() {
			return
		}
	}
}

func (r *reader) admits(row *sheet.Row) bool {
	values, bytes := row.Size()
	var excess string
	if values > resourceLimit.Values || bytes > resourceLimit.Bytes {
		excess = fmt.Sprintf("a row takes up to %d values and %d MiB", resourceLimit.Values, resourceLimit.Bytes>>20)
	} else if excess = r.count(yamldoc.Size{Values: values, Bytes: bytes}, "with its header counted for each value"); excess == "" {
		return true
	}
	r.findings = append(r.findings, api.Finding{File: r.file, Line: row.Number, Column: row.Column("name"), Message: "too large: " + excess})
	return false
}

// IsRow reports whether the document is a row of a sheet. Its Resource then holds only the name, and Over gives the rest.
func (d *Document) IsRow() bool { return d.row != nil }

// Over returns a row's document with the whole machine that it makes of stored, which is nil for a new one.
// It returns nil if there are faults.
func (d *Document) Over(stored *api.Machine) (whole *Document, faults []api.Finding, warnings []sheet.Warning) {
	machine, faults, warnings := d.row.Over(stored)
	for i, fault := range faults {
		faults[i] = d.placed(fault)
	}
	if len(faults) > 0 {
		return nil, faults, nil
	}
	for i, warning := range warnings {
		warnings[i].Finding = d.placed(warning.Finding)
	}
	whole = new(*d)
	whole.Resource = machine
	return whole, nil, warnings
}

func (d *Document) placed(inRow api.Finding) api.Finding {
	finding := d.Finding(inRow.Field, 0, inRow.Message)
	finding.Column = cmp.Or(inRow.Column, finding.Column)
	return finding
}
