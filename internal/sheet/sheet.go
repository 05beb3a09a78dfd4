// Package sheet reads machines from the text that spreadsheets save, and writes them as CSV.
package sheet

import (
	"errors"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/firesteel/firesteel/api"
)

const ifANote = "; if the row is a note, start it with #"

var (
	errEmpty    = errors.New("there is no machine here: the sheet is empty")
	errNoHeader = fmt.Errorf("there is no header in the first %d rows: want a row that names the columns, such as name,mac,profile", headRows)
	errNoTitle  = errors.New("has a value, and its column has no header; name the column, or put a cell that holds the separator in quotes")
	errNoRows   = errors.New("there is no machine here: this row is taken for the header, and there is none below it")
	errStray    = errors.New("looks like a machine's row, and is above the header; move it below, or if it is a title, start it with #")

	// localNumber has a decimal comma, or what may be separators of thousands.
	localNumber = regexp.MustCompile(`^-?(\d+,\d+|\d{1,3}([.,'’\pZ]\d{3})+([.,]\d+)?)$`)
	yamlKind    = regexp.MustCompile(`(?m)(^|[\s{,])["']?kind["']?\s*:`)
)

// Detect reports whether data, which might as well be YAML or JSON, is for Rows.
func Detect(data []byte) bool {
	head, _, err := decode(data[:min(len(data), headBytes)])
	if err != nil {
		return errors.Is(err, errWorkbook)
	}
	h := surest(candidates(head))
	if h.rank < namesMore {
		return false
	}
	// A comment, or a file that a profile carries, may look like a header.
	return (h.below.row == 1 && !strings.ContainsAny(head[:1], "#{[-")) || (!yamlKind.MatchString(head) && !yamlKind.Match(data))
}

// Rows yields each row below the header that is not blank, or else what keeps it from being read.
// In a finding, Line is the row as a spreadsheet numbers it.
func Rows(data []byte) iter.Seq2[*Row, *api.Finding] {
	return func(yield func(*Row, *api.Finding) bool) {
		t, faults := open(data)
		for _, fault := range faults {
			if !yield(nil, &fault) {
				return
			}
		}
		if len(faults) > 0 {
			return
		}
		empty := t.headerFault(errNoRows)
		for !t.below.done() {
			row, fault := t.next()
			if row == nil && fault == nil {
				continue
			}
			if empty = nil; !yield(row, fault) {
				return
			}
		}
		if empty != nil {
			yield(nil, empty)
		}
	}
}

// table is a sheet whose header has been read.
type table struct {
	header
	headerRow int
	columns   []*column // by index; nil for one without a title
	titled    []*column
	name      *column
	guess     string // the encoding, until a row has warned of it
	cells     []string
}

func open(data []byte) (*table, []api.Finding) {
	text, guess, err := decode(data)
	t := &table{header: findHeader(text), guess: guess}
	switch {
	case err != nil:
	case trim(text) == "":
		err = errEmpty
	case t.rank == namesNothing:
		err = errNoHeader
	default:
		t.headerRow = t.below.row
		if faults := t.readTitles(); faults != nil {
			return nil, faults
		}
		if row := t.strayRow(t.name.index); row > 0 {
			return nil, []api.Finding{{Line: row, Column: letters(t.name.index), Message: errStray.Error()}}
		}
		return t, nil
	}
	return nil, []api.Finding{{Message: err.Error()}}
}

// next returns neither for a row that is blank, a comment, or the header again.
func (t *table) next() (*Row, *api.Finding) {
	var err error
	if t.cells, err = t.below.next(t.cells[:0]); err != nil {
		t.below.rest = "" // where the next row starts is anyone's guess
		return nil, t.fault(len(t.cells), err)
	}
	if t.isComment() || slices.EqualFunc(t.cells, t.titles, func(a, b string) bool { return trim(a) == trim(b) }) {
		return nil, nil
	}
	if t.isOtherHeader() {
		t.below.rest = "" // its rows would be read by the wrong titles
		return nil, t.fault(t.name.index, fmt.Errorf("is a second header, below that in row %d; give each table a file of its own", t.headerRow))
	}
	var cells []cell
	for i, raw := range t.cells {
		text := trim(raw)
		if text == "" {
			continue
		}
		if i >= len(t.columns) || t.columns[i] == nil {
			fault := t.fault(i, errNoTitle)
			if len(filled(t.cells)) == 1 {
				fault.Message += ifANote
			}
			return nil, fault
		}
		cells = append(cells, cell{t.columns[i], text, t.doubt(t.columns[i], raw)})
	}
	if cells == nil {
		return nil, nil
	}
	return &Row{Number: t.below.row, table: t, cells: cells}, nil
}

// isComment leaves the row of a machine whose first value is, say, the asset number #12.
func (t *table) isComment() bool {
	first := slices.IndexFunc(t.cells, func(cell string) bool { return trim(cell) != "" })
	return isRemark(t.cells) && (first == t.name.index || len(filled(t.cells)) == 1)
}

func (t *table) isOtherHeader() bool {
	if t.name.index >= len(t.cells) {
		return false
	}
	name := t.cells[t.name.index]
	return (fieldFor(name) != nil || standsForName(name)) && rankOf(t.cells) >= namesMore
}

// doubt is the warning for a cell that may not be read as it was meant.
func (t *table) doubt(c *column, raw string) (warning string) {
	switch {
	case t.guess != "" && strings.ContainsFunc(raw, func(char rune) bool { return char > unicode.MaxASCII }):
		warning, t.guess = "the file is not UTF-8, and is read as "+t.guess+"; if letters come out wrong, save it as UTF-8", ""
	case c.field == passwordField && trim(raw) != raw:
		warning = `the spaces around it are dropped; to keep them, write json:" text "`
	case c.variable != nil && localNumber.MatchString(trim(raw)) && !isAddress(trim(raw)):
		warning = `is read as it stands, not as a number in the spreadsheet's format; write a number as 1200 or json:1.5, and text as json:"1,5"`
	default:
		warning = c.doubt
	}
	return warning
}

func (t *table) fault(index int, err error) *api.Finding {
	return &api.Finding{Line: t.below.row, Column: letters(index), Message: err.Error()}
}

func (t *table) headerFault(err error) *api.Finding {
	first := slices.IndexFunc(t.titles, func(title string) bool { return trim(title) != "" })
	return &api.Finding{Line: t.headerRow, Column: letters(first), Message: err.Error()}
}
