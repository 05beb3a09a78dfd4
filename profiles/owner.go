package profiles

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/catalogue"
	"github.com/firesteel/firesteel/profiles/internal/firstboot"
)

// ForOwner returns p with the configs of whoever has claimed a machine. They are no templates, and are as secret as a cluster's keys.
func (p *Profile) ForOwner(format api.ConfigFormat, configs []string) *Profile {
	owned := *p
	for i, text := range configs {
		s := newSource(fmt.Sprintf("the claim's configs[%d]", i), unpasted(text), true)
		if format == api.FormatIgnition {
			owned.ownerIgnition = append(owned.ownerIgnition, s)
		} else {
			owned.ownerUserData = append(owned.ownerUserData, s)
		}
	}
	if p.unfit == nil {
		owned.unfit = owned.checkOwned()
	}
	return &owned
}

func (p *Profile) hasOwnerConfigs() bool { return len(p.ownerIgnition)+len(p.ownerUserData) > 0 }

func (p *Profile) checkOwned() *Fault {
	readsIgnition, readsCloudInit := p.ignition != nil, p.spec.CloudInit != nil
	if p.os != nil {
		readsIgnition, readsCloudInit = p.os.Config == catalogue.Ignition, p.os.Config == catalogue.CloudInit
	}
	switch {
	case p.spec.Install == nil:
		return &Fault{Field: "install", Message: "is missing, and a machine that is claimed for an owner is installed on its disk"}
	case p.hasOwnerConfigs() && !p.configIsForDisk():
		return &Fault{Field: "install", Message: "needs an image or an os: an installer of the profile's own would not hand the claim's configs on"}
	case len(p.ownerIgnition) > 0 && readsCloudInit && !readsIgnition:
		return &Fault{Message: "its system reads cloud-init, and the claim's configs are Ignition"}
	case len(p.ownerUserData) > 0 && readsIgnition && !readsCloudInit:
		return &Fault{Message: "its system reads Ignition, and the claim's configs are cloud-config"}
	}
	return nil
}

var unusedKey = regexp.MustCompile(`(?i)unused key`)

// renderOwners renders an owner's configs by step, or has placeholder for each in a masked pass. Parsers quote their
// input, so their warnings are dropped, and their errors give only the line.
func renderOwners[T any](r *rendering, sources []*source, placeholder, validator string, step func(*source) (T, *Fault)) (results []T, _ *Fault) {
	if len(sources) > 0 && !r.Private {
		return nil, &Fault{Field: "system", Message: "holds its owner's config; it " + ErrNeedsTicket.Error(), cause: ErrNeedsTicket}
	}
	before := r.warnings
	defer func() { r.warnings = before }()
	for _, s := range sources {
		if r.masked {
			s = newSource(s.field, placeholder, true)
		}
		result, fault := step(s)
		// What is under such a key would be lost without a word.
		if at := slices.IndexFunc(r.warnings[len(before):], func(w *Fault) bool { return unusedKey.MatchString(w.Message) }); fault == nil && at >= 0 {
			fault = s.plainFault(r.warnings[len(before)+at].Line, "has a key that its spec does not know; %s names it", validator)
		}
		if fault != nil {
			if !fault.quotesNothing {
				fault.Message = "is not valid; the details are withheld, since they may show it, so check it with " + validator
			}
			return nil, fault
		}
		results = append(results, result)
	}
	return results, nil
}

const maskedIgnition = `{"ignition":{"version":"3.0.0"},"storage":{"files":[{"path":"/config-of-its-owner","contents":{"source":"data:,` + Redacted + `"}}]}}`

func (r *rendering) translateOwners() ([]part, *Fault) {
	return renderOwners(r, r.ownerIgnition, maskedIgnition, "ignition-validate or butane", r.translate)
}

// withOwnersUserData puts the owner's parts after own, which may be empty.
func (r *rendering) withOwnersUserData(own string) (string, *Fault) {
	parts, fault := renderOwners(r, r.ownerUserData, "#cloud-config\n# "+Redacted+"\n", "cloud-init schema", func(s *source) (string, *Fault) {
		// An archive within would replace the lists of the parts before it.
		starts := func(header string) bool { return strings.HasPrefix(strings.TrimSpace(s.text), header) }
		if !slices.ContainsFunc([]string{"#cloud-config", "## template: jinja", "#!"}, starts) {
			return "", s.plainFault(1, "must start with #cloud-config, ## template: jinja or #!")
		}
		return r.renderCloudText(s)
	})
	if fault != nil || len(parts) == 0 {
		return own, fault
	}
	return firstboot.Extend(own, parts...), nil
}

// Hostname is the one that the machine's config gives it, short of what Ignition or cloud-init text of an author's does.
func (p *Profile) Hostname(in Input) (string, error) {
	name, _, err := render(p, in, (*rendering).renderHostname)
	return name, err
}
