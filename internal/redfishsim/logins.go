package redfishsim

import (
	"crypto/rand"
	"net/http"
	"slices"
	"strconv"
	"time"
)

const (
	sessionSlots    = 8
	lockoutFailures = 5
	lockoutTime     = 300 * time.Second
)

type session struct{ id, token string }

type logins struct {
	sessions    []session
	created     int
	correct     int
	failures    int // in a row
	lockedUntil time.Time
}

var unauthorized = reply{
	status: http.StatusUnauthorized,
	header: http.Header{"Www-Authenticate": {`Basic realm="Redfish"`}},
	body:   refuse(0, "Base.1.4.NoValidSession", "The login is not valid.").body,
}

// Sessions counts those that are open.
func (s *Simulator) Sessions() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.logins.sessions)
}

func (s *Simulator) loggedIn(handle handler) handler {
	return func(r *http.Request) reply {
		username, password, basic := r.BasicAuth()
		hasToken := func(open session) bool { return open.token == r.Header.Get("X-Auth-Token") }
		if slices.ContainsFunc(s.logins.sessions, hasToken) || basic && s.accepts(username, password) {
			return handle(r)
		}
		return unauthorized
	}
}

func (s *Simulator) accepts(username, password string) bool {
	l := &s.logins
	if username != s.config.Username || password != s.config.Password || time.Now().Before(l.lockedUntil) {
		if l.failures++; l.failures >= lockoutFailures && s.has(AccountLockout) {
			l.lockedUntil = time.Now().Add(lockoutTime)
		}
		return false
	}
	l.failures = 0
	l.correct++
	return !s.has(SpuriousUnauthorized) || l.correct%3 != 1
}

func (s *Simulator) createSession(r *http.Request) reply {
	login, err := decode[struct{ UserName, Password string }](r)
	switch {
	case err != nil:
		return badRequest("Base.1.4.MalformedJSON", err.Error())
	case !s.accepts(login.UserName, login.Password):
		return unauthorized
	case s.has(SessionsExhausted) || len(s.logins.sessions) == sessionSlots:
		return refuse(http.StatusServiceUnavailable, "IDRAC.2.8.RAC0218", "Every session slot is in use.")
	}
	s.logins.created++
	opened := session{strconv.Itoa(s.logins.created), rand.Text()}
	s.logins.sessions = append(s.logins.sessions, opened)
	path := sessionsPath + "/" + opened.id
	return reply{
		status: http.StatusCreated,
		header: http.Header{"X-Auth-Token": {opened.token}, "Location": {path}},
		body:   object{"@odata.id": path, "@odata.type": "#Session.v1_0_0.Session", "Id": opened.id, "Name": "Session", "UserName": login.UserName},
	}
}

func (s *Simulator) listSessions(*http.Request) reply {
	var ids []string
	for _, open := range s.logins.sessions {
		ids = append(ids, open.id)
	}
	return collection(sessionsPath, "Session", ids)
}

func (s *Simulator) deleteSession(r *http.Request) reply {
	i := slices.IndexFunc(s.logins.sessions, func(open session) bool { return open.id == r.PathValue("id") })
	if i < 0 {
		return notFound(r)
	}
	s.logins.sessions = slices.Delete(s.logins.sessions, i, i+1)
	return reply{status: http.StatusNoContent}
}
