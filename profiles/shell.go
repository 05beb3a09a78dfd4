package profiles

import (
	"regexp"

	"github.com/firesteel/firesteel/profiles/internal/tmpl"
)

var (
	harmlessInShell = regexp.MustCompile(`^[\w./:+=@,%-]*$`)
	quotedForShell  = regexp.MustCompile(`^'(?:[^']|'\\'')*'$`)
)

// checkShellValues refuses a value that a shell would not take as one word of text.
func checkShellValues(s *source, output tmpl.Output) *Fault {
	var place shellPlace
	for _, span := range output {
		switch {
		case span.Expression == "" || span.Encoding == tmpl.Indented || harmlessInShell.MatchString(span.Text):
		case !quotedForShell.MatchString(span.Text):
			return s.valueFault(span, "would not stay text in a shell; add | shellQuote, outside any quotes of your own")
		case place.within != 0 || place.escaped:
			return s.valueFault(span, "is quoted, and stands within quotes or a comment, which undoes that")
		}
		place.pass(span.Text)
	}
	return nil
}

// shellPlace follows a script just enough to know whether quotes would open here.
type shellPlace struct {
	within  rune // the quote that is open, # in a comment, or 0
	escaped bool
	inWord  bool
}

func (p *shellPlace) pass(text string) {
	for _, char := range text {
		switch {
		case p.escaped:
			p.escaped = false
		case p.within == '#':
			if char == '\n' {
				p.within = 0
			}
		case char == '\\' && p.within != '\'':
			p.escaped = true
		case char == p.within:
			p.within = 0
		case p.within == 0 && (char == '\'' || char == '"' || char == '`' || (char == '#' && !p.inWord)):
			p.within = char
		}
		p.inWord = char != ' ' && char != '\t' && char != '\n' && char != ';'
	}
}
