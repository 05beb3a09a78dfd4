package webhook

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"syscall"
	"time"

	"github.com/firesteel/firesteel/internal/version"
)

const (
	requestTime       = 15 * time.Second
	longestRetryAfter = 5 * time.Minute
	maxReply          = 64 << 10
)

// failure is why a request did not succeed. It is no error, so that it cannot wrap one that names the URL.
type failure struct {
	words      string
	lasting    bool // another try would fare no better
	busy       bool // the receiver works, and wants fewer requests
	retryAfter time.Duration
}

// post makes one try. It returns nil if the receiver took the message.
func (s *Sender) post(ctx context.Context, id string, body []byte) *failure {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url, bytes.NewReader(body))
	if err != nil {
		return &failure{words: "the URL is not valid", lasting: true}
	}
	timestamp := strconv.FormatInt(time.Now().Unix(), 10)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "firesteel/"+version.String())
	request.Header.Set("Webhook-Id", id)
	request.Header.Set("Webhook-Timestamp", timestamp)
	if s.key != nil {
		request.Header.Set("Webhook-Signature", sign(s.key, id, timestamp, body))
	}
	response, err := s.client.Do(request)
	if err != nil {
		return &failure{words: unreached(err)}
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, maxReply) // only so that the connection can be used again
	return judge(response)
}

func judge(response *http.Response) *failure {
	status := response.StatusCode
	failed := &failure{words: fmt.Sprintf("it answered %d %s", status, http.StatusText(status)), busy: status == http.StatusTooManyRequests}
	switch status / 100 {
	case 2:
		return nil
	case 3:
		failed.words += "; no redirect is followed, so give --webhook the final URL"
	}
	failed.lasting = status < 500 && !failed.busy && status != http.StatusRequestTimeout
	if seconds, err := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 32); err == nil {
		failed.retryAfter = min(time.Duration(seconds)*time.Second, longestRetryAfter)
	}
	return failed
}

// unreached words an error without its own text, which names the URL or its host.
func unreached(err error) string {
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return "its host cannot be looked up in DNS"
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "its certificate is out of date, for another name, or from a CA that this host does not trust"
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno.Error()
	}
	if os.IsTimeout(err) {
		return fmt.Sprintf("it did not answer within %s", requestTime)
	}
	return "it closed the connection, or does not speak the URL's scheme"
}
