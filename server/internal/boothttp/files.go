package boothttp

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/go-chi/chi/v5"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/profiles"
)

var ticketForm = regexp.MustCompile(`^[A-Z2-7]{26}`)

// resolveFile reads a path of the form MAC/[ARCH/][TICKET/]NAME, and decides on it as resolve does.
func (h *routes) resolveFile(w http.ResponseWriter, r *http.Request) (t target, name string, ok bool) {
	t = target{visit: h.newVisit(r, cloudInitAgent, ipxeAgent, ignitionAgent)}
	parts := slices.DeleteFunc(strings.Split(chi.URLParam(r, "*"), "/"), func(part string) bool { return part == "" })
	var arch, ticket string
	if len(parts) > 2 && architectures[parts[1]] != "" {
		arch = parts[1]
		parts = slices.Delete(parts, 1, 2)
	}
	if len(parts) == 3 {
		ticket = parts[1]
		parts = slices.Delete(parts, 1, 2)
	}
	route, _, _ := strings.Cut(r.URL.Path[1:], "/")
	if len(parts) != 2 || ticketForm.MatchString(parts[1]) { // no event may show that as a name
		http.Error(w, "name the machine by a MAC, and then the file, as in /"+route+"/52-54-00-ab-cd-ef/NAME", http.StatusNotFound)
		return t, "", false
	}
	t.path = "/" + route + "/" + parts[0] + "/" + parts[1]
	return t, parts[1], h.decide(w, &t, parts[0], arch, ticket != "") && t.admit(w, ticket)
}

var noCloudFiles = []string{"meta-data", "user-data", "vendor-data", "network-config"}

// noCloud answers 200 for a file that is empty, since cloud-init would ask ten times for one that is missing.
func (h *routes) noCloud(w http.ResponseWriter, r *http.Request) {
	t, name, ok := h.resolveFile(w, r)
	if !ok {
		return
	}
	if !slices.Contains(noCloudFiles, name) {
		http.Error(w, "NoCloud's files are "+strings.Join(noCloudFiles, ", "), http.StatusNotFound)
		return
	}
	files, err := h.seeds.Get(r.Context(), t.key(), func() (profiles.NoCloud, error) {
		files, _, err := t.decision.Profile.CloudInit(t.input)
		return files, err
	})
	if h.overtaken(&t) {
		h.noCloud(w, r)
		return
	}
	if err != nil {
		t.refuse(w, api.StepConfig, err)
		return
	}
	if reply(w, plainText, files.ByName()[name]); name == "user-data" {
		t.record(t.event(api.StepConfig, fmt.Sprintf("cloud-init's user-data, %d bytes", len(files.UserData)), false))
	}
}

func (h *routes) template(w http.ResponseWriter, r *http.Request) {
	if t, name, ok := h.resolveFile(w, r); ok {
		text, err := t.decision.Profile.Template(t.input, name)
		t.serveFile(w, api.StepFile, "the template "+name, text, err)
	}
}

func (h *routes) installerFile(w http.ResponseWriter, r *http.Request) {
	if t, name, ok := h.resolveFile(w, r); ok {
		text, _, err := t.decision.Profile.InstallerFile(t.input, name)
		t.serveFile(w, api.StepConfig, "the installer's "+name, text, err)
	}
}

func (t *target) serveFile(w http.ResponseWriter, step api.Step, what, text string, err error) {
	if err != nil {
		t.refuse(w, step, err)
		return
	}
	contentType := map[bool]string{true: "application/json"}[strings.HasSuffix(what, ".ign")]
	reply(w, cmp.Or(contentType, plainText), text)
	t.record(t.event(step, fmt.Sprintf("%s, %d bytes", what, len(text)), false))
}
