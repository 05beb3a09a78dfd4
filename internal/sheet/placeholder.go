package sheet

import (
	"errors"
	"regexp"
	"strings"
)

var (
	// placeholder is what people type into a cell that does not apply.
	placeholder = regexp.MustCompile(`^(?i)([-–—]+|n/a|n\.a\.?)$`)
	// standIn is what they type for a value that they lack or hide. Whether the stored one is to go or stay is unclear.
	standIn = regexp.MustCompile(`^(?i)([*•●·?#]+|x{3,}|\.{3}|…|[(\[<*]*` +
		`(tb[acd]|to ?do|pending|unknown|none|null|nil|na|not set|empty|redacted|hidden|masked|unchanged|same)[)\]>*]*)$`)

	errStandIn = errors.New("seems to stand in for a value; empty the cell to keep what is stored, write " + none + ` to remove it, or json:"TEXT" if it is the value`)
)

// isPlaceholder is false for a label or a variable, where any text is a value.
func (c cell) isPlaceholder() bool { return c.field != nil && placeholder.MatchString(c.text) }

// takesForStandIn is for the fields that would accept any text, and fail only when the machine is provisioned.
func (f *field) takesForStandIn(cell string) bool {
	return (strings.HasPrefix(f.path, "bmc.") || strings.HasPrefix(f.path, "disk.")) && !isNone(cell) && standIn.MatchString(cell)
}
