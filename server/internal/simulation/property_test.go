package simulation

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/bmc"
	"github.com/firesteel/firesteel/internal/agentwire"
	. "github.com/firesteel/firesteel/internal/testkit"
	"github.com/firesteel/firesteel/server/internal/inventory"
)

// model is what an operator knows of one machine, from what was sent and answered alone.
type model struct {
	*site
	host      *host
	bmc       string
	protected bool
	macs      []string
	profile   int  // a new image with each edit
	installs  bool // the profile has install
	urls      []string

	// leave is what the last confirmed command allows, until it is cancelled or its installer ends.
	leave *leave
	// changes is how often the BMC had been used when the machine was protected.
	changes int
}

type leave struct {
	task    agentwire.Task
	profile int
	macs    []string
	from    int // the first of urls that may be its own
}

func TestNoInstallerWithoutAnAttemptAndNoStateWithoutAWayOut(t *testing.T) {
	assets := newAssets(t)
	reached := map[string]bool{}
	Property(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			m := &model{site: newSite(t, assets), profile: 1, installs: true}
			m.apply(imageProfile, 1)
			m.bmc = rapid.SampledFrom([]string{"", fmt.Sprintf(ipmi, "a"), "bmc: {url: 'wol://'}", "bmc: {url: 'exec://pdu'}"}).Draw(t, "bmc")
			m.host = m.addHost("a", m.bmc)
			m.macs, m.host.lively = []string{m.host.mac}, false
			actions := []func(*rapid.T){m.order, m.order, m.order, m.netboot, m.netboot, m.report, m.report, m.report, m.wait, m.edit, m.upset}
			for range 60 {
				rapid.SampledFrom(actions).Draw(t, "action")(t)
				m.check(t)
				status := m.state("a").Status()
				if reached[string(status.Phase)] = true; status.Attempt != nil {
					reached[string(status.Attempt.Stage)] = true
				}
			}
			m.findTheWayOut(t)
		})
	})
	for state := range strings.FieldsSeq("available provisioning provisioned releasing failed stopping starting waiting booting running firstBoot") {
		Equal(t, "a run reached "+state, reached[state], true)
	}
}

func (m *model) order(t *rapid.T) {
	verb := rapid.SampledFrom([]api.Verb{api.VerbProvision, api.VerbProvision, api.VerbRelease, api.VerbCancel, api.VerbAccept, api.VerbAdopt, api.VerbInspect}).Draw(t, "verb")
	options := api.CommandOptions{
		Confirm: rapid.IntRange(0, 3).Draw(t, "unconfirmed") < 3, DryRun: rapid.IntRange(0, 7).Draw(t, "dry") == 7,
		Wipe: verb == api.VerbRelease && rapid.Bool().Draw(t, "wipe"),
	}
	fault := rapid.IntRange(0, 9).Draw(t, "fault of the store")
	synctest.Wait()
	m.with(func() { m.full, m.doubtful = fault == 8, fault == 9 })
	result, err := m.command(verb, options, "a")
	m.with(func() { m.full, m.doubtful = false, false })
	if err != nil && strings.Contains(err.Error(), "may have taken effect") {
		err = nil
	}
	if err != nil || options.DryRun || result.Effects[0].Outcome == api.Unchanged {
		return
	}
	switch erases := options.Wipe || (verb == api.VerbProvision && m.installs); {
	case erases && (!options.Confirm || m.protected):
		t.Fatalf("%s went ahead with %+v; protected: %v", verb, options, m.protected)
	case options.Wipe:
		m.leave = &leave{task: agentwire.Wipe, macs: m.macs, from: len(m.urls)}
	case erases:
		m.leave = &leave{task: agentwire.Install, profile: m.profile, macs: m.macs, from: len(m.urls)}
	default:
		m.leave = nil
	}
}

func (m *model) netboot(t *rapid.T) {
	before := m.state("a").Phase
	_, script := m.request(http.MethodGet, "/ipxe?mac="+rapid.SampledFrom(m.macs).Draw(t, "port"), "iPXE", "")
	if found := reportArgument.FindStringSubmatch(script); found != nil {
		m.urls = append(m.urls, found[1])
	}
	if after := m.state("a").Phase; after != before {
		t.Fatalf("a GET made it %s from %s", after, before)
	}
}

func (m *model) report(t *rapid.T) {
	if len(m.urls) == 0 {
		return
	}
	at := len(m.urls) - 1 - min(rapid.IntRange(0, 2).Draw(t, "age"), len(m.urls)-1)
	path := rapid.SampledFrom([]agentwire.Path{agentwire.PathStart, agentwire.PathDone, agentwire.PathProgress, agentwire.PathFailed, agentwire.PathBooted}).Draw(t, "path")
	status, answer := m.request(http.MethodPost, m.urls[at]+"/"+string(path), "", "{}")
	own := m.leave != nil && at >= m.leave.from
	var job agentwire.Job
	switch {
	case status != http.StatusOK:
	case path == agentwire.PathStart && json.Unmarshal([]byte(answer), &job) == nil && job.Task != agentwire.Inspect:
		if !own || job.Task != m.leave.task || (job.Task == agentwire.Install && job.Image != fmt.Sprintf("http://192.0.2.1/%d.img", m.leave.profile)) {
			t.Fatalf("the agent got %+v, with leave for %+v", job, m.leave)
		}
	case own && (path == agentwire.PathDone || path == agentwire.PathFailed):
		m.leave = nil
	}
}

func (m *model) wait(t *rapid.T) {
	time.Sleep(rapid.SampledFrom([]time.Duration{150 * time.Millisecond, 15 * time.Second, 6 * time.Minute, 2 * time.Hour}).Draw(t, "time"))
}

func (m *model) applyMachine() {
	m.apply("kind: Machine\nname: a\nmacs: [%s]\nprofile: p\nprotected: %v\n%s", strings.Join(m.macs, ", "), m.protected, m.bmc)
}

func (m *model) edit(t *rapid.T) {
	switch rapid.IntRange(0, 5).Draw(t, "edit") {
	case 0, 1:
		m.profile, m.installs = m.profile+1, true
		m.apply(imageProfile+rapid.SampledFrom([]string{"", "boot: {kernel: /assets/agent/amd64/vmlinuz}"}).Draw(t, "own boot"), m.profile)
	case 2:
		m.installs = false
		m.apply("kind: Profile\nname: p\nboot: {kernel: /assets/vmlinuz}")
	case 3:
		m.macs = []string{m.host.mac, fmt.Sprintf("02:00:00:00:02:%02x", rapid.Byte().Draw(t, "port"))}
		m.applyMachine()
	case 4:
		if m.protected = !m.protected; m.protected {
			m.leave = nil
		}
		m.applyMachine()
		synctest.Wait()
		m.host.with(func() { m.changes = m.host.changes })
	case 5:
		write := inventory.Write{Delete: &api.Meta{Kind: api.KindMachine, Name: "a"}, Force: true}
		if _, _, err := m.current().inventory.Write(context.Background(), write); err != nil {
			t.Fatalf("a forced delete: %v", err)
		}
		m.leave = nil
		m.applyMachine()
	}
}

func (m *model) upset(t *rapid.T) {
	if rapid.Bool().Draw(t, "bmc") {
		fault := rapid.SampledFrom([]error{nil, bmc.ErrTemporary, errDead}).Draw(t, "fault")
		m.host.with(func() { m.host.fault = fault })
		return
	}
	before, _ := json.Marshal(m.state("a"))
	m.restart()
	if after, _ := json.Marshal(m.state("a")); string(after) != string(before) {
		t.Fatalf("a restart made\n%s of\n%s", after, before)
	}
}

// check asks for each port's script as curl does, which must change nothing.
func (m *model) check(t *rapid.T) {
	state := m.state("a")
	for _, mac := range m.macs {
		status, script := m.request(http.MethodGet, "/ipxe?mac="+mac, "curl", "")
		allowed := m.leave != nil && strings.Contains(fmt.Sprint(m.leave.macs), mac) && (state.Phase == api.PhaseProvisioning || state.Phase == api.PhaseReleasing)
		inspecting := state.Work != nil && state.Work.Purpose == api.PurposeInspect
		if status != http.StatusOK || (strings.Contains(script, "/agent/") && !allowed && !inspecting) {
			t.Fatalf("with leave for %+v and the state %+v, %s gets %d: %s", m.leave, state, mac, status, script)
		}
		if strings.Contains(script, "/assets/vmlinuz") && state.Phase != api.PhaseAvailable {
			t.Fatalf("a machine that is %s boots into RAM", state.Phase)
		}
	}
	if m.state("a") != state {
		t.Fatalf("curl changed the state %+v", state)
	}
	m.host.with(func() {
		if m.protected && m.host.changes != m.changes {
			t.Fatalf("the BMC of a protected machine was used")
		}
	})
	if busy := state.Phase == api.PhaseProvisioning || state.Phase == api.PhaseReleasing; (busy && state.Work == nil) || (state.Phase == api.PhaseFailed) != (state.Reason != "") {
		t.Fatalf("the state %+v contradicts itself", state)
	}
}

// findTheWayOut holds that time ends all work but that which waits for a person, and that the machine can
// then be installed, released and accepted.
func (m *model) findTheWayOut(t *rapid.T) {
	time.Sleep(3 * time.Hour)
	if state := m.state("a"); state.PointAtDisk || (state.Work != nil && (state.Work.Stage != api.StageWaiting || state.Work.ManualStep == "")) {
		t.Fatalf("three hours later there is still %+v", state.Work)
	}
	m.host.switchOff()
	m.host.with(func() { m.host.fault, m.host.lively = nil, true })
	m.protected = false
	m.applyMachine()
	m.apply(imageProfile, 0)
	m.must(api.VerbCancel, "a")
	for _, step := range []struct {
		verb api.Verb
		want api.Phase
	}{{api.VerbProvision, api.PhaseProvisioned}, {api.VerbRelease, api.PhaseAvailable}, {api.VerbAccept, api.PhaseAvailable}} {
		m.must(step.verb, "a")
		if m.bmc == "" {
			m.host.switchOn()
		}
		time.Sleep(10 * time.Minute)
		if state := m.state("a"); state.Phase != step.want || state.Work != nil || state.Released != (step.verb == api.VerbRelease) {
			t.Fatalf("%s leads to %+v, with %+v", step.verb, state, state.Work)
		}
	}
}
