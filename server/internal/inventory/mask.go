package inventory

import (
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

func (v *View) maskedKeys(cluster *api.Cluster) (*pki.Keys, error) {
	keys, err := v.Keys(cluster)
	if err != nil {
		return nil, err
	}
	return keys.Masked(profiles.Redacted), nil
}
