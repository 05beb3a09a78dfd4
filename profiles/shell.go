package profiles

import (
	"regexp"
	"strings"

	"github.com/firesteel/firesteel/profiles/internal/tmpl"
)

var (
	harmlessInShell = regexp.MustCompile(`^[\w./:+=@,%-]*$`)
	hereDocument    = regexp.MustCompile(`(?:^|[^<])<<-?\s*['"\\]?([^\s'";|&<>()]+)`)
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
		case place.within != 0 || place.escaped || place.until != "":
			return s.valueFault(span, "is quoted, and stands within quotes, a comment or a here-document, which undoes that")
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
	line    []rune
	until   string // the line that ends a here-document
}

func (p *shellPlace) endLine() {
	line := strings.TrimSpace(string(p.line))
	if p.line = p.line[:0]; p.until == line {
		p.until = ""
	} else if match := hereDocument.FindStringSubmatch(line); match != nil && p.until == "" {
		p.until = match[1]
	}
}

func (p *shellPlace) pass(text string) {
	for _, char := range text {
		if p.line = append(p.line, char); char == '\n' {
			p.endLine()
		}
		switch {
		case p.until != "":
			p.within = 0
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
