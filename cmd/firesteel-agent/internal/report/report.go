// Package report sends the agent's messages to the daemon.
package report

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/agentwire"
)

const (
	firstPause   = 250 * time.Millisecond
	longestPause = 2 * time.Second
	replyLimit   = 30 * time.Second
	maxReply     = 32 << 20
)

// Refusal is the daemon's answer for good.
type Refusal struct {
	Status int
	Reason string
}

func (r *Refusal) Error() string {
	return fmt.Sprintf("the daemon answers %d %s: %.500s", r.Status, http.StatusText(r.Status), r.Reason)
}

// Client sends each message until the daemon takes or refuses it, or the context ends.
type Client struct {
	url     *url.URL
	client  *http.Client
	console *log.Logger
	secrets secrets
}

// New makes a client for the report URL.
func New(address string, transport http.RoundTripper, console *log.Logger) (*Client, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("the report URL is not an http or https URL")
	}
	// A redirect would turn a POST into a GET, whose 200 acknowledges nothing.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	c := &Client{url: u, client: &http.Client{Transport: transport, CheckRedirect: stay, Timeout: replyLimit}, console: console}
	c.secrets.addTicket(u)
	return c, nil
}

// Log writes to the console only.
func (c *Client) Log(format string, args ...any) {
	c.console.Print(c.secrets.hide(fmt.Sprintf(format, args...)))
}

// Start asks for a job.
func (c *Client) Start(ctx context.Context, start agentwire.Start) (agentwire.Job, error) {
	reply, err := c.postJSON(ctx, agentwire.PathStart, start)
	if err != nil {
		return agentwire.Job{}, err
	}
	job, err := parseJob(reply)
	if err != nil {
		return job, fmt.Errorf("the agent cannot read its job: %w; build the agent's image again", err)
	}
	if u, err := url.Parse(job.Image); err == nil {
		c.secrets.addCredentials(u)
	}
	return job, nil
}

// parseJob lets the job have fields that this agent does not know, but not its disk rule: less of a rule picks another disk.
func parseJob(reply []byte) (job agentwire.Job, err error) {
	var parts struct {
		Disk json.RawMessage `json:"disk"`
	}
	if err := json.Unmarshal(reply, &parts); err != nil {
		return job, err
	}
	if parts.Disk != nil {
		strict := json.NewDecoder(bytes.NewReader(parts.Disk))
		strict.DisallowUnknownFields()
		if err := strict.Decode(new(api.DiskRule)); err != nil {
			return job, err
		}
	}
	err = json.Unmarshal(reply, &job)
	return job, err
}

// Done says that the work is on the disk.
func (c *Client) Done(ctx context.Context, done agentwire.Done) error {
	_, err := c.postJSON(ctx, agentwire.PathDone, done)
	return err
}

// Failed gives the reason for a failure.
func (c *Client) Failed(ctx context.Context, reason error) error {
	return c.postText(ctx, agentwire.PathFailed, reason.Error())
}

func (c *Client) postText(ctx context.Context, path agentwire.Path, text string) error {
	text = c.secrets.hide(text)
	_, err := c.post(ctx, path, "text/plain; charset=utf-8", []byte(strings.ToValidUTF8(text[:min(len(text), agentwire.MaxText)], "")))
	return err
}

func (c *Client) postJSON(ctx context.Context, path agentwire.Path, message any) ([]byte, error) {
	body, err := json.Marshal(message)
	if err != nil {
		return nil, err
	}
	return c.post(ctx, path, "application/json", body)
}

func (c *Client) post(ctx context.Context, path agentwire.Path, contentType string, body []byte) ([]byte, error) {
	var logged time.Time
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		reply, err := c.postOnce(ctx, path, contentType, body)
		if _, refused := errors.AsType[*Refusal](err); err == nil || refused {
			return reply, err
		}
		if ctx.Err() == nil && time.Since(logged) > time.Minute {
			logged = time.Now()
			c.Log("cannot reach the daemon at %s, and will keep trying: %v", c.url.Host, err)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (c *Client) postOnce(ctx context.Context, path agentwire.Path, contentType string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url.JoinPath(string(path)).String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", contentType)
	response, err := c.client.Do(request)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return nil, withURL.Err
	} else if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(io.LimitReader(response.Body, maxReply))
	switch response.StatusCode / 100 {
	case 2:
		return reply, err
	case 5:
		return nil, errors.New("it answers " + response.Status)
	}
	return nil, &Refusal{response.StatusCode, c.secrets.hide(strings.TrimSpace(string(reply)))}
}
