package profiles

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/profiles/internal/tmpl"
)

// source is the text of one field.
type source struct {
	field     string
	inMachine bool
	inCluster bool
	entryFile string // the catalogue's file that has the text, if one does
	text      string
	verbatim  bool
	reach     reach
	parse     func() (*tmpl.Template, *tmpl.Error)
	check     check // for a source of the profile's author
	stencils  *stencils
}

// reach is who gets to see what a source comes out as, and so whether it may read a Secret.
type reach int

const (
	confidential reach = iota // it can be kept for whoever has the ticket
	inScript                  // it is part of the iPXE script, which is served without one
	shown                     // errors and events show it
)

// check renders a source by itself, for its faults.
type check func(*rendering, *source) *Fault

func checkBy[T any](step func(*rendering, *source) (T, *Fault)) check {
	return func(r *rendering, s *source) *Fault {
		_, fault := step(r, s)
		return fault
	}
}

func newSource(field, text string, verbatim bool) *source {
	return &source{field: field, text: text, verbatim: verbatim, stencils: new(stencils), parse: sync.OnceValues(func() (*tmpl.Template, *tmpl.Error) {
		if verbatim {
			return tmpl.Literal(text), nil
		}
		return tmpl.Parse(text)
	})}
}

// unpasted takes out the byte-order mark and the line ends that text may have brought into JSON from its file.
func unpasted(text string) string {
	return strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
}

func (p *Profile) add(field, text string, reach reach, check check) *source {
	s := newSource(field, unpasted(text), p.spec.Verbatim)
	s.reach, s.check = reach, check
	p.sources = append(p.sources, s)
	return s
}

func (p *Profile) addEach(field string, texts []string, reach reach, check check) []*source {
	sources := make([]*source, len(texts))
	for i, text := range texts {
		sources[i] = p.add(fmt.Sprintf("%s[%d]", field, i), text, reach, check)
	}
	return sources
}

// builtIn is a text of the program's or the catalogue's. Its faults are put down to the field that brought it in.
func builtIn(field, text string) *source {
	s := newSource(field, text, false)
	s.reach = inScript
	return s
}

func builtIns(field string, texts []string) []*source {
	sources := make([]*source, len(texts))
	for i, text := range texts {
		sources[i] = builtIn(field, text)
	}
	return sources
}

func snippets(machine *api.Machine) []*source {
	sources := make([]*source, len(machine.Snippets))
	for i, text := range machine.Snippets {
		sources[i] = newSource(fmt.Sprintf("snippets[%d]", i), unpasted(text), machine.Verbatim)
		sources[i].inMachine = true
	}
	return sources
}

func machineSources(machine *api.Machine) []*source {
	sources := snippets(machine)
	collect := func(field, text string) string {
		sources = append(sources, machineSetting(machine, field, text))
		return text
	}
	mapTexts(machine.System, "system", collect)
	mapTexts(machine.Network, "network", collect)
	return sources
}

// variesByMachine reports whether a sample machine may give s a value that no real one would.
func (s *source) variesByMachine() bool {
	return !s.verbatim && (strings.Contains(s.text, ".Labels") || strings.Contains(s.text, ".Vars"))
}

func (s *source) fault(line int, format string, args ...any) *Fault {
	if s.entryFile != "" {
		return &Fault{Field: s.field, Message: "in the catalogue's " + s.entryFile + ": " + tmpl.WithoutAdvice(fmt.Sprintf(format, args...))}
	}
	return &Fault{InMachine: s.inMachine, InCluster: s.inCluster, Field: s.field, Line: line, Message: fmt.Sprintf(format, args...)}
}

// plainFault is one whose message has nothing of the text in it.
func (s *source) plainFault(line int, format string, args ...any) *Fault {
	fault := s.fault(line, format, args...)
	fault.quotesNothing = true
	return fault
}

var errValue = errors.New("a value does not fit its place")

// valueFault blames the value in span, by its expression alone.
func (s *source) valueFault(span tmpl.Span, problem string) *Fault {
	fault := s.fault(span.Line, "the value of {{ %.80s }} %s", span.Expression, problem)
	fault.cause = errValue
	return fault
}

func (s *source) templateFault(err *tmpl.Error) *Fault {
	fault := s.fault(err.Line, "%s", err.Message)
	fault.cause, fault.Declined = err.Cause, err.Declined
	return fault
}
