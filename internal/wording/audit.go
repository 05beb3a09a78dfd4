package wording

import (
	"fmt"
	"strings"

	"github.com/firesteel/firesteel/api"
)

// Touched reads as: profile worker updated (revision 3); machine node1, node2, node3 and 9 more provisioning.
func Touched(groups []api.Touched) string {
	const shown = 3
	var parts []string
	for _, group := range groups {
		names := group.Names[:min(len(group.Names), shown)]
		text := strings.ToLower(group.Kind) + " " + strings.Join(names, ", ")
		if more := group.Count - len(names); more > 0 {
			text += fmt.Sprintf(" and %d more", more)
		}
		if text += " " + group.How; group.Revision > 1 {
			text += fmt.Sprintf(" (revision %d)", group.Revision)
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, "; ")
}
