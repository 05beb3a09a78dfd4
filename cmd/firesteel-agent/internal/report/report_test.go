package report

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/firesteel/firesteel/internal/agentwire"
	. "github.com/firesteel/firesteel/internal/testkit"
)

const (
	ticket    = "0f1e2d3c4b5a"
	reportURL = "http://daemon.test/report/52-54-00-aa-00-01/" + ticket
)

// daemon answers with a status and a body. The status 0 is a network error.
type daemon func(path, body string) (int, string)

func (d daemon) RoundTrip(r *http.Request) (*http.Response, error) {
	body, _ := io.ReadAll(r.Body) // it is in memory
	status, reply := d(strings.TrimPrefix(r.URL.String(), reportURL+"/"), string(body))
	if status == 0 {
		return nil, errors.New("connection refused")
	}
	w := httptest.NewRecorder()
	w.Header().Set("Location", "/elsewhere")
	w.WriteHeader(status)
	fmt.Fprint(w, reply)
	return w.Result(), nil
}

func newClient(t *testing.T, d daemon) (*Client, *strings.Builder) {
	t.Helper()
	console := new(strings.Builder)
	client, err := New(reportURL, d, log.New(console, "", 0))
	Must(t, err)
	return client, console
}

func TestAMessageIsRetriedSoonAndForLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		back := time.Now().Add(time.Hour)
		client, console := newClient(t, func(string, string) (int, string) {
			if time.Now().Before(back) {
				return []int{0, 503}[time.Now().Minute()%2], ""
			}
			return http.StatusNoContent, ""
		})
		Must(t, client.Done(t.Context(), agentwire.Done{}))
		Equal(t, "it was soon after", time.Since(back) <= longestPause, true)
		Contains(t, console.String(), "daemon.test", "connection refused", "503")
		Lacks(t, console.String(), ticket, "hidden")
	})
}

func TestARedirectIsARefusal(t *testing.T) {
	client, _ := newClient(t, func(string, string) (int, string) { return http.StatusFound, "see " + ticket + "\x1b[2J" })
	Fails(t, client.Done(t.Context(), agentwire.Done{}), "302 Found: see [hidden] [2J")
}

func TestAReasonIsCutAndHoldsNoSecret(t *testing.T) {
	var reason string
	client, _ := newClient(t, func(_, body string) (int, string) {
		reason = body
		return http.StatusOK, `{"task": "install", "image": "http://me:a-password@host/x?signature=abc"}`
	})
	_, err := client.Start(t.Context(), agentwire.Start{})
	Must(t, err)
	Must(t, client.Failed(t.Context(), errors.New(reportURL+"\na-password signature=abc "+strings.Repeat("é", 2000))))
	Equal(t, "its start", reason[:29], "[hidden] [hidden] [hidden] é")
	Equal(t, "it fits", len(reason) <= agentwire.MaxText && utf8.ValidString(reason), true)
}

func TestAJobMayGrowButNotItsDiskRule(t *testing.T) {
	job, err := parseJob([]byte(`{"task": "install", "new": 1, "disk": {"smallest": true, "minSize": "1GB"}}`))
	Must(t, err)
	Equal(t, "the rule", job.Disk.String(), "the smallest disk with at least 1GB")
	_, err = parseJob([]byte(`{"task": "install", "disk": {"smallest": true, "rotational": false}}`))
	Fails(t, err, "rotational")
}

func TestABadURLIsNotRepeated(t *testing.T) {
	for _, address := range []string{ticket, "ftp://host/" + ticket, "http://%/" + ticket} {
		_, err := New(address, nil, nil)
		Fails(t, err, "not an http or https URL")
		Lacks(t, err.Error(), ticket)
	}
}

func TestTheTimelineKeepsItsOrderAndLearnsOfTheEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		var sent []string
		client, _ := newClient(t, func(path, body string) (int, string) {
			if sent = append(sent, fmt.Sprintf("%s %s %q", time.Since(began), path, body)); len(sent) == 4 {
				return http.StatusGone, "cancelled"
			}
			return http.StatusOK, ""
		})
		timeline, open := client.Timeline(t.Context())
		timeline.Say("one")
		Must(t, timeline.Announce("two"))
		<-open.Done()
		Fails(t, timeline.Announce("three"), "410 Gone: cancelled")
		Fails(t, timeline.Close(), "410 Gone")
		Equal(t, "sent", strings.Join(sent, ", "), `0s progress "one", 0s progress "two", 10s progress "", 20s progress ""`)
	})
}

func TestProgressDoesNotWaitForTheDaemon(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var status atomic.Int64
		client, _ := newClient(t, func(string, string) (int, string) { return int(status.Load()), "" })
		timeline, _ := client.Timeline(t.Context())
		began := time.Now()
		for i := range 3 * maxQueued {
			timeline.Say("line %d", i)
		}
		Equal(t, "it took", time.Since(began), 0)
		status.Store(http.StatusOK)
		Must(t, timeline.Close())
	})
}
