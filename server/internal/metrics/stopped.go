package metrics

import (
	"maps"
	"sync"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/server/internal/explain"
	"github.com/firesteel/firesteel/server/internal/inventory"
)

// maxJudged bounds the work of one scrape. In a larger storm, the count lags by a few scrapes.
const maxJudged = 2500

// stoppedBoots counts them without judging every machine: a boot that has stopped or is complete stays so until
// its machine is heard again.
type stoppedBoots struct {
	explainer *explain.Explainer

	mu        sync.Mutex
	unsettled map[api.MAC]struct{}
	stopped   map[string]stop // by machine
}

type stop struct {
	mac  api.MAC
	step api.Step
}

func newStoppedBoots(explainer *explain.Explainer) *stoppedBoots {
	return &stoppedBoots{explainer: explainer, unsettled: map[api.MAC]struct{}{}, stopped: map[string]stop{}}
}

func (s *stoppedBoots) count(view *inventory.View) map[api.Step]int {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.Copy(s.unsettled, s.explainer.Timeline.TakeHeard())
	judged := 0
	for mac := range s.unsettled { // in a new order each time, so that all get their turn
		if judged++; judged > maxJudged {
			break
		}
		if machine := view.Owner(mac); machine == nil || s.judge(machine, mac) {
			delete(s.unsettled, mac)
		}
	}
	counts := map[api.Step]int{}
	for name, stop := range s.stopped {
		if owner := view.Owner(stop.mac); owner == nil || owner.Name != name {
			delete(s.stopped, name)
		} else {
			counts[stop.step]++
		}
	}
	return counts
}

// judge reports whether the machine's last boot is settled.
func (s *stoppedBoots) judge(machine *api.Machine, mac api.MAC) bool {
	delete(s.stopped, machine.Name)
	progress := s.explainer.Progress(machine.MACs)
	if progress != nil && progress.State == api.BootStopped {
		s.stopped[machine.Name] = stop{mac, progress.Step}
	}
	return progress == nil || progress.State != api.BootRunning
}
