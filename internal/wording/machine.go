package wording

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/firesteel/firesteel/api"
)

// MACs lists them, with separator between.
func MACs(macs []api.MAC, separator string) string {
	texts := make([]string, len(macs))
	for i, mac := range macs {
		texts[i] = mac.String()
	}
	return strings.Join(texts, separator)
}

// PhaseNotes is what a machine's phase does not tell, or "".
func PhaseNotes(machine *api.Machine) string {
	status := machine.Status
	var notes []string
	if attempt := status.Attempt; attempt != nil && attempt.Purpose == api.PurposeInstall {
		notes = append(notes, string(attempt.Stage))
	} else if attempt != nil {
		notes = append(notes, string(attempt.Purpose), string(attempt.Stage))
	} else if status.Pending != "" {
		notes = append(notes, string(status.Pending))
	}
	if status.Released {
		notes = append(notes, "released")
	}
	if machine.Protected {
		notes = append(notes, "protected")
	}
	return strings.Join(notes, ", ")
}

// Outdated says what a machine runs if that is not the latest of its profile, and is otherwise "".
func Outdated(machine *api.Machine) string {
	switch running := machine.Status.Running; {
	case running == nil || !running.Outdated:
		return ""
	case running.OldSettings:
		return "old pool or cluster settings"
	case strings.EqualFold(running.Profile, cmp.Or(machine.Profile, machine.Status.Profile)):
		return fmt.Sprintf("runs old revision %d", running.Revision)
	default:
		return fmt.Sprintf("runs %s, revision %d", running.Profile, running.Revision)
	}
}
