package controller

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/firesteel/firesteel/capi/api/v1alpha1"
	"github.com/firesteel/firesteel/internal/selector"
	. "github.com/firesteel/firesteel/internal/testkit"
)

func FuzzAHardwareSelectorKeepsItsMeaning(f *testing.F) {
	f.Add(`{"rack": "r1", "cores": 4, "matchLabels": {"a b": "c,d"}, "matchExpressions": [{"key": "k", "operator": "In", "values": ["x"]}]}`)
	f.Add(`{"required": [{"labelSelector": {"matchExpressions": [{"key": "n", "operator": "Gt", "values": ["3"]}]}}],
		"preferred": [{"weight": 5, "hardwareAffinityTerm": {"labelSelector": {"matchLabels": {"a": "b"}}}}]}`)
	f.Fuzz(func(t *testing.T, data string) {
		var read, again v1alpha1.HardwareSelector
		if json.Unmarshal([]byte(data), &read) != nil {
			return
		}
		anyOf, prefer, err := selectorsOf(&read, "")
		if err != nil {
			return
		}
		written, err := json.Marshal(read)
		Must(t, err)
		Must(t, json.Unmarshal(written, &again))
		anyOfAgain, preferAgain, err := selectorsOf(&again, "")
		Must(t, err)
		Equal(t, "written and read again", fmt.Sprint(anyOfAgain, preferAgain), fmt.Sprint(anyOf, prefer))
		for _, term := range anyOf {
			// The daemon may refuse a term. It must not take one that asks for a label as matching without any.
			if parsed, err := selector.Parse(string(term)); err == nil && len(read.Labels)+len(read.MatchLabels) > 0 {
				Equal(t, string(term)+" matches a machine without labels", parsed.Matches(nil), false)
			}
		}
	})
}
