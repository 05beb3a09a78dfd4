package manifest

import (
	"fmt"
	"strings"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/sheet"
)

// Document is a resource, and where it was written.
type Document struct {
	Resource api.Resource

	file   string
	line   int
	places []place
	row    *sheet.Row // nil in YAML and JSON
}

type place struct {
	field string
	line  int
	block bool // a literal block, whose lines are lines of the file
}

// Position is the file and line at which the document starts.
func (d *Document) Position() string {
	if d.row != nil {
		return strings.TrimSuffix(fmt.Sprintf("row %d of %s", d.line, d.file), " of ")
	}
	if d.file == "" {
		return fmt.Sprintf("line %d", d.line)
	}
	return fmt.Sprintf("%s:%d", d.file, d.line)
}

// Finding puts message at field, or at the nearest field around it that was written.
// A textLine above 0 counts lines within the field's text.
func (d *Document) Finding(field string, textLine int, message string) api.Finding {
	meta := d.Resource.Metadata()
	p := d.placeOf(field)
	if p.block {
		p.line += textLine
	} else if p.field != "" && textLine > 1 {
		message = fmt.Sprintf("line %d of the text: %s", textLine, message)
	}
	finding := api.Finding{File: d.file, Line: p.line, Kind: meta.Kind, Name: meta.Name, Field: field, Message: message}
	if d.row != nil {
		finding.Column = d.row.Column(field)
	}
	return finding
}

// placeOf finds field, or the nearest one around it that was written, or else the document's start.
func (d *Document) placeOf(field string) place {
	for at := field; at != ""; at = at[:max(0, strings.LastIndexAny(at, ".["))] {
		for _, p := range d.places {
			if p.field == at {
				return p
			}
		}
	}
	return place{line: d.line}
}
