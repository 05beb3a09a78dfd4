package sheet

import (
	"fmt"

	"github.com/firesteel/firesteel/api"
)

// Weight orders warnings, the gravest first.
type Weight int

// The weights.
const (
	Loss  Weight = iota // something stored goes, perhaps unmeant
	Doubt               // something may not work as meant
	Note                // something stays as it is
)

// Warning is about a row that can be applied.
type Warning struct {
	api.Finding
	Weight Weight
}

func (d *draft) warn(weight Weight, field, format string, args ...any) {
	d.warnings = append(d.warnings, Warning{api.Finding{Field: field, Message: fmt.Sprintf(format, args...)}, weight})
}

// warnOfKept is for whoever empties a cell to remove its value. It runs before any cell is read.
func (d *draft) warnOfKept(r *Row) {
	for _, c := range r.table.titled {
		message := "is empty, so the stored value is kept; " + none + " removes it"
		switch given := r.cellOf(c); {
		case c.field == passwordField && given.isPlaceholder() && d.bmc.Password+d.bmc.PasswordFrom != "":
			message = `is taken as empty, so the stored password is kept; if it is the password, write json:"TEXT"`
		case given.text != "" && !given.isPlaceholder(), !d.has(c):
			continue
		}
		d.warnings = append(d.warnings, Warning{c.finding(message), Note})
	}
}

func (d *draft) has(c *column) bool {
	switch {
	case c.variable != nil:
		value, has := lookUp(d.Vars, c.variable)
		_, isMap := value.(map[string]any) // its keys may have columns of their own
		return has && !isMap
	case c.field == nil:
		_, has := d.Labels[c.label]
		return has
	}
	return c.field != macsField && c.path != "bmc.fingerprint" && c.field.spell != nil && c.field.spell(d) != ""
}
