package profiles

import (
	"errors"
	"slices"
	"strings"

	"github.com/firesteel/firesteel/api"
)

// Check finds the faults that a profile has whatever the machine, and returns its warnings. A text that
// needs a machine's own labels or variables, or a Secret, is checked up to that point.
func (p *Profile) Check() ([]*Fault, error) {
	warnings := p.InstallWarnings(nil)
	for _, s := range p.sources() {
		out := runPass(p, sampleInput(), func(r *rendering) (struct{}, *Fault) { return struct{}{}, r.check(s) })
		if out.fault != nil {
			return nil, out.fault
		}
		warnings = append(warnings, out.warnings...)
	}
	return warnings, nil
}

// CheckSnippets finds the faults in the syntax of machine's templates. It is for a machine without a profile.
func CheckSnippets(machine *api.Machine) error {
	for _, s := range snippets(machine) {
		if _, err := s.parse(); err != nil {
			return s.templateFault(err)
		}
	}
	return nil
}

// SampleTicket stands in for a ticket where no attempt is open. It is as long as a real one.
const SampleTicket = "TICKET-OF-THE-NEXT-ATTEMPT"

func sampleInput() Input {
	return Input{
		Machine: &api.Machine{Meta: api.Meta{Name: "sample"}},
		MAC:     api.MAC{0x02, 0, 0, 0, 0, 0x01},
		Arch:    api.AMD64,
		Server:  "http://192.0.2.1:8080",
		Ticket:  SampleTicket,
		Private: true,
		Secret:  func(string, string) (string, error) { return "", errors.New("no Secret is at hand") },
	}
}

func (r *rendering) check(s *source) *Fault {
	if _, err := s.parse(); err != nil {
		return s.templateFault(err)
	}
	output, fault := r.execute(s)
	if fault != nil && (errors.Is(fault, ErrLimit) || errors.Is(fault, ErrTime) || errors.Is(fault, ErrSecretsHidden) || errors.Is(fault, errSecretInImage)) {
		return fault
	}
	// With optional labels or variables left out, a good template may well give a bad or empty result.
	if fault != nil || (!s.verbatim && (strings.Contains(s.text, ".Labels") || strings.Contains(s.text, ".Vars"))) {
		text := output.String()
		return r.checkStart(s, text[:strings.LastIndex(text, "\n")+1])
	}
	return r.checkWhole(s)
}

func (r *rendering) checkWhole(s *source) (fault *Fault) {
	switch {
	case s == r.script:
		_, fault = r.renderScript()
	case s == r.ignition:
		_, fault = r.translate(s)
	case slices.Contains(r.args, s):
		_, fault = r.renderArgument(s)
	case s == r.image:
		var image Image
		if image, fault = r.renderImageAddress(); fault == nil && image.Asset == "" && r.digest.text == "" {
			fault = r.missingDigest()
		}
	case s == r.digest:
		_, fault = r.renderDigest()
	case slices.Contains(r.commands, s):
		_, fault = r.renderCommand(s)
	case s == r.userData, s == r.vendorData, s == r.networkConfig:
		_, fault = r.renderCloudText(s)
	default:
		_, fault = r.renderAddress(s)
	}
	return fault
}

// checkStart checks what the first lines of a text already tell.
func (r *rendering) checkStart(s *source, start string) *Fault {
	switch {
	case strings.TrimSpace(start) == "":
	case s == r.script:
		_, fault := trimScript(s, start)
		return fault
	case s == r.ignition:
		if version := declaredVersion(start); version != "" {
			_, fault := r.allowedSpec(s, version)
			return fault
		}
	}
	return nil
}
