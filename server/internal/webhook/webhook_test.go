package webhook

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firesteel/firesteel/api"
	. "github.com/firesteel/firesteel/internal/testkit"
)

const secretURL = "https://user:marker@marker.example.test/marker?key=marker"

// receiver stands in for the network, so that the clock can be a fake one.
type receiver struct {
	*Sender
	log  LogBuffer
	stop func()

	mu     sync.Mutex
	answer func(w http.ResponseWriter, m message)
	got    []message
}

func (r *receiver) RoundTrip(request *http.Request) (*http.Response, error) {
	var m message
	if err := json.NewDecoder(request.Body).Decode(&m); err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.got = append(r.got, m)
	reply := httptest.NewRecorder()
	r.answer(reply, m)
	return reply.Result(), nil
}

func (r *receiver) answerWith(status int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answer = func(w http.ResponseWriter, _ message) { w.WriteHeader(status) }
}

func (r *receiver) machines() (names []string) {
	synctest.Wait()
	for _, m := range r.got {
		names = append(names, m.Machine)
	}
	return names
}

func (r *receiver) send(count int, to api.Phase) {
	for i := range count {
		r.Send(Change{Machine: fmt.Sprint("n", i), To: to})
	}
}

func withReceiver(t *testing.T, test func(*testing.T, *receiver)) {
	synctest.Test(t, func(t *testing.T) {
		r := new(receiver)
		r.Sender = New(secretURL, nil, slog.New(slog.NewTextHandler(&r.log, nil)))
		r.client.Transport = r
		r.answerWith(http.StatusOK)
		ctx, cancel := context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(func() { _ = r.Run(ctx) })
		r.stop = func() { cancel(); running.Wait() }
		defer r.stop()
		test(t, r)
		Lacks(t, r.log.String(), "marker")
	})
}

func TestTenThousandChangesOutlastAnOutageInOrder(t *testing.T) {
	withReceiver(t, func(t *testing.T, r *receiver) {
		r.answerWith(http.StatusServiceUnavailable)
		r.send(10_000, api.PhaseProvisioning)
		time.Sleep(10 * time.Minute)
		tries := len(r.machines())
		Equal(t, "the tries, after 1, 2, 4 ... 60 s", tries, 15)
		r.answerWith(http.StatusNoContent)
		time.Sleep(longestPause)
		for i, name := range r.machines()[tries:] {
			Equal(t, "the next machine", name, fmt.Sprint("n", i))
		}
		Equal(t, "the ID of a repeat", r.got[tries].ID, r.got[0].ID)
		Equal(t, "whether the next has that ID", r.got[tries+1].ID == r.got[0].ID, false)
		Equal(t, "the counts", fmt.Sprint(r.Stats()), "{map[delivered:10000] 15 0}")
		Equal(t, "the warnings", strings.Count(r.log.String(), "WARN"), 1)
	})
}

func TestEachLossIsCountedAndLoggedOnce(t *testing.T) {
	for name, c := range map[string]struct {
		status, count  int
		to             api.Phase
		wait           time.Duration
		counts, logged string
	}{
		"refused":    {404, 3, api.PhaseFailed, time.Minute, "map[refused:3]", "404 Not Found"},
		"redirected": {307, 3, api.PhaseFailed, time.Minute, "map[refused:3]", "no redirect is followed"},
		"expired":    {500, 3, api.PhaseFailed, triedFor + longestPause, "map[expired:3]", "has failed for an hour"},
		"overflow":   {500, maxQueued + 7, api.PhaseFailed, time.Minute, "map[overflow:7]", "queue is full"},
		"flood":      {200, 5000, api.PhaseDiscovered, time.Minute, "map[delivered:200 limited:4800]", "discovered faster"},
	} {
		t.Run(name, func(t *testing.T) {
			withReceiver(t, func(t *testing.T, r *receiver) {
				r.answer = func(w http.ResponseWriter, _ message) {
					w.Header().Set("Location", "https://elsewhere.example.test/")
					w.WriteHeader(c.status)
				}
				if name == "overflow" { // this one leaves the queue
					r.send(1, c.to)
					synctest.Wait()
				}
				r.send(c.count, c.to)
				time.Sleep(c.wait)
				Equal(t, "the counts", fmt.Sprint(r.Stats().Messages), c.counts)
				Equal(t, "the lines with "+c.logged, strings.Count(r.log.String(), c.logged), 1)
			})
		})
	}
}

func TestASlowReceiverLosesNothingAndSetsThePace(t *testing.T) {
	withReceiver(t, func(t *testing.T, r *receiver) {
		var next time.Time
		r.answer = func(w http.ResponseWriter, _ message) {
			if time.Now().Before(next) {
				w.Header().Set("Retry-After", "120")
				w.WriteHeader(http.StatusTooManyRequests)
			} else {
				next = time.Now().Add(2 * time.Minute)
			}
		}
		r.send(100, api.PhaseProvisioned)
		time.Sleep(4 * time.Hour)
		Equal(t, "the counts", fmt.Sprint(r.Stats()), "{map[delivered:100] 99 0}")
		Equal(t, "lines in the log", strings.Count(r.log.String(), "\n"), 1)
		Contains(t, r.log.String(), "busy for an hour")
	})
}

func TestAStopSendsWhatItCanAndSaysWhatIsLost(t *testing.T) {
	withReceiver(t, func(t *testing.T, r *receiver) {
		r.answer = func(w http.ResponseWriter, m message) {
			if m.Machine == "n50" {
				w.WriteHeader(http.StatusBadGateway)
			}
		}
		r.send(60, api.PhaseProvisioned)
		r.stop()
		Equal(t, "delivered", r.Stats().Messages[Delivered], 50)
		Contains(t, r.log.String(), `they are lost" count=10`)
	})
}

func TestNoFailureOfTheNetworkShowsTheURL(t *testing.T) {
	untrusted := httptest.NewUnstartedServer(nil)
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	rude := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer rude.Close()
	closed := httptest.NewServer(nil)
	closed.Close()
	for address, words := range map[string]string{untrusted.URL: "its certificate", rude.URL: "closed the connection", closed.URL: "connection refused"} {
		failed := New(address+"/marker", nil, nil).post(t.Context(), "id", nil)
		Contains(t, failed.words, words)
		Lacks(t, failed.words, "marker", "127.0.0.1")
		Equal(t, "whether it is given up at once", failed.lasting, false)
	}
	Equal(t, "a failed look-up", unreached(&net.DNSError{Name: "marker"}), "its host cannot be looked up in DNS")
	for _, address := range []string{"marker", "ftp://marker", "https:///marker", "https://marker:port/", "http://marker\n"} {
		Fails(t, CheckURL(address), "want a URL")
		Lacks(t, CheckURL(address).Error(), "marker")
	}
}

func TestTheSignatureIsThatOfTheStandardsExample(t *testing.T) {
	path := filepath.Join(t.TempDir(), "key")
	for _, prefix := range []string{"whsec_", ""} {
		WriteFile(t, path, prefix+"MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw\r\n")
		key, err := ReadKey(path)
		Must(t, err)
		Equal(t, "the signature", sign(key, "msg_p5jXN8AQM9LWM0D4loKWxJek", "1614265330", []byte(`{"test": 2432232314}`)), "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=")
	}
	for _, text := range []string{"", "c2hvcnQ=", "a marker that is long enough, and is not base64"} {
		WriteFile(t, path, text)
		_, err := ReadKey(path)
		Fails(t, err, path, "openssl rand")
		Lacks(t, err.Error(), "marker")
	}
}

func TestAReasonStaysTextInAChatTool(t *testing.T) {
	change := Change{Machine: "node1", From: api.PhaseProvisioning, To: api.PhaseFailed, Reason: "`\n<!channel>\u202e @all"}
	Equal(t, "the line", change.line(), "node1 is failed (was provisioning): `' ‹!channel› @all`")
	change.Reason = strings.Repeat("é", 9000)
	Equal(t, "a long one", change.line(), "node1 is failed (was provisioning): `"+strings.Repeat("é", maxQuoted)+"`")
}
