package inventory

import (
	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/manifest"
	"github.com/firesteel/firesteel/internal/sheet"
)

// mergedRow is a row of a sheet, laid over the stored machine.
type mergedRow struct {
	stored   *Entry
	whole    *manifest.Document
	warnings []sheet.Warning
}

// overStored returns nil for a row with faults. It runs for each plan, so that an edit which comes between is not undone.
func (p *plan) overStored(row *manifest.Document) *manifest.Document {
	if len(p.faults) >= manifest.MaxFindings {
		return nil
	}
	stored := p.base.Get(api.KindMachine, row.Resource.Metadata().Name)
	merged := p.rows[row]
	if merged.whole == nil || merged.stored != stored { // the same pointer is not rendered again
		var faults []api.Finding
		merged.whole, faults, merged.warnings = row.Over(machineIn(stored))
		merged.stored, p.faults = stored, append(p.faults, faults...)
		p.rows[row] = merged
	}
	for _, warning := range merged.warnings {
		p.warnings.Add(warning)
	}
	return merged.whole
}
