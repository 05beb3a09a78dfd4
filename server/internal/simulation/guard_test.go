package simulation

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/firesteel/firesteel/api"
	. "github.com/firesteel/firesteel/internal/testkit"
)

// ownProfile has an installer that cannot report, and a system that can.
const ownProfile = "kind: Profile\nname: p\ninstall: {}\n" + config + "boot: {kernel: /assets/vmlinuz, args: ['coreos.inst.ignition_url={{ .ConfigURL }}']}"

// netboots boots h's firmware that often, ten minutes apart, and returns the report URL of each installer that it got.
func (h *host) netboots(times int) (urls []string) {
	for range times {
		if _, script := h.site.request(http.MethodGet, "/ipxe?mac="+h.mac, "iPXE", ""); reportArgument.MatchString(script) {
			urls = append(urls, reportArgument.FindStringSubmatch(script)[1])
		}
		time.Sleep(10 * time.Minute)
	}
	return urls
}

func (s *site) plan(verb api.Verb, wipe bool) api.Effect {
	s.t.Helper()
	result, err := s.command(verb, api.CommandOptions{DryRun: true, Wipe: wipe}, "a")
	if err != nil {
		s.t.Fatalf("%s: %v", verb, err)
	}
	return result.Effects[0]
}

func TestAnInstallerThatCannotReportBootsOnce(t *testing.T) {
	for _, full := range []bool{false, true} {
		simulate(t, func(t *testing.T, s *site) {
			s.apply(ownProfile)
			h := s.addHost("a", "")
			s.must(api.VerbProvision, "a")
			s.with(func() { s.full = full })
			urls := h.netboots(20)
			Equal(t, fmt.Sprint("installers, with a full disk: ", full), len(urls), 1)
			s.with(func() { s.full = false })
			time.Sleep(time.Minute)
			Equal(t, "its phase", s.state("a").Phase, api.PhaseFailed)
			s.request(http.MethodPost, urls[0]+"/booted", "", "")
			Equal(t, "after a late report", fmt.Sprint(s.state("a").Phase, " ", s.state("a").Installed.Profile), "provisioned p")
		})
	}
}

func TestAnInstallerOfOnesOwnIsNotServedBeforeItsMachinesTurn(t *testing.T) {
	simulate(t, func(t *testing.T, s *site) {
		s.apply(ownProfile)
		for _, name := range []string{"a", "b"} {
			s.addHost(name, fmt.Sprintf(ipmi, name)).lively = false
		}
		_, err := s.command(api.VerbProvision, api.CommandOptions{Confirm: true, Stagger: api.Duration(time.Hour)}, "a", "b")
		Must(t, err)
		time.Sleep(time.Minute)
		second := map[bool]string{true: "a", false: "b"}[s.state("a").Work.Stage == api.StageStopping]
		Equal(t, "before its turn", len(s.hosts[second].netboots(6)), 0)
		Equal(t, "after it", len(s.hosts[second].netboots(2)), 1)
	})
}

func TestACommitInDoubtIsSeenAtOnce(t *testing.T) {
	simulate(t, func(t *testing.T, s *site) {
		names := []string{"a", "b"}
		for _, name := range names {
			s.addHost(name, fmt.Sprintf(ipmi, name))
		}
		s.must(api.VerbAdopt, names...)
		for _, verb := range []api.Verb{api.VerbProvision, api.VerbCancel} {
			s.with(func() { s.doubtful = true })
			options := api.CommandOptions{Confirm: true}
			if verb == api.VerbProvision {
				options.Stagger = api.Duration(time.Minute)
			}
			_, err := s.command(verb, options, names...)
			s.with(func() { s.doubtful = false })
			Fails(t, err, "may have taken effect")
			Equal(t, "an attempt after "+string(verb), s.state("a").Work != nil, verb == api.VerbProvision)
			time.Sleep(time.Second)
		}
		time.Sleep(time.Hour)
		s.restart()
		time.Sleep(time.Hour)
		touched := 0
		for _, h := range s.hosts {
			h.with(func() { touched += min(1, h.changes) + h.writes })
		}
		Equal(t, "the machine whose turn had come, and no install", touched, 1)
	})
}

func TestAFailureBeforeAnyInstallerKeepsTheGuardsOfAMachineInService(t *testing.T) {
	simulate(t, func(t *testing.T, s *site) {
		h := s.addHost("a", fmt.Sprintf(ipmi, "a"))
		s.must(api.VerbProvision, "a")
		time.Sleep(10 * time.Minute)
		h.with(func() { h.fault = errors.New("the password is wrong") })
		for range 2 {
			s.must(api.VerbProvision, "a")
			time.Sleep(time.Minute)
			Equal(t, "its phase", s.state("a").Phase, api.PhaseFailed)
			Equal(t, "an inspection asks", s.plan(api.VerbInspect, false).NeedsConfirm, true)
		}
		_, err := s.command(api.VerbAccept, api.CommandOptions{}, "a")
		Fails(t, err, "may be in service")
		s.must(api.VerbAdopt, "a")
		Equal(t, "its disk", s.state("a").Installed.Disk.Serial, "S1")

		s.apply("kind: Profile\nname: p\nboot: {kernel: /assets/vmlinuz}")
		s.must(api.VerbProvision, "a")
		time.Sleep(time.Minute)
		Equal(t, "after a restart that failed", s.state("a").Phase, api.PhaseProvisioned)
	})
}

func TestAMachineIsIntactUntilTheAgentSaysThatItWrites(t *testing.T) {
	for _, line := range []string{"", "writing"} {
		simulate(t, func(t *testing.T, s *site) {
			h := s.addHost("a", fmt.Sprintf(ipmi, "a"))
			s.must(api.VerbProvision, "a")
			time.Sleep(10 * time.Minute)
			h.with(func() { h.lively = false })
			s.must(api.VerbProvision, "a")
			time.Sleep(time.Minute)
			url := h.netboots(1)[0]
			for _, report := range [][2]string{{"/start", "{}"}, {"/progress", line}, {"/failed", "404"}} {
				s.request(http.MethodPost, url+report[0], "", report[1])
			}
			Equal(t, "after the line "+line, fmt.Sprint(s.state("a").Phase, " ", s.state("a").InService()), fmt.Sprint("failed ", line == ""))
			s.must(api.VerbAdopt, "a")
			Contains(t, s.plan(api.VerbProvision, false).Message, `serial "S1"`)
		})
	}
}

func TestAReinstallKeepsToItsDiskUntilTheRuleChanges(t *testing.T) {
	simulate(t, func(t *testing.T, s *site) {
		smallest := strings.Replace(imageProfile, "{image", "{disk: {smallest: true}, image", 1)
		s.apply(smallest, 1)
		h := s.addHost("a", fmt.Sprintf(ipmi, "a"))
		for _, want := range []string{"the smallest disk", `serial "S1"`, `serial "S1"`} {
			Contains(t, s.plan(api.VerbProvision, false).Message, want)
			s.must(api.VerbProvision, "a")
			time.Sleep(10 * time.Minute)
		}
		s.apply(strings.Replace(smallest, "smallest: true", "model: X", 1), 1)
		Contains(t, s.plan(api.VerbProvision, false).Message, `model "X"`)
		Contains(t, s.plan(api.VerbRelease, true).Message, `serial "S1"`)
		s.apply("kind: Machine\nname: a\nmacs: [%s]\nprofile: p\ndisk: {serial: NEW}", h.mac)
		Contains(t, s.plan(api.VerbRelease, true).Message, `serial "NEW"`)
	})
}

func TestACorrectedBMCAddressStartsTheAttemptAfresh(t *testing.T) {
	simulate(t, func(t *testing.T, s *site) {
		h := s.addHost("a", fmt.Sprintf(ipmi, "mistyped"))
		h.lively = false
		s.must(api.VerbProvision, "a")
		time.Sleep(time.Minute)
		h.with(func() { h.lively = true })
		s.apply("kind: Machine\nname: a\nmacs: [%s]\nprofile: p\n"+ipmi, h.mac, "a")
		time.Sleep(6 * time.Minute)
		Equal(t, "its phase", s.state("a").Phase, api.PhaseProvisioned)
	})
}

func TestProtectingAMachineStopsAChangeOfPowerThatWaitsItsTurn(t *testing.T) {
	simulate(t, func(t *testing.T, s *site) {
		h := s.addHost("a", fmt.Sprintf(ipmi, "a"))
		result := make(chan error)
		go func() {
			_, err := s.current().driver.SetPower(context.Background(), s.current().inventory.View().FindMachine("a"), api.SwitchOff)
			result <- err
		}()
		time.Sleep(time.Millisecond)
		s.apply("kind: Machine\nname: a\nmacs: [%s]\nprotected: true\n"+ipmi, h.mac, "a")
		Fails(t, <-result, "it is protected")
		Equal(t, "changes", h.changes, 0)
	})
}
