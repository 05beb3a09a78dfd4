// Package webui is the web page. It is rendered here, and works without its scripts, which keep it live. Apart
// from searching the fleet, it does everything by calling the REST API as whoever is logged in, so that
// roles and the audit trail hold for it too.
package webui

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"strings"

	"github.com/firesteel/firesteel/server/internal/access"
	"github.com/firesteel/firesteel/server/internal/listing"
)

// Config is what the page is made from.
type Config struct {
	API    http.Handler
	Access *access.Keeper
	Lister *listing.Lister
	Log    *slog.Logger
}

type site struct {
	Config
	sessions *sessions
}

// New returns a handler that serves the page, and hands the API's own paths to config.API.
func New(config Config) http.Handler {
	s := &site{Config: config, sessions: newSessions()}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /static/{file}", serveStatic)
	mux.HandleFunc("GET /login", s.showLogin)
	mux.HandleFunc("POST /login", s.login)
	for pattern, view := range map[string]func(*visit) error{
		"POST /logout":                        (*visit).logout,
		"GET /{$}":                            (*visit).fleet,
		"GET /machines/{name}":                (*visit).boot,
		"GET /machines/{name}/hardware":       (*visit).hardware,
		"GET /machines/{name}/configs":        (*visit).configs,
		"GET /machines/{name}/console":        (*visit).console,
		"GET /machines/{name}/console/socket": (*visit).consoleSocket,
		"GET /machines/{name}/power/{verb}":   ask(powerOrder),
		"POST /machines/{name}/power/{verb}":  carryOut(powerOrder),
		"GET /machines/{name}/do/{verb}":      ask(machineOrder),
		"POST /machines/{name}/do/{verb}":     carryOut(machineOrder),
		"GET /profiles":                       (*visit).profiles,
		"GET /profiles/{name}":                (*visit).profile,
		"GET /pools":                          (*visit).pools,
		"GET /pools/{name}":                   (*visit).pool,
		"GET /pools/{name}/rollout/{verb}":    ask(rolloutOrder),
		"POST /pools/{name}/rollout/{verb}":   carryOut(rolloutOrder),
		"GET /clusters":                       (*visit).clusters,
		"GET /events":                         (*visit).events,
		"/":                                   func(*visit) error { return errNoPage },
	} {
		mux.Handle(pattern, s.loggedIn(view))
	}
	origins := http.NewCrossOriginProtection()
	origins.SetDenyHandler(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "nothing was changed, since this form came from another site; if it did not, have your proxy pass the Host header on", http.StatusForbidden)
	}))
	pages := origins.Handler(mux)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if isForAPI(r) {
			config.API.ServeHTTP(w, r)
			return
		}
		protect(w.Header())
		r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
		pages.ServeHTTP(w, r)
	})
}

const maxFormBytes = 64 << 10

// isForAPI also takes a mistyped path with a token, whose sender wants a problem and not a login form.
func isForAPI(r *http.Request) bool {
	first, _, _ := strings.Cut(strings.TrimLeft(r.URL.Path, "/"), "/")
	scheme, _, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return first == "api" || first == "healthz" || first == "readyz" || first == "metrics" || strings.EqualFold(scheme, "Bearer")
}

func protect(header http.Header) {
	header.Set("Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "+
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
}

//go:embed static templates
var files embed.FS

func serveStatic(w http.ResponseWriter, r *http.Request) {
	name := "static/" + r.PathValue("file")
	content, err := fs.ReadFile(files, name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", fmt.Sprintf(`"%.8x"`, sha256.Sum256(content)))
	http.ServeFileFS(w, r, files, name)
}
