package api

import (
	"fmt"
	"net/netip"
	"regexp"
	"strings"
)

// ClaimRequest asks for one available machine, on behalf of a program outside the daemon.
type ClaimRequest struct {
	AnyOf   []Selector   `json:"anyOf,omitempty" doc:"The machine matches at least one of these. Left out, any will do."`
	Prefer  []Preference `json:"prefer,omitempty" doc:"The one whose weights add up highest is taken, and among equals the one that has been free longest."`
	Profile string       `json:"profile" doc:"It must install a system that reads a config."`
	Format  ConfigFormat `json:"format,omitempty" enum:"ignition,cloud-config" doc:"Of the configs."`
	Configs []string     `json:"configs,omitempty" doc:"Merged over the profile's config in order. They are no templates, and are kept as Secrets are."`
}

// ConfigFormat is what an installed system reads at its first boot.
type ConfigFormat string

// The formats.
const (
	FormatIgnition    ConfigFormat = "ignition" // or Butane
	FormatCloudConfig ConfigFormat = "cloud-config"
)

// Claim is a machine that an owner holds.
type Claim struct {
	Owner     string       `json:"owner"`
	Machine   *Machine     `json:"machine"`
	Hostname  string       `json:"hostname,omitempty" doc:"The one that its config gives it."`
	Addresses []netip.Addr `json:"addresses,omitempty" doc:"Where its installed system reported from, or else its reservation."`
}

// ClaimsOptions changes how a machine is claimed or released for an owner, and how claims are resumed after a restore.
type ClaimsOptions struct {
	DryRun  bool   `query:"dryRun" doc:"Say what would be claimed and released, without doing it."`
	Confirm bool   `query:"confirm" doc:"Needed where any machine is to be claimed or released."`
	Plan    string `query:"plan" doc:"The plan of a dry run. The command is refused if it would now do anything else."`
}

// ProblemNoMachine is the Type of a Problem that says that no machine is free for a claim, or that an owner has none.
const ProblemNoMachine = "urn:firesteel:no-machine"

const (
	maxClaimTerms  = 64
	maxConfigs     = 8
	maxConfigBytes = 2 << 20
)

var ownerPattern = regexp.MustCompile(`^[a-z0-9][a-z0-9._:@-]{0,399}$`)

// Validate checks the request of owner, without quoting a config.
func (r *ClaimRequest) Validate(owner string) []Finding {
	var f findings
	if !ownerPattern.MatchString(owner) {
		f.add("owner", "want up to 400 small letters, digits and . _ : @ -, starting with a letter or digit")
	}
	f.checkName("profile", r.Profile)
	if r.AnyOf != nil && len(r.AnyOf) == 0 {
		f.add("anyOf", "is empty; for any machine, leave it out")
	}
	f.checkCount("anyOf", len(r.AnyOf), maxClaimTerms)
	for i, term := range r.AnyOf[:min(len(r.AnyOf), maxClaimTerms)] {
		field := fmt.Sprintf("anyOf[%d]", i)
		if strings.TrimSpace(string(term)) == "" { // as an unset variable leaves it
			f.add(field, "is empty; for any machine, leave anyOf out")
		}
		f.checkSelector(field, term)
	}
	f.checkPreferences(r.Prefer)
	if r.Format != FormatIgnition && r.Format != FormatCloudConfig && (r.Format != "" || len(r.Configs) > 0) {
		f.add("format", "use ignition or cloud-config")
	}
	f.checkCount("configs", len(r.Configs), maxConfigs)
	for i, config := range r.Configs[:min(len(r.Configs), maxConfigs)] {
		if field := fmt.Sprintf("configs[%d]", i); strings.TrimSpace(config) == "" {
			f.add(field, "is empty")
		} else if len(config) > maxConfigBytes {
			f.add(field, "is %d bytes long; the limit is 2 MiB", len(config))
		}
	}
	return f
}
