package explain

import (
	"maps"
	"sync"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/server/internal/inventory"
)

// maxJudged bounds the work of one call of Stopped. In a larger storm, its result lags by a few calls.
const maxJudged = 2500

// stoppedBoots finds them without judging every machine: a boot that has stopped or is complete stays so until
// its machine is heard again.
type stoppedBoots struct {
	mu        sync.Mutex
	unsettled map[api.MAC]struct{}
	stopped   map[string]stop // by machine
}

type stop struct {
	mac  api.MAC
	step api.Step
}

// Stopped gives the last step of each machine whose last boot has stopped, by the machine's name.
func (e *Explainer) Stopped(view *inventory.View) map[string]api.Step {
	s := &e.stoppedBoots
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped == nil {
		s.unsettled, s.stopped = map[api.MAC]struct{}{}, map[string]stop{}
	}
	maps.Copy(s.unsettled, e.Timeline.TakeHeard())
	judged := 0
	for mac := range s.unsettled { // in a new order each time, so that all get their turn
		if judged++; judged > maxJudged {
			break
		}
		if machine := view.Owner(mac); machine == nil || s.note(machine.Name, mac, e.Progress(machine.MACs)) {
			delete(s.unsettled, mac)
		}
	}
	steps := make(map[string]api.Step, len(s.stopped))
	for name, stop := range s.stopped {
		if owner := view.Owner(stop.mac); owner == nil || owner.Name != name {
			delete(s.stopped, name)
		} else {
			steps[name] = stop.step
		}
	}
	return steps
}

// note reports whether the machine's last boot is settled.
func (s *stoppedBoots) note(machine string, mac api.MAC, progress *api.Progress) bool {
	delete(s.stopped, machine)
	if progress != nil && progress.State == api.BootStopped {
		s.stopped[machine] = stop{mac, progress.Step}
	}
	return progress == nil || progress.State != api.BootRunning
}
