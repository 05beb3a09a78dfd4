package profiles

import (
	"cmp"
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"github.com/firesteel/firesteel/profiles/internal/tmpl"
)

// rendering is one pass over a profile's templates.
type rendering struct {
	*Profile
	Input
	env      tmpl.Env
	warnings []*Fault
	current  atomic.Pointer[source] // for a fault that comes from outside the pass

	readSecret, lookupFailed bool
	// unknown, in a check without a machine, collects the fields whose values only a machine could give.
	unknown map[string]bool
}

func (p *Profile) newRendering(in Input) *rendering {
	labels := make(map[string]any, len(in.Machine.Labels)) // the type that Sprig's functions take
	for key, value := range in.Machine.Labels {
		labels[key] = value
	}
	r := &rendering{Profile: p, Input: in}
	r.current.Store(cmp.Or(p.kernel, p.script, p.userData))
	r.env = tmpl.Env{Secret: r.secret, Deadline: time.Now().Add(tmpl.MaxTime), Data: map[string]any{
		"Name":   in.Machine.Name,
		"MAC":    in.MAC.String(),
		"Arch":   string(in.Arch),
		"Labels": labels,
		"Vars":   overlay(overlay(overlay(map[string]any{}, p.spec.Vars), p.poolVars), in.Machine.Vars),
		"Server": in.Server,
	}}
	r.env.TemplateURL = r.templateURL
	if p.spec.Install != nil {
		r.env.Data["ReportURL"] = in.reportURL()
	}
	if p.spec.Install != nil || p.os != nil {
		r.env.Data["ConfigURL"] = in.configURL()
	}
	r.env.Data["NoCloudURL"] = in.folderURL("nocloud") + "/"
	if p.os != nil {
		r.env.Data["OS"] = r.osValues()
	}
	return r
}

// overlay copies values over base, maps into maps. It shares nothing with values, which a template could change.
func overlay(base, values map[string]any) map[string]any {
	for key, value := range values {
		under, bothMaps := base[key].(map[string]any)
		if over, isMap := value.(map[string]any); isMap && bothMaps {
			overlay(under, over)
		} else {
			base[key] = tmpl.Clone(value)
		}
	}
	return base
}

var errSecretShown = errors.New("cannot come from a Secret, since errors and events show it")

func (r *rendering) secret(name, key string) (string, error) {
	switch s := r.current.Load(); {
	case s.reach == shown:
		return "", errSecretShown
	case r.spec.ExposeSecrets:
	case r.spec.Install == nil || s.reach == inScript:
		return "", ErrSecretsHidden
	case !r.Private:
		return "", ErrNeedsTicket
	}
	value, err := r.Secret(name, key)
	r.readSecret, r.lookupFailed = r.readSecret || err == nil, err != nil
	return value, err
}

// execute runs one template. With a fault comes the output up to that point.
func (r *rendering) execute(s *source) (tmpl.Output, *Fault) {
	r.current.Store(s)
	template, err := s.parse()
	if err != nil {
		return nil, s.templateFault(err)
	}
	output, err := template.Execute(r.env)
	if err == nil {
		return output, nil
	}
	if field, _, _ := strings.Cut(err.Message, " is not set"); field == ".ReportURL" || field == ".ConfigURL" {
		err.Message = field + " is set only for a profile with install; add install: {}, or an installer would run at every network boot"
	}
	return output, s.templateFault(err)
}

// pass is the outcome of one rendering.
type pass[T any] struct {
	result     T
	fault      *Fault
	warnings   []*Fault
	readSecret bool
	mayLeak    bool // the fault's message may hold a value
}

// runPass runs step until the deadline. Butane, and a single call of a function, cannot be interrupted;
// the limits on their input keep them short, and they are left to finish alone.
func runPass[T any](p *Profile, in Input, step func(*rendering) (T, *Fault)) pass[T] {
	if version := p.spec.MaxIgnitionVersion; version != "" && findSpec(version) < 0 {
		return pass[T]{fault: &Fault{Field: "maxIgnitionVersion", Message: unknownSpec(version)}}
	}
	if fault := p.misfit(in); fault != nil {
		return pass[T]{fault: fault}
	}
	r, done := p.newRendering(in), make(chan pass[T], 1)
	go func() {
		var out pass[T]
		defer func() {
			if cause := recover(); cause != nil {
				out.fault = r.current.Load().fault(0, "cannot be rendered: %v", cause)
			}
			out.warnings, out.readSecret = r.warnings, r.readSecret
			out.mayLeak = out.fault != nil && (out.fault.cause == nil || r.lookupFailed) // a name may be made from a value
			done <- out
		}()
		out.result, out.fault = step(r)
	}()
	timer := time.NewTimer(time.Until(r.env.Deadline))
	defer timer.Stop()
	select {
	case out := <-done:
		return out
	case <-timer.C:
		return pass[T]{fault: r.current.Load().templateFault(&tmpl.Error{Message: ErrTime.Error(), Cause: ErrTime})}
	}
}

// Redacted stands in for what is secret.
const Redacted = "REDACTED"

// Masked returns in with a stand-in for the value of each Secret, and for an owner's configs.
func (in Input) Masked() Input {
	lookUp := in.Secret
	in.masked = true
	in.Secret = func(name, key string) (string, error) {
		_, err := lookUp(name, key)
		return Redacted, err
	}
	return in
}

// render runs step, and keeps Secrets out of what it reports. Parsers and functions quote their input in
// part, and a template may have encoded it, so no search of the message would do. Instead the messages
// are taken from a second, masked pass.
func render[T any](p *Profile, in Input, step func(*rendering) (T, *Fault)) (T, []*Fault, error) {
	out := runPass(p, in, step)
	if out.readSecret && (out.mayLeak || len(out.warnings) > 0) {
		masked := runPass(p, in.Masked(), step)
		out.warnings = masked.warnings
		switch {
		case !out.mayLeak:
		case masked.fault != nil && masked.fault.Field == out.fault.Field && masked.fault.Line == out.fault.Line:
			out.fault = masked.fault
		default:
			out.fault.Message = "a Secret's value does not fit here; the details are withheld, since they may show it"
		}
	}
	if out.fault != nil {
		var none T
		return none, nil, out.fault
	}
	return out.result, out.warnings, nil
}
