package sheet

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
)

// maxWidth is that of Excel and LibreOffice.
const maxWidth = 16_384

var (
	errQuote = errors.New(`a quote is not closed where the cell ends; within quotes, write " as ""`)
	errWidth = fmt.Errorf("the row has more than %d cells", maxWidth)
)

// scanner splits text into rows of cells. encoding/csv would not do: it drops the blank rows that a spreadsheet
// counts, and either refuses 19" in a cell or lets an open quote swallow the rows below.
type scanner struct {
	rest      string
	separator byte
	row       int // the number of the last one read
}

func (s *scanner) done() bool { return s.rest == "" }

// next appends the cells of a row to cells. An error is about the cell after those, and skips the rest of the line.
func (s *scanner) next(cells []string) ([]string, error) {
	s.row++
	for {
		text, rest, err := s.cell()
		if len(cells) == maxWidth {
			err = errWidth
		}
		if err != nil {
			_, s.rest, _ = strings.Cut(s.rest, "\n")
			return cells, err
		}
		cells, s.rest = append(cells, text), rest[min(1, len(rest)):]
		if rest == "" || rest[0] == '\n' {
			return cells, nil
		}
	}
}

// cell returns the next cell, and the text from its separator or line end on.
func (s *scanner) cell() (text, rest string, err error) {
	quoted, isQuoted := strings.CutPrefix(s.skipPadding(s.rest), `"`)
	if !isQuoted {
		end := 0
		for end < len(s.rest) && !s.ends(s.rest[end]) {
			end++
		}
		return s.rest[:end], s.rest[end:], nil
	}
	for end := 0; ; end += len(`""`) {
		quote := strings.IndexByte(quoted[end:], '"')
		if quote < 0 {
			return "", "", errQuote
		}
		if end += quote; strings.HasPrefix(quoted[end:], `""`) {
			continue
		}
		if rest = s.skipPadding(quoted[end+1:]); rest != "" && !s.ends(rest[0]) {
			return "", "", errQuote
		}
		return strings.ReplaceAll(quoted[:end], `""`, `"`), rest, nil
	}
}

func (s *scanner) ends(char byte) bool { return char == s.separator || char == '\n' }

func (s *scanner) skipPadding(text string) string {
	if s.separator == ' ' {
		return text
	}
	return strings.TrimLeft(text, " ")
}

// trim also removes the invisible characters that come with text copied from a web page, or with files joined by cat.
func trim(text string) string {
	return strings.TrimFunc(text, func(char rune) bool { return unicode.IsSpace(char) || unicode.Is(unicode.Cf, char) })
}

// letters names a column as a spreadsheet does: 0 is A, and 26 is AA.
func letters(index int) string {
	last := string(rune('A' + index%26))
	if index < 26 {
		return last
	}
	return letters(index/26-1) + last
}
