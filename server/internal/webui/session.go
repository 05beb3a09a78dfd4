package webui

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/firesteel/firesteel/server/internal/access"
)

const (
	sessionLifetime  = 24 * time.Hour
	maxSessions      = 10_000
	maxSessionsOfOne = 100 // token, so that none can push out another's
)

// session is one browser's login. The browser holds only its ID, and never the token.
type session struct {
	key     sessionKey
	caller  access.Caller
	expires time.Time
	csrf    string
	notice  atomic.Pointer[string] // for the next page, of what a form has done
}

// sessionKey is a hash of the ID, so that the time of a look-up tells nothing.
type sessionKey [sha256.Size]byte

type sessions = lru.Cache[sessionKey, *session]

func newSessions() *sessions {
	cache, _ := lru.New[sessionKey, *session](maxSessions) // the size is positive
	return cache
}

// cookieName has the port in it, since a browser shares cookies between the daemons at the ends of two SSH tunnels.
func cookieName(r *http.Request) string {
	_, port, _ := net.SplitHostPort(r.Host)
	return "firesteel" + port
}

func setCookie(w http.ResponseWriter, r *http.Request, id string, lifetime time.Duration) {
	http.SetCookie(w, &http.Cookie{
		Name: cookieName(r), Value: id, Path: "/", MaxAge: int(lifetime.Seconds()), HttpOnly: true,
		SameSite: http.SameSiteLaxMode,                                                // a link in an alert must open; no GET changes anything
		Secure:   r.TLS != nil || strings.HasPrefix(r.Header.Get("Origin"), "https:"), // a proxy may have ended TLS
	})
}

var errNoSession = errors.New("not logged in")

func (s *site) sessionOf(r *http.Request) (*session, error) {
	cookie, err := r.Cookie(cookieName(r))
	if err != nil {
		return nil, errNoSession
	}
	found, ok := s.sessions.Get(sha256.Sum256([]byte(cookie.Value)))
	if !ok || time.Now().After(found.expires) {
		return nil, errors.New("your login has ended, by its age, by a restart of the daemon, or by many later ones with its token")
	}
	return found, s.Access.Check(found.caller)
}

// sentBy reports whether a form came from one of the session's own pages.
func (s *session) sentBy(r *http.Request) bool {
	return subtle.ConstantTimeCompare([]byte(r.PostFormValue("csrf")), []byte(s.csrf)) == 1
}

type loginView struct{ Next, Problem string }

func (s *site) showLogin(w http.ResponseWriter, r *http.Request) {
	view := loginView{Next: ownPath(r.FormValue("next"))}
	switch _, err := s.sessionOf(r); {
	case err == nil:
		http.Redirect(w, r, view.Next, http.StatusSeeOther)
		return
	case !errors.Is(err, errNoSession):
		view.Problem = err.Error()
	}
	write(s, w, http.StatusOK, "login", page[loginView]{Title: "Log in", Data: view})
}

func (s *site) login(w http.ResponseWriter, r *http.Request) {
	view := loginView{Next: ownPath(r.PostFormValue("next"))}
	caller, err := s.Access.Authenticate(strings.TrimSpace(r.PostFormValue("token")))
	if err != nil {
		view.Problem = err.Error()
		write(s, w, http.StatusForbidden, "login", page[loginView]{Title: "Log in", Data: view})
		return
	}
	id := rand.Text()
	made := &session{key: sha256.Sum256([]byte(id)), caller: caller, expires: time.Now().Add(sessionLifetime), csrf: rand.Text()}
	own := slices.DeleteFunc(s.sessions.Values(), func(other *session) bool { return other.caller != caller })
	for _, idlest := range own[:max(0, len(own)+1-maxSessionsOfOne)] {
		s.sessions.Remove(idlest.key)
	}
	s.sessions.Add(made.key, made)
	s.Log.Info("logged in to the web page", "who", caller.Name, "from", r.RemoteAddr)
	setCookie(w, r, id, sessionLifetime)
	http.Redirect(w, r, view.Next, http.StatusSeeOther)
}

func (v *visit) logout() error {
	v.sessions.Remove(v.session.key)
	setCookie(v.w, v.r, "", -time.Second)
	return v.goTo("/login", "")
}

func sendToLogin(w http.ResponseWriter, r *http.Request) {
	target := "/login"
	if next := r.URL.RequestURI(); next != "/" && next != "/logout" {
		target += "?" + url.Values{"next": {next}}.Encode()
	}
	http.Redirect(w, r, target, http.StatusSeeOther)
}

// Browsers take a backslash for a slash, and drop tabs and line ends.
var ownPathPattern = regexp.MustCompile(`^/([a-z?][!-\[\]-~]*)?$`)

// ownPath keeps a link to the login from leading on to another site.
func ownPath(path string) string {
	if ownPathPattern.MatchString(path) {
		return path
	}
	return "/"
}
