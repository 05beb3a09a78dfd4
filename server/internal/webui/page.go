package webui

import (
	"bytes"
	"cmp"
	"html/template"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/selector"
	"github.com/firesteel/firesteel/internal/version"
	"github.com/firesteel/firesteel/internal/wording"
	"github.com/firesteel/firesteel/server/internal/access"
	"github.com/firesteel/firesteel/server/internal/discovery"
)

// page is what the layout needs, around the data of one template.
type page[T any] struct {
	Title   string
	Section string // of the navigation
	Status  int    // 200 if it is 0
	Live    bool   // the script asks for it again and again
	Data    T

	Caller       *access.Caller
	CSRF, Notice string
	Stale        string // why the daemon's view may be old
}

func show[T any](v *visit, name string, p page[T]) {
	p.Caller, p.CSRF, p.Stale = &v.session.caller, v.session.csrf, v.w.Header().Get("Firesteel-Stale")
	// A refresh in another tab must not use the notice up.
	if v.r.Header.Get("Firesteel-Refresh") == "" {
		p.Notice = *cmp.Or(v.session.notice.Swap(nil), new(""))
	}
	write(v.site, v.w, cmp.Or(p.Status, http.StatusOK), name, p)
}

func write[T any](s *site, w http.ResponseWriter, status int, name string, p page[T]) {
	var text bytes.Buffer
	if err := templates()[name].Execute(&text, p); err != nil {
		s.Log.Error("cannot render a page", "page", name, "error", err)
		http.Error(w, "this page cannot be rendered; the daemon's log says why", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = text.WriteTo(w) // the browser has gone
}

// templates has the layout around each page, by the name of the page's file.
var templates = sync.OnceValue(func() map[string]*template.Template {
	layout := template.Must(template.New("layout.html").Funcs(functions).ParseFS(files, "templates/shared/*.html"))
	names, _ := fs.Glob(files, "templates/*.html") // the pattern is sound
	pages := map[string]*template.Template{}
	for _, name := range names {
		pages[strings.TrimSuffix(path.Base(name), ".html")] = template.Must(template.Must(layout.Clone()).ParseFS(files, name))
	}
	return pages
})

var functions = template.FuncMap{
	"ago": wording.Ago, "milliseconds": wording.Milliseconds, "phaseNotes": wording.PhaseNotes, "outdated": wording.Outdated,
	"decimalBytes": func(count uint64) string { return wording.Bytes(int64(min(count, 1<<62))) },
	"gibibytes":    func(count uint64) string { return strconv.FormatFloat(float64(count)/(1<<30), 'f', 1, 64) + " GiB" },
	"instant":      func(at time.Time) string { return at.UTC().Format(time.RFC3339) },
	"version":      version.String, "number": number, "sentence": sentence, "spans": spans, "ownLabels": ownLabels, "pathOf": pathOf,
}

func pathOf(kind api.Kind, name string) string {
	return "/" + kind.Plural() + "/" + url.PathEscape(name)
}

// number reads as: 10,000.
func number(n int) string {
	text := strconv.Itoa(n)
	for at := len(text) - 3; at > 0; at -= 3 {
		text = text[:at] + "," + text[at:]
	}
	return text
}

// sentence gives a capital to one of the daemon's messages, unless that starts with a name such as iPXE or boot.kernel.
func sentence(text string) string {
	word, _, _ := strings.Cut(text, " ")
	if word == "" || strings.ContainsFunc(word, func(char rune) bool { return !unicode.IsLower(char) && char != ',' }) {
		return text
	}
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + text[size:]
}

type span struct {
	Text string
	Code bool
}

// spans splits a message at the backquotes around its commands.
func spans(text string) (parts []span) {
	if strings.Count(text, "`")%2 == 1 {
		return []span{{Text: text}}
	}
	for i, part := range strings.Split(text, "`") {
		parts = append(parts, span{part, i%2 == 1})
	}
	return parts
}

type label struct{ Key, Value, Selector string }

// ownLabels leaves out those that come from the hardware.
func ownLabels(labels map[string]string) (own []label) {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if !discovery.IsLabel(key) {
			own = append(own, label{key, labels[key], selector.Quote(key) + "=" + selector.Quote(labels[key])})
		}
	}
	return own
}
