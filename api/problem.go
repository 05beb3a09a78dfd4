package api

import (
	"fmt"
	"strings"
)

// Problem is an error reply, as in RFC 9457.
type Problem struct {
	Type   string    `json:"type,omitempty" doc:"Set for a problem that programs may want to tell from others."`
	Title  string    `json:"title"`
	Status int       `json:"status"`
	Detail string    `json:"detail"`
	Errors []Finding `json:"errors,omitempty"`
	Plan   string    `json:"plan,omitempty" doc:"Set where a write lacks only its confirmation. Pass it back with confirm, so that nothing else is done."`
}

// Error gives a line to each finding, and then the detail.
func (p *Problem) Error() string {
	var text strings.Builder
	for _, finding := range p.Errors {
		text.WriteString(finding.String() + "\n")
	}
	return text.String() + p.Detail
}

// Finding is an error or a warning about one place in the input.
type Finding struct {
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Column  string `json:"column,omitempty" doc:"In a spreadsheet, as in C. line is then the row."`
	Kind    Kind   `json:"kind,omitempty"`
	Name    string `json:"name,omitempty"`
	Field   string `json:"field,omitempty" doc:"A path such as boot.args[2]."`
	Machine string `json:"machine,omitempty" doc:"The machine that a template was rendered for."`
	Message string `json:"message"`
}

// String reads as: workers.yaml:14: profile "worker": ignition: for machine "node7": what is wrong.
func (f Finding) String() string {
	var parts []string
	switch {
	case f.Column != "":
		if f.File != "" {
			parts = append(parts, f.File)
		}
		parts = append(parts, fmt.Sprintf("row %d, column %s", f.Line, f.Column))
	case f.File != "" && f.Line > 0:
		parts = append(parts, fmt.Sprintf("%s:%d", f.File, f.Line))
	case f.File != "":
		parts = append(parts, f.File)
	case f.Line > 0:
		parts = append(parts, fmt.Sprintf("line %d", f.Line))
	}
	if f.Name != "" {
		parts = append(parts, fmt.Sprintf("%s %.253q", f.Kind.Singular(), f.Name))
	} else if f.Kind != "" {
		parts = append(parts, f.Kind.Singular())
	}
	if f.Field != "" {
		parts = append(parts, f.Field)
	}
	if f.Machine != "" {
		parts = append(parts, fmt.Sprintf("for machine %q", f.Machine))
	}
	return strings.Join(append(parts, f.Message), ": ")
}
