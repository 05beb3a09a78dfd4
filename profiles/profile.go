// Package profiles renders a profile for one machine: its kernel arguments or iPXE script, its Ignition or
// cloud-init config, and the image to install.
package profiles

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/profiles/internal/tmpl"
)

// Input is the machine that a profile is rendered for.
type Input struct {
	Machine *api.Machine
	MAC     api.MAC // of the port that boots
	Arch    api.Arch
	Server  string // the URL of the boot files, without a final slash
	Secret  func(name, key string) (string, error)
	// Ticket is that of the attempt, for a profile with install.
	Ticket string
	// Private is set where the result goes only to an admin, or to whoever has shown the ticket.
	Private bool
}

// The causes of a Fault that callers may treat specially.
var (
	// ErrTime means that a template ran too long, which on a busy server may pass.
	ErrTime = tmpl.ErrTime
	// ErrLimit means that a template passed a limit on its steps or its size.
	ErrLimit = tmpl.ErrLimit
	// ErrSecretsHidden means that a template reads a Secret, and the profile does not allow that.
	ErrSecretsHidden = errors.New("reads a Secret, which anyone on the boot network could then fetch; " +
		"set exposeSecrets: true on the profile to accept that")
	// ErrNeedsTicket means that a config reads a Secret, and Input.Private is not set.
	ErrNeedsTicket = errors.New("reads a Secret, so it is served only with the ticket of an open attempt; `firesteel render` shows it")
	// ErrNoConfig means that neither the profile nor the machine has an Ignition config.
	ErrNoConfig = errors.New("the profile has no ignition, and the machine no snippets")
)

// Fault is an error or a warning about one field. It never holds the value of a Secret.
type Fault struct {
	InMachine bool   // the field is the machine's, not the profile's
	Field     string // such as boot.args[2]
	Line      int    // within the field's text; 0 if it has no one line
	Message   string
	Declined  bool // the template itself called fail

	cause error // set only where Message cannot hold a value
}

func (f *Fault) Error() string {
	if f.Line > 1 {
		return fmt.Sprintf("%s, line %d: %s", f.Field, f.Line, f.Message)
	}
	return f.Field + ": " + f.Message
}

func (f *Fault) Unwrap() error { return f.cause }

// Profile is a profile, ready to render. It is safe for concurrent use.
type Profile struct {
	spec                                *api.Profile
	kernel, script, ignition            *source
	initrds, args                       []*source
	image, digest                       *source
	commands                            []*source
	userData, vendorData, networkConfig *source
}

// New prepares spec, which must be valid and must not change afterwards. Each template is parsed at its
// first use.
func New(spec *api.Profile) *Profile {
	p := &Profile{spec: spec}
	switch {
	case spec.Script != "":
		p.script = newSource("script", spec.Script, spec.Verbatim)
	case spec.Boot != nil:
		p.setBoot(*spec.Boot, spec.Verbatim)
	default:
		p.setBoot(agentBoot, false)
	}
	if spec.Ignition != "" {
		p.ignition = newSource("ignition", spec.Ignition, spec.Verbatim)
	}
	if install := spec.Install; install != nil && install.Image != "" {
		p.image = newSource("install.image", install.Image, spec.Verbatim)
		p.digest = newSource("install.sha256", install.SHA256, spec.Verbatim)
		p.commands = newSources("install.beforeReboot", install.BeforeReboot, spec.Verbatim)
	}
	if cloud := spec.CloudInit; cloud != nil {
		p.userData = newSource("cloudInit.userData", cloud.UserData, spec.Verbatim)
		p.vendorData = newSource("cloudInit.vendorData", cloud.VendorData, spec.Verbatim)
		p.networkConfig = newSource("cloudInit.networkConfig", cloud.NetworkConfig, spec.Verbatim)
	}
	return p
}

func (p *Profile) setBoot(boot api.Boot, verbatim bool) {
	p.kernel = newSource("boot.kernel", boot.Kernel, verbatim)
	p.initrds = newSources("boot.initrd", boot.Initrd, verbatim)
	p.args = newSources("boot.args", boot.Args, verbatim)
}

// Spec returns the resource that p was made from.
func (p *Profile) Spec() *api.Profile { return p.spec }

// HasConfig reports whether machine gets an Ignition config under this profile.
func (p *Profile) HasConfig(machine *api.Machine) bool {
	return p != Agent && (p.ignition != nil || len(machine.Snippets) > 0)
}

// Mentions reports whether word stands in any template of the profile or of machine. If it does not, what
// their authors wrote cannot depend on the function or field of that name.
func (p *Profile) Mentions(machine *api.Machine, word string) bool {
	for _, s := range append(p.sources(), snippets(machine)...) {
		builtIn := p.spec.Boot == nil && p.script == nil && p.isInScript(s)
		if !s.verbatim && !builtIn && strings.Contains(s.text, word) {
			return true
		}
	}
	return false
}

// ReadsSecrets reports whether any template that machine gets calls secret.
func (p *Profile) ReadsSecrets(machine *api.Machine) bool {
	return slices.ContainsFunc(append(p.sources(), snippets(machine)...), func(s *source) bool {
		if s.verbatim || !strings.Contains(s.text, "secret") {
			return false
		}
		template, err := s.parse()
		return err != nil || template.Calls("secret")
	})
}

func (p *Profile) sources() []*source {
	var all []*source
	for _, s := range []*source{p.kernel, p.script, p.ignition, p.image, p.digest, p.userData, p.vendorData, p.networkConfig} {
		if s != nil {
			all = append(all, s)
		}
	}
	return slices.Concat(all, p.initrds, p.args, p.commands)
}

// isInScript reports whether s becomes part of the iPXE script, which is served without a ticket.
func (p *Profile) isInScript(s *source) bool {
	return s == p.kernel || s == p.script || slices.Contains(p.initrds, s) || slices.Contains(p.args, s)
}

func snippets(machine *api.Machine) []*source {
	sources := newSources("snippets", machine.Snippets, machine.Verbatim)
	for _, s := range sources {
		s.inMachine = true
	}
	return sources
}

// source is the text of one field.
type source struct {
	field     string
	inMachine bool
	text      string
	verbatim  bool
	parse     func() (*tmpl.Template, *tmpl.Error)
}

func newSource(field, text string, verbatim bool) *source {
	// Text that was pasted into JSON may bring its file's byte-order mark and line ends.
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
	return &source{field: field, text: text, verbatim: verbatim, parse: sync.OnceValues(func() (*tmpl.Template, *tmpl.Error) {
		if verbatim {
			return tmpl.Literal(text), nil
		}
		return tmpl.Parse(text)
	})}
}

func newSources(field string, texts []string, verbatim bool) []*source {
	sources := make([]*source, len(texts))
	for i, text := range texts {
		sources[i] = newSource(fmt.Sprintf("%s[%d]", field, i), text, verbatim)
	}
	return sources
}

func (s *source) fault(line int, format string, args ...any) *Fault {
	return &Fault{InMachine: s.inMachine, Field: s.field, Line: line, Message: fmt.Sprintf(format, args...)}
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
