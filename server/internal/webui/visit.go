package webui

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/api/client"
	"github.com/firesteel/firesteel/server/internal/access"
)

// visit is one request of someone who is logged in.
type visit struct {
	*site
	w       http.ResponseWriter
	r       *http.Request
	ctx     context.Context // carries the caller to the API
	session *session
	daemon  *client.Client
}

func refusal(status int, detail string) *api.Problem {
	return &api.Problem{Title: http.StatusText(status), Status: status, Detail: detail}
}

var (
	errNoPage    = refusal(http.StatusNotFound, "there is no such page")
	errStaleForm = refusal(http.StatusForbidden, "this form is from an earlier login, so nothing was changed; open its page again")
)

func (s *site) loggedIn(view func(*visit) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		session, err := s.sessionOf(r)
		if err != nil {
			sendToLogin(w, r)
			return
		}
		v := &visit{site: s, w: w, r: r, ctx: access.WithCaller(r.Context(), session.caller), session: session}
		v.daemon, err = client.New("http://localhost", "", client.WithHTTPClient(&http.Client{Transport: v}))
		if r.Method == http.MethodPost && !session.sentBy(r) {
			err = errStaleForm
		}
		if err == nil {
			err = view(v)
		}
		if err != nil {
			problem := asProblem(err)
			show(v, "problem", page[*api.Problem]{Title: problem.Title, Status: problem.Status, Data: problem})
		}
	})
}

func asProblem(err error) *api.Problem {
	if problem, ok := errors.AsType[*api.Problem](err); ok {
		return problem
	}
	return refusal(http.StatusInternalServerError, err.Error())
}

func hasStatus(err error, status int) bool { return err != nil && asProblem(err).Status == status }

// mayOperate decides only what is offered. The API decides what is allowed.
func (v *visit) mayOperate() bool { return v.session.caller.Role.Includes(api.RoleOperator) }

func (v *visit) goTo(path, notice string) error {
	v.session.notice.Store(&notice)
	http.Redirect(v.w, v.r, path, http.StatusSeeOther)
	return nil
}

// RoundTrip hands a request of v.daemon to the API, without a network between.
func (v *visit) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.RemoteAddr, request.Body = v.r.RemoteAddr, cmp.Or[io.ReadCloser](request.Body, http.NoBody)
	reply := &recording{header: http.Header{}, status: http.StatusOK}
	v.API.ServeHTTP(reply, request)
	return &http.Response{StatusCode: reply.status, Header: reply.header, Body: io.NopCloser(reply)}, nil
}

type recording struct {
	bytes.Buffer
	header http.Header
	status int
}

func (r *recording) Header() http.Header    { return r.header }
func (r *recording) WriteHeader(status int) { r.status = status }

// get returns the resource that the path names.
func get[T api.Resource](v *visit, kind api.Kind) (typed T, err error) {
	resource, err := v.daemon.Get(v.ctx, kind, v.r.PathValue("name"))
	if err != nil {
		return typed, err
	}
	return resource.(T), nil
}

// showAll shows every resource of a kind.
func showAll(v *visit, kind api.Kind, title string) error {
	resources, err := v.daemon.List(v.ctx, kind, "")
	if err == nil {
		show(v, kind.Plural(), page[[]api.Resource]{Title: title, Section: kind.Plural(), Live: true, Data: resources})
	}
	return err
}
