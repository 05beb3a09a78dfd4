package boothttp

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/agentwire"
	"github.com/firesteel/firesteel/internal/survey"
	"github.com/firesteel/firesteel/profiles"
	"github.com/firesteel/firesteel/server/internal/decision"
	"github.com/firesteel/firesteel/server/internal/discovery"
	"github.com/firesteel/firesteel/server/internal/inventory"
	"github.com/firesteel/firesteel/server/internal/lifecycle"
)

const maxReportBytes = 256 << 10

// message is one request to a report URL.
type message struct {
	visit
	lifecycle.Report
	view     *inventory.View
	decision decision.Decision
	survey   *survey.Survey // where the Start came as one
}

// refusal is an error with its status.
type refusal struct {
	status int
	error
}

func badRequest(text string) error { return refusal{http.StatusBadRequest, errors.New(text)} }

func (h *routes) report(w http.ResponseWriter, r *http.Request) {
	m := &message{visit: h.newVisit(r)}
	m.own, m.Ticket, m.From, m.Now = true, chi.URLParam(r, "ticket"), m.address(), time.Now()
	m.Path = cmp.Or(agentwire.Path(chi.URLParam(r, "path")), agentwire.PathDone)
	answer, err := h.receive(m)
	refused, isRefusal := errors.AsType[refusal](err)
	switch {
	case err == nil && m.survey != nil:
		reply(w, plainText, answer)
	case err == nil && m.Path == agentwire.PathStart:
		reply(w, "application/json", answer)
	case err == nil:
		reply(w, plainText, "ok\n")
	case errors.Is(err, lifecycle.ErrOver) && m.Path == agentwire.PathBooted:
		// After a refusal, the installed system would try again at each of its boots.
		reply(w, plainText, "nothing was changed: "+err.Error()+"\n")
	case errors.Is(err, lifecycle.ErrOver):
		http.Error(w, err.Error(), http.StatusGone)
	case isRefusal:
		http.Error(w, refused.Error(), refused.status)
	default:
		w.Header().Set("Retry-After", "2")
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	}
}

func (h *routes) receive(m *message) (answer string, err error) {
	if m.mac, err = api.ParseMAC(chi.URLParam(m.request, "mac")); err != nil {
		return "", badRequest("this is not a report URL: its MAC cannot be read")
	}
	// A refusal is for good, so it must not come from a view that is behind.
	if m.Ticket != decision.DiscoveryTicket && h.Inventory.Sync(m.request.Context()) != nil {
		return "", errUnconfirmed
	}
	m.view = h.Inventory.View()
	m.decision = decision.Decide(m.view, h.Discovered, m.mac, m.Now)
	m.machine = m.decision.Machine
	if m.Path == agentwire.PathFound {
		return "", h.letFound(m)
	}
	discovering := m.machine == nil && m.decision.Action == api.ActionInspect && m.Ticket == decision.DiscoveryTicket && m.Path == agentwire.PathStart
	if !discovering && !m.decision.State.Knows(m.Ticket) {
		return "", lifecycle.ErrOver
	}
	if err := m.read(); err != nil {
		return "", err
	}
	switch {
	case discovering:
		h.Discovered.Read(m.mac, &m.Start.Hardware, func(mac api.MAC) bool { return h.Inventory.View().Owner(mac) == nil })
		m.note(api.StepReport, "the agent read its hardware: "+summary(&m.Start.Hardware), false)
		return asJSON(agentwire.Job{Task: agentwire.Inspect}), nil
	case m.Path == agentwire.PathStart:
		return h.start(m)
	}
	return "", h.take(m)
}

// A script that means to report a failure must not be taken for one that is done.
var failureWords = regexp.MustCompile(`(?i)\b(fail|failed|failure|error)\b`)

func (m *message) read() error {
	limit := int64(maxReportBytes)
	if m.Path == agentwire.PathSurvey {
		limit = survey.MaxBytes
	}
	body, err := io.ReadAll(io.LimitReader(m.request.Body, limit+1))
	if err != nil {
		return fmt.Errorf("cannot read the report: %w", err)
	}
	switch m.Path {
	case agentwire.PathSurvey:
		return m.readSurvey(body)
	case agentwire.PathStart:
		if len(body) > maxReportBytes {
			return refusal{http.StatusRequestEntityTooLarge, fmt.Errorf("a report may have up to %d KiB", maxReportBytes>>10)}
		}
		if json.Unmarshal(body, &m.Start) != nil {
			return badRequest("the body is not the agent's JSON")
		}
		m.Start.Boot = discovery.CleanText(m.Start.Boot, agentwire.MaxField)
		discovery.Clean(&m.Start.Hardware)
	case agentwire.PathProgress, agentwire.PathFailed:
		m.Text = discovery.CleanText(m.scrubbed(string(body)), agentwire.MaxText)
		if m.Path == agentwire.PathFailed {
			m.Text = cmp.Or(m.Text, "the installer gave no reason; see the machine's console")
		}
	case agentwire.PathDone:
		var done agentwire.Done
		if json.Unmarshal(body, &done) == nil && done.Disk != nil {
			m.Disk = done.Disk
			discovery.CleanDisk(m.Disk)
		} else if failureWords.Match(body) || failureWords.MatchString(m.request.URL.RawQuery) {
			return badRequest("this URL means that the install is done, and the report speaks of a failure; for that, add /failed to the URL")
		}
	case agentwire.PathBooted:
	default:
		return refusal{http.StatusNotFound, errors.New("a report goes to the report URL itself, or to /progress or /failed under it")}
	}
	return nil
}

// scrubbed is for an installer of the profile's own, which may quote what it was given.
func (m *message) scrubbed(text string) string {
	if m.machine != nil {
		text = m.view.HideSecrets(text, m.machine)
	}
	return strings.ReplaceAll(text, m.Ticket, "TICKET")
}

// start answers the agent, or the installer of an OS, with its job. That it has one is durable before it can write to a disk.
func (h *routes) start(m *message) (string, error) {
	d := &m.decision
	if d.Ticket != m.Ticket {
		return "", lifecycle.ErrOver
	}
	if _, err := d.State.Receive(m.Report); err != nil {
		return "", err
	}
	answer, err := h.answerStart(m)
	if other, mac := m.view.OtherOwner(m.machine.Name, &m.Start.Hardware); other != nil && d.State.Work.Erases() {
		err = fmt.Errorf("this hardware also has the port %s of machine %q, so nothing was erased; "+
			"if the two are one machine, delete one of them, and otherwise correct their macs", mac, other.Name)
	}
	if errors.Is(err, errDigesting) || errors.Is(err, profiles.ErrTime) {
		return "", err
	}
	if err != nil {
		m.Path, m.Text = agentwire.PathFailed, strings.ReplaceAll(err.Error(), m.Ticket, "TICKET")
		return "", cmp.Or(h.take(m), error(refusal{http.StatusUnprocessableEntity, errors.New(m.Text)}))
	}
	return answer, h.take(m)
}

func (h *routes) answerStart(m *message) (string, error) {
	d := &m.decision
	if m.survey != nil {
		return m.pickDisks(d.State.Work)
	}
	in := d.Input(m.mac, m.Start.Hardware.Arch, h.serverURL(m.request), m.view)
	in.Private, in.OtherServers = true, h.Site.OtherServers(in)
	job, err := h.job(m.request.Context(), d.State.Work, d.Profile, in)
	return asJSON(job), err
}

// take stores a report, and puts it on the timeline unless it came before.
func (h *routes) take(m *message) error {
	var changed bool
	err := h.Inventory.Move(m.request.Context(), m.machine.Name, func(state lifecycle.State) (lifecycle.Change, error) {
		change, err := state.Receive(m.Report)
		changed = change.State != state
		return change, err
	})
	switch {
	case err != nil:
	case m.Path == agentwire.PathProgress && m.Text != "":
		m.note(api.StepProgress, m.Text, false)
	case m.Path == agentwire.PathProgress, !changed:
	case m.Path == agentwire.PathStart && m.survey != nil:
		m.note(api.StepProgress, "the installer has started: "+summary(&m.Start.Hardware), false)
	case m.Path == agentwire.PathStart && m.decision.State.Work.Erases():
		m.note(api.StepProgress, "the agent has started: "+summary(&m.Start.Hardware), false)
	case m.Path == agentwire.PathStart:
		m.note(api.StepReport, "the agent read its hardware: "+summary(&m.Start.Hardware), false)
	case m.Path == agentwire.PathFailed:
		m.note(api.StepReport, m.Text, true)
	case m.Path == agentwire.PathBooted:
		m.note(api.StepReport, "the installed system has booted", false)
	case m.decision.State.Phase == api.PhaseReleasing:
		m.note(api.StepReport, "the wipe is done", false)
	default:
		m.note(api.StepReport, "the installer is done", false)
	}
	return err
}

func (m *message) note(step api.Step, text string, failed bool) {
	m.record(m.event(step, text, failed))
}

func summary(h *api.Hardware) string {
	return strings.TrimSpace(fmt.Sprintf("%s %s", h.Vendor, h.Model) +
		fmt.Sprintf(" (CPUs: %d, memory: %.1f GiB, disks: %d, ports: %d)", h.CPUs, float64(h.MemoryBytes)/(1<<30), len(h.Disks), len(h.NICs)))
}

func asJSON(job agentwire.Job) string {
	text, _ := json.Marshal(job) // it holds nothing that JSON cannot
	return string(text)
}
