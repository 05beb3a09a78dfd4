package inventory

import (
	"maps"
	"slices"
	"strings"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/profiles"
	"github.com/firesteel/firesteel/server/internal/pki"
)

// maskedTicket is as long as a real one.
const maskedTicket = "TICKET-OF-THE-OPEN-ATTEMPT"

// Mask returns in with placeholders for its Secrets, its cluster's keys and its ticket. The rendering never has the real
// ones, so neither an encoding nor an error can show them.
func (v *View) Mask(in profiles.Input) profiles.Input {
	ofAttempt := v.State(in.Machine.Name).Work.Holds(in.Ticket)
	masked := in.Masked()
	if in.Ticket != "" && in.Ticket != profiles.SampleTicket {
		masked.Ticket = maskedTicket
	}
	masked.Node = func(host profiles.Host) (api.System, error) { return v.node(in.Machine, host, ofAttempt, v.maskedKeys) }
	return masked
}

// Shorter values are too likely to be ordinary words or numbers.
const shortestHidden = 6

// HideSecrets takes out of text each line of each Secret that the machine's templates name.
func (v *View) HideSecrets(text string, machine *api.Machine) string {
	profile := v.ProfileOf(machine)
	if state := v.State(machine.Name); state.Work != nil && state.Work.Purpose == api.PurposeInstall {
		profile = v.Pinned(state)
	}
	if profile == nil || !profile.ReadsSecrets(machine) {
		return text
	}
	var lines []string
	for secret := range each[*api.Secret](v, api.KindSecret) {
		if profile.Mentions(machine, secret.Name) {
			lines = append(lines, strings.Split(strings.Join(slices.Collect(maps.Values(secret.Data)), "\n"), "\n")...)
		}
	}
	slices.SortFunc(lines, func(a, b string) int { return len(b) - len(a) }) // one may be part of another
	for _, line := range lines {
		if line = strings.TrimSpace(line); len(line) >= shortestHidden {
			text = strings.ReplaceAll(text, line, profiles.Redacted)
		}
	}
	return text
}

func (v *View) maskedKeys(cluster *api.Cluster) (*pki.Keys, error) {
	keys, err := v.Keys(cluster)
	if err != nil {
		return nil, err
	}
	return keys.Masked(profiles.Redacted), nil
}
