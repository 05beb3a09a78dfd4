package explain

import (
	"fmt"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/wording"
	"github.com/firesteel/firesteel/server/internal/fence"
	"github.com/firesteel/firesteel/server/internal/timeline"
)

// For this long, a refusal of no known machine may be that of any which has not been heard.
const guessLifetime = 10 * time.Minute

// refusalSince returns a refusal by --boot-network that came during or after the last of boots, unless a fetch has
// succeeded since.
func (e *Explainer) refusalSince(boots []boot, macs []api.MAC) (fence.Refusal, bool) {
	refusal, found := e.Fence.Of(macs)
	if !found || len(boots) == 0 {
		return refusal, found
	}
	b := boots[len(boots)-1]
	fetched := b.last(func(event *timeline.Event) bool {
		return rank(event) > 1 && event.Step != api.StepOffer && event.Started().After(refusal.Time)
	})
	return refusal, fetched == nil && refusal.Time.After(b[0].Started())
}

func describeRefusal(r fence.Refusal) string {
	if r.Sure {
		return fmt.Sprintf("its address %s is outside --boot-network, so it was refused by %s; add its network to that flag, or move it", r.Address, r.Protocol)
	}
	return fmt.Sprintf("a request in its name from %s, which is outside --boot-network, was refused %s; if that was this machine, add its network to that flag",
		r.Address, wording.Ago(r.Time))
}

// addRefusal never lets a mere claim of the machine's MAC displace what the timeline shows.
func (e *Explainer) addRefusal(explanation *api.Explanation, boots []boot) {
	switch refusal, found := e.refusalSince(boots, explanation.MACs); {
	case !found:
		if latest, ok := e.Fence.Latest(); ok && len(boots) == 0 && time.Since(latest.Time) < guessLifetime {
			explanation.Cause += fmt.Sprintf("; or it is %s, which --boot-network refused %s", latest.Address, wording.Ago(latest.Time))
		}
	case refusal.Sure && explanation.Cause != "":
		explanation.Cause = describeRefusal(refusal)
	case explanation.Cause != "" && (len(boots) == 0 || explanation.LastBoot.Step == api.StepOffer):
		explanation.Cause = describeRefusal(refusal) + "; otherwise " + explanation.Cause
	default:
		explanation.Reasons = append(explanation.Reasons, describeRefusal(refusal))
	}
}
