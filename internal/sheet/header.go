package sheet

import (
	"cmp"
	"regexp"
	"slices"
)

// The header must lie within both.
const (
	headRows  = 100
	headBytes = 256 << 10
)

var (
	separatorLine = regexp.MustCompile(`^(?i)"?sep=([[:ascii:]])"?[,;\t ]*\n`)
	nameLike      = regexp.MustCompile(`^[[:alnum:]][\w.-]*$`)
)

// rank is how sure it is that a row is a header.
type rank int

const (
	namesNothing rank = iota
	namesOne          // a column of names or of MACs, as a title may seem to
	namesMore         // a column of names, and another that is known
	namesBoth         // names and MACs
)

// header is a row that names columns, under one separator.
type header struct {
	titles       []string
	rank         rank
	start, end   int // in the text
	above, below scanner
}

// candidates returns each row that may be the header, from the top. Of one row's readings, the likeliest is first.
func candidates(text string) (found []header) {
	separators, rare := ",;\t|", ": " // LibreOffice offers the rare ones, which also split titles and YAML
	if match := separatorLine.FindStringSubmatch(text); match != nil {
		text, separators, rare = text[len(match[0]):], match[1], "" // Excel shows no row for this line
	}
	for _, separator := range []byte(separators) {
		found = append(found, candidatesUnder(separator, text)...)
	}
	for _, separator := range []byte(rare) {
		if surest(found).rank < namesMore {
			found = append(found, slices.DeleteFunc(candidatesUnder(separator, text), func(h header) bool {
				return h.rank < namesBoth || !startsWithMAC(h.below)
			})...)
		}
	}
	slices.SortStableFunc(found, func(a, b header) int {
		if a.start == b.start && a.rank == namesOne && b.rank == namesOne {
			return len(b.titles) - len(a.titles)
		}
		return cmp.Or(a.start-b.start, int(b.rank-a.rank))
	})
	return found
}

func candidatesUnder(separator byte, text string) (found []header) {
	head := text[:min(len(text), headBytes)]
	for s := (scanner{rest: head, separator: separator}); !s.done() && s.row < headRows; {
		start := len(head) - len(s.rest)
		titles, err := s.next(nil)
		if err != nil || (s.done() && len(head) < len(text)) {
			continue
		}
		if rank, end := rankOf(titles), len(head)-len(s.rest); rank > namesNothing {
			found = append(found, header{titles, rank, start, end, scanner{text[:start], separator, 0}, scanner{text[end:], separator, s.row}})
		}
	}
	return found
}

// surest returns the first of the highest rank.
func surest(found []header) (best header) {
	for _, h := range found {
		if h.rank > best.rank {
			best = h
		}
	}
	return best
}

// findHeader takes the first candidate that is no title. Rank must not decide: the rows above a surer one would be lost.
func findHeader(text string) (first header) {
	for _, h := range candidates(text) {
		if first.rank == namesNothing || (h.start >= first.end && first.isTitleOf(h)) {
			first = h
		}
	}
	return first
}

// isTitleOf reports whether h, such as "Server" or "Name:,Zone A", only introduces the later one.
func (h header) isTitleOf(later header) bool {
	own, others := filled(h.titles), filled(later.titles)
	if len(own) == 1 {
		return len(others) > 1
	}
	below := h.below
	below.rest = below.rest[:later.start-h.end]
	if later.rank < h.rank || firstFilled(below, func(cells []string) bool { return !isRemark(cells) }) != nil {
		return false
	}
	if later.below.separator != h.below.separator {
		below.rest = h.below.rest[later.start-h.end:]
		cells, _ := below.next(nil)
		return len(cells) != len(h.titles) && (h.rank == namesOne || isRemark(h.titles))
	}
	return isRemark(h.titles) || (h.rank < namesBoth && len(own) < len(others))
}

// strayRow returns the number of a row above the header that may be a machine's, as after sorting, or else 0.
func (h header) strayRow(nameIndex int) int {
	for s := h.above; !s.done(); {
		cells, _ := s.next(nil)
		values := filled(cells)
		if isRemark(cells) || rankOf(cells) > namesNothing {
			continue
		}
		named := len(values) > 1 && (nameLike.MatchString(values[0]) || (nameIndex < len(cells) && nameLike.MatchString(trim(cells[nameIndex]))))
		if named || slices.ContainsFunc(values, isMACs) {
			return s.row
		}
	}
	return 0
}

// startsWithMAC tells a header with spaces for separators from a sentence about names and MACs.
func startsWithMAC(below scanner) bool {
	return slices.ContainsFunc(firstFilled(below, func([]string) bool { return true }), isMACs)
}

// firstFilled returns the first row that is not blank and counts, or nil.
func firstFilled(s scanner, counts func(cells []string) bool) []string {
	for !s.done() {
		if cells, _ := s.next(nil); len(filled(cells)) > 0 && counts(cells) {
			return cells
		}
	}
	return nil
}

func filled(cells []string) (values []string) {
	for _, cell := range cells {
		if cell = trim(cell); cell != "" {
			values = append(values, cell)
		}
	}
	return values
}

// isRemark reports whether a row's first value starts with #.
func isRemark(cells []string) bool {
	for _, cell := range cells {
		if cell = trim(cell); cell != "" {
			return cell[0] == '#' && !failedFormula.MatchString(cell)
		}
	}
	return false
}

func isMACs(cell string) bool {
	var d draft
	return d.readMACs(cell) == nil && d.macs != nil
}

func rankOf(titles []string) rank {
	var name, macs, other bool
	for _, title := range filled(titles) {
		switch f := fieldFor(title); {
		case f == nameField || standsForName(title):
			name = true
		case f == macsField:
			macs = true
		case f != nil || keyedTitle.MatchString(title):
			other = true
		case isMACs(title) || isAddress(title):
			return namesNothing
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
