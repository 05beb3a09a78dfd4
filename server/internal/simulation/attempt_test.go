package simulation

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/bmc"
	. "github.com/firesteel/firesteel/internal/testkit"
)

const (
	config       = `ignition: '{"ignition": {"version": "3.0.0"}}'` + "\n"
	imageProfile = "kind: Profile\nname: p\n" + config +
		"install: {image: 'http://192.0.2.1/%d.img', sha256: 0000000000000000000000000000000000000000000000000000000000000000}\n"
)

// simulate runs test with a daemon, and a profile p that installs an image.
func simulate(t *testing.T, test func(*testing.T, *site)) {
	assets := newAssets(t)
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, assets)
		s.apply(imageProfile, 1)
		test(t, s)
	})
}

func (h *host) counts() (writes, powerOns int) {
	h.with(func() { writes, powerOns = h.writes, len(h.powerOns) })
	return writes, powerOns
}

func TestADaemonKilledAtAnyMomentFinishesWithOneInstall(t *testing.T) {
	// A short outage passes unseen. In a long one the firmware gives up, and has to be started again.
	for _, outage := range []time.Duration{time.Second, 3 * time.Minute} {
		moment, killed := 0, true
		for killed {
			moment++
			simulate(t, func(t *testing.T, s *site) {
				h := s.addHost("a", fmt.Sprintf(ipmi, "a"))
				h.switchOn()
				s.mu.Lock()
				s.killAt, killed = s.moments+moment, false
				s.mu.Unlock()
				_, err := s.command(api.VerbProvision, api.CommandOptions{Confirm: true}, "a")
				for range 2 * 3600 {
					if synctest.Wait(); s.current().isDead() {
						time.Sleep(outage)
						s.restart()
						if killed = true; err != nil { // the operator, who got no answer, asks again
							s.must(api.VerbProvision, "a")
						}
					}
					time.Sleep(time.Second)
				}
				writes, _ := h.counts()
				Equal(t, fmt.Sprintf("killed for %s at moment %d", outage, moment), fmt.Sprint(s.state("a").Phase, " ", writes), "provisioned 1")
			})
		}
		Equal(t, fmt.Sprint("the moments of an attempt, ", moment, ", cover its seven commits and four calls of the BMC"), moment > 22, true)
	}
}

func TestAMachineThatKeepsRestartingIsStoppedWithAReason(t *testing.T) {
	for crashes, want := range map[int]api.Phase{2: api.PhaseProvisioned, 99: api.PhaseFailed} {
		simulate(t, func(t *testing.T, s *site) {
			h := s.addHost("a", fmt.Sprintf(ipmi, "a"))
			h.with(func() { h.crashes = crashes })
			s.must(api.VerbProvision, "a")
			time.Sleep(20 * time.Minute)
			state := s.state("a")
			writes, _ := h.counts()
			Equal(t, "its phase and installs", fmt.Sprint(state.Phase, writes), fmt.Sprint(want, 3))
			if want == api.PhaseFailed {
				Contains(t, state.Reason, "booted the installer 3 times")
			}
		})
	}
}

func TestAMachineThatNeverBootsIsStartedThriceAndThenFails(t *testing.T) {
	simulate(t, func(t *testing.T, s *site) {
		h := s.addHost("a", fmt.Sprintf(ipmi, "a"))
		h.with(func() { h.lively = false })
		s.must(api.VerbProvision, "a")
		time.Sleep(59 * time.Minute)
		Equal(t, "before the deadline", s.state("a").Phase, api.PhaseProvisioning)
		time.Sleep(2 * time.Minute)
		Contains(t, s.state("a").Reason, "did not ask to boot from the network within 1h")
		_, powerOns := h.counts()
		Equal(t, "power-ons", powerOns, 3)
	})
}

func TestWithoutABMCTheDeadlineStartsAtTheFirstRequest(t *testing.T) {
	simulate(t, func(t *testing.T, s *site) {
		h := s.addHost("a", "")
		result, err := s.command(api.VerbProvision, api.CommandOptions{Confirm: true}, "a")
		Must(t, err)
		Contains(t, result.Effects[0].ManualStep, "boot from the network")
		s.request(http.MethodGet, "/ipxe?mac="+h.mac, "curl", "")
		time.Sleep(72 * time.Hour)
		Equal(t, "after three days", s.state("a").Work.Stage, api.StageWaiting)
		s.request(http.MethodGet, "/ipxe?mac="+h.mac, "iPXE", "")
		Equal(t, "the deadline", time.Until(s.state("a").Work.Deadline), time.Hour)
		time.Sleep(time.Hour)
		Equal(t, "an hour later", s.state("a").Phase, api.PhaseFailed)
	})
}

func TestAnInstalledSystemMayReportLate(t *testing.T) {
	simulate(t, func(t *testing.T, s *site) {
		h := s.addHost("a", fmt.Sprintf(ipmi, "a"))
		s.must(api.VerbProvision, "a")
		time.Sleep(4 * time.Minute)
		Equal(t, "its stage", s.state("a").Work.Stage, api.StageFirstBoot)
		h.switchOff()
		time.Sleep(time.Hour)
		Contains(t, s.state("a").Reason, "the installed system did not report")
		h.switchOn()
		time.Sleep(5 * time.Minute)
		writes, _ := h.counts()
		Equal(t, "its phase and installs", fmt.Sprint(s.state("a").Phase, " ", writes), "provisioned 1")
	})
}

func TestARackIsStaggeredAndADeadBMCHoldsNoOtherBack(t *testing.T) {
	simulate(t, func(t *testing.T, s *site) {
		var names []string
		for i := range 10 {
			names = append(names, fmt.Sprint("n", i))
			if h := s.addHost(names[i], fmt.Sprintf(ipmi, names[i])); i < 3 {
				h.with(func() { h.fault = fmt.Errorf("it is silent: %w", bmc.ErrTemporary) })
			}
		}
		_, err := s.command(api.VerbProvision, api.CommandOptions{Confirm: true, Stagger: api.Duration(5 * time.Second)}, names...)
		Must(t, err)
		time.Sleep(time.Minute)
		var starts []time.Time
		for i, name := range names {
			if s.hosts[name].with(func() { starts = append(starts, s.hosts[name].powerOns...) }); i < 3 {
				Contains(t, s.state(name).Reason, "cannot switch it off: it is silent")
			}
		}
		slices.SortFunc(starts, time.Time.Compare)
		Equal(t, "machines started", len(starts), 7)
		for i := 1; i < len(starts); i++ {
			Equal(t, "a gap of at least 5 s", starts[i].Sub(starts[i-1]) >= 5*time.Second, true)
		}
	})
}

func TestACancelSparesTheMachinesWhoseTurnHasNotCome(t *testing.T) {
	simulate(t, func(t *testing.T, s *site) {
		names := []string{"a", "b", "c"}
		for _, name := range names {
			s.addHost(name, fmt.Sprintf(ipmi, name))
		}
		s.must(api.VerbAdopt, names...)
		_, err := s.command(api.VerbProvision, api.CommandOptions{Confirm: true, Stagger: api.Duration(time.Minute)}, names...)
		Must(t, err)
		time.Sleep(10 * time.Second)
		s.must(api.VerbCancel, names...)
		time.Sleep(time.Hour)
		touched := 0
		for _, name := range names {
			Equal(t, "the phase of "+name, s.state(name).Phase, api.PhaseProvisioned)
			s.hosts[name].with(func() { touched += min(1, s.hosts[name].changes+s.hosts[name].writes) })
		}
		Equal(t, "machines touched", touched, 1)
	})
}

func TestARefusedPasswordIsNotTriedAgainAndDoesNotStopARelease(t *testing.T) {
	simulate(t, func(t *testing.T, s *site) {
		h := s.addHost("a", fmt.Sprintf(ipmi, "a"))
		h.with(func() { h.fault = errors.New("the password is wrong") })
		s.must(api.VerbProvision, "a")
		time.Sleep(time.Hour)
		Contains(t, s.state("a").Reason, "the password is wrong")
		h.with(func() { Equal(t, "calls", h.changes, 1) })
		s.must(api.VerbRelease, "a")
		time.Sleep(time.Minute)
		Equal(t, "its phase", s.state("a").Phase, api.PhaseAvailable)
		Contains(t, s.state("a").Warning, "may still be running")
	})
}
