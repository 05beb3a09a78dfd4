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

// The header must lie within both.
const (
	headRows  = 100
	headBytes = 256 << 10
)

var (
	errEmpty    = errors.New("there is no machine here: the sheet is empty")
	errNoHeader = fmt.Errorf("there is no header in the first %d rows: want a row that names the columns, such as name,mac,profile", headRows)
	errNoTitle  = errors.New("has a value, and its column has no header; name the column, or put a cell that holds the separator in quotes")

	separatorLine = regexp.MustCompile(`^(?i)"?sep=([[:ascii:]])"?[,;\t ]*\n`)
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
	h := findHeader(head)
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
		for len(faults) == 0 && !t.below.done() {
			if row, fault := t.next(); (row != nil || fault != nil) && !yield(row, fault) {
				return
			}
		}
	}
}

// rank is how sure it is that a row is the header.
type rank int

const (
	namesNothing rank = iota
	namesOne          // a column of names or of MACs, as a title may seem to
	namesMore         // a column of names, and another that is known
	namesBoth         // names and MACs
)

type header struct {
	titles []string
	rank   rank
	below  scanner
}

// findHeader returns the best row under any separator, and the first among equals.
func findHeader(text string) (best header) {
	separators, rare := ",;\t|", ": " // LibreOffice offers the rare ones, which also split titles and YAML
	if match := separatorLine.FindStringSubmatch(text); match != nil {
		text, separators, rare = text[len(match[0]):], match[1], "" // Excel shows no row for this line
	}
	head := text[:min(len(text), headBytes)]
	for i, separator := range []byte(separators + rare) {
		isRare := i >= len(separators)
		if isRare && best.rank >= namesMore {
			break
		}
		for s := (scanner{rest: head, separator: separator}); !s.done() && s.row < headRows; {
			titles, err := s.next(nil)
			if err != nil || (s.done() && len(head) < len(text)) {
				continue
			}
			found := header{titles, rankOf(titles), scanner{text[len(head)-len(s.rest):], separator, s.row}}
			if found.beats(best) && (!isRare || (found.rank == namesBoth && startsWithMAC(s))) {
				best = found
			}
			if found.rank == namesBoth {
				break
			}
		}
	}
	return best
}

// startsWithMAC tells a header with spaces for separators from a sentence about names and MACs.
func startsWithMAC(below scanner) bool {
	for !below.done() {
		if cells, _ := below.next(nil); trim(strings.Join(cells, "")) != "" {
			return slices.ContainsFunc(cells, func(cell string) bool {
				var d draft
				return d.readMACs(cell) == nil && d.macs != nil
			})
		}
	}
	return false
}

func (h header) beats(other header) bool {
	if h.rank != other.rank {
		return h.rank > other.rank
	}
	return h.rank == namesOne && len(h.titles) > len(other.titles)
}

func rankOf(titles []string) rank {
	var name, macs, other bool
	for _, title := range titles {
		switch f := fieldFor(title); {
		case f == nameField:
			name = true
		case f == macsField:
			macs = true
		case f != nil || keyedTitle.MatchString(trim(title)):
			other = true
		}
	}
	switch {
	case name && macs:
		return namesBoth
	case name && other:
		return namesMore
	case name || macs:
		return namesOne
	}
	return namesNothing
}

// table is a sheet whose header has been read.
type table struct {
	header
	columns []*column // by index; nil for one without a title
	titled  []*column
	name    *column
	guess   string // the encoding, until a row has warned of it
	cells   []string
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
		return t, t.readTitles()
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
	if first := trim(t.cells[0]); t.name.index == 0 && strings.HasPrefix(first, "#") && !failedFormula.MatchString(first) {
		return nil, nil
	}
	if slices.EqualFunc(t.cells, t.titles, func(a, b string) bool { return trim(a) == trim(b) }) {
		return nil, nil
	}
	var cells []cell
	for i, raw := range t.cells {
		text := trim(raw)
		if text == "" {
			continue
		}
		if i >= len(t.columns) || t.columns[i] == nil {
			return nil, t.fault(i, errNoTitle)
		}
		cells = append(cells, cell{t.columns[i], text, t.doubt(t.columns[i], raw)})
	}
	if cells == nil {
		return nil, nil
	}
	return &Row{Number: t.below.row, table: t, cells: cells}, nil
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
	}
	return warning
}

func (t *table) fault(index int, err error) *api.Finding {
	return &api.Finding{Line: t.below.row, Column: letters(index), Message: err.Error()}
}
