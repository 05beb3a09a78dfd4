// Package profiles renders a profile for one machine: its kernel arguments or iPXE script, its Ignition or
// cloud-init config, and the image to install or what its installer is told.
package profiles

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/catalogue"
	"github.com/firesteel/firesteel/profiles/internal/tmpl"
)

// Input is the machine that a profile is rendered for.
type Input struct {
	Machine *api.Machine
	MAC     api.MAC // of the port that boots
	Arch    api.Arch
	Server  string // the URL of the boot files, without a final slash
	// OtherServers are further such URLs, at which an attempt goes on if Server is lost.
	OtherServers []string
	Secret       func(name, key string) (string, error)
	// Node gives the files and units that make the machine a node. Only a profile that is in a cluster calls it.
	Node func(Host) (api.System, error)
	// Ticket is that of the attempt, for a profile with install.
	Ticket string
	// Private is set where the result goes only to an admin, or to whoever has shown the ticket.
	Private bool

	masked bool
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
	// ErrNoConfig means that the machine gets no such config or file under this profile.
	ErrNoConfig = errors.New("there is no such config")
)

// Fault is an error or a warning about one field. It never holds the value of a Secret.
type Fault struct {
	InMachine bool   // the field is the machine's, not the profile's
	InCluster bool   // the field is that of the machine's cluster
	Field     string // such as boot.args[2]
	Line      int    // within the field's text; 0 if it has no one line
	Message   string
	Declined  bool // the template itself called fail

	quotesNothing bool  // of the field's text
	cause         error // set only where Message cannot hold a value
}

func (f *Fault) Error() string {
	if f.Field == "" {
		return f.Message
	}
	if f.Line > 1 {
		return fmt.Sprintf("%s, line %d: %s", f.Field, f.Line, f.Message)
	}
	return f.Field + ": " + f.Message
}

func (f *Fault) Unwrap() error { return f.cause }

// Profile is a profile, ready to render. It is safe for concurrent use.
type Profile struct {
	spec *api.Profile
	os   *catalogue.Entry // nil without one
	// unfit is why the profile renders for no machine, or nil.
	unfit *Fault

	sources                             []*source // all that its author wrote
	kernel, shim, script, ignition      *source
	initrds, osArgs, args               []*source
	image, digest, answers              *source
	commands                            []*source
	userData, vendorData, networkConfig *source
	settings                            map[string]*source // of bootstrap, system and network, by field
	templates, installerFiles           map[string]*source // by name

	poolVars        api.Vars
	inCluster       bool
	clusterSnippets []*source

	ownerIgnition, ownerUserData []*source
}

// New prepares spec, which must be valid and must not change afterwards. Each template is parsed at its
// first use. Its os, if it has one, is an entry of the built-in catalogue.
func New(spec *api.Profile) *Profile { return NewIn(catalogue.Handle{}, spec) }

// NewIn is New with the daemon's own catalogue.
func NewIn(systems catalogue.Handle, spec *api.Profile) *Profile {
	p := &Profile{spec: spec, templates: map[string]*source{}}
	p.findOS(catalogue.Behind(systems))
	p.addBoot()
	if spec.Ignition != "" {
		p.ignition = p.add("ignition", spec.Ignition, confidential, checkBy((*rendering).translate))
	}
	if spec.Install != nil {
		p.addInstall(spec.Install)
	}
	cloud, checkCloudText := cmp.Or(spec.CloudInit, &api.CloudInit{}), checkBy((*rendering).renderCloudText)
	p.userData = p.add("cloudInit.userData", cloud.UserData, confidential, checkCloudText)
	p.vendorData = p.add("cloudInit.vendorData", cloud.VendorData, confidential, checkCloudText)
	p.networkConfig = p.add("cloudInit.networkConfig", cloud.NetworkConfig, confidential, checkCloudText)
	p.addSettings()
	for _, name := range slices.Sorted(maps.Keys(spec.Templates)) {
		p.templates[name] = p.add("templates."+name, spec.Templates[name], confidential, checkBy((*rendering).renderFile))
	}
	return p
}

// Spec returns the resource that p was made from.
func (p *Profile) Spec() *api.Profile { return p.spec }

// Mentions reports whether word stands in any template of the profile or of machine. If it does not, what
// their authors wrote cannot depend on the function or field of that name.
func (p *Profile) Mentions(machine *api.Machine, word string) bool {
	return p.anySource(machine, func(s *source) bool { return strings.Contains(s.text, word) })
}

// ReadsSecrets reports whether any template that machine gets calls secret, or it gets a cluster's keys or an owner's configs.
func (p *Profile) ReadsSecrets(machine *api.Machine) bool {
	return p.inCluster || p.hasOwnerConfigs() || p.anySource(machine, func(s *source) bool {
		if !strings.Contains(s.text, "secret") {
			return false
		}
		template, err := s.parse()
		return err != nil || template.Calls("secret")
	})
}

func (p *Profile) anySource(machine *api.Machine, matches func(*source) bool) bool {
	isOne := func(s *source) bool { return !s.verbatim && matches(s) }
	return slices.ContainsFunc(p.sources, isOne) || slices.ContainsFunc(machineSources(machine), isOne)
}
