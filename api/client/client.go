// Package client calls firesteel's REST API. An error that the server sends is an *api.Problem.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"net/url"
	"strconv"
	"strings"

	"github.com/firesteel/firesteel/api"
)

// Client is safe for concurrent use.
type Client struct {
	server string
	token  string
	http   *http.Client
	stale  *func(string) // may be nil; a func itself would keep clients from being compared
}

// New returns a client of the daemon at server, a URL such as http://127.0.0.1:8090. Off loopback it must be https.
func New(server, token string, options ...Option) (*Client, error) {
	parsed, err := url.Parse(server)
	if err != nil || (parsed.Scheme != "http" && parsed.Scheme != "https") || parsed.Host == "" || parsed.User != nil {
		return nil, errors.New("want a URL that starts with http:// or https:// and has no login, such as http://127.0.0.1:8090")
	}
	var chosen settings
	for _, option := range options {
		option(&chosen)
	}
	sender, err := chosen.httpClient(parsed)
	if err != nil {
		return nil, err
	}
	return &Client{server: strings.TrimRight(server, "/"), token: token, http: sender, stale: chosen.stale}, nil
}

// File is YAML or JSON to apply. Its name appears in errors.
type File struct {
	Name string
	Data []byte
}

// ApplyOptions changes how files are applied.
type ApplyOptions struct {
	DryRun  bool   // check the write and return its diffs, without making it
	Confirm bool   // go ahead although disks could be erased as a result
	Plan    string // of a dry run or a refusal; the write is refused if it would now do anything else
}

func (o ApplyOptions) query() url.Values {
	return queryOf(map[string]bool{"dryRun": o.DryRun, "confirm": o.Confirm}, map[string]string{"plan": o.Plan})
}

// queryOf leaves out what is false or empty.
func queryOf(switches map[string]bool, texts map[string]string) url.Values {
	query := url.Values{}
	for name, set := range switches {
		if set {
			query.Set(name, "true")
		}
	}
	for name, text := range texts {
		if text != "" {
			query.Set(name, text)
		}
	}
	return query
}

// Apply creates or replaces the resources in files, all or none.
func (c *Client) Apply(ctx context.Context, files []File, options ApplyOptions) (api.Result, error) {
	var form bytes.Buffer
	writer := multipart.NewWriter(&form)
	for _, file := range files {
		disposition := mime.FormatMediaType("form-data", map[string]string{"name": "file", "filename": file.Name})
		part, _ := writer.CreatePart(textproto.MIMEHeader{"Content-Disposition": {disposition}}) // a buffer cannot fail
		_, _ = part.Write(file.Data)
	}
	_ = writer.Close()
	return decode[api.Result](c.do(ctx, call{
		method: http.MethodPost, path: []string{"apply"}, query: options.query(), body: &form, contentType: writer.FormDataContentType(),
	}))
}

// Get returns one resource. A machine may also be named by a MAC.
func (c *Client) Get(ctx context.Context, kind api.Kind, name string) (api.Resource, error) {
	data, err := c.do(ctx, call{path: []string{kind.Plural(), name}})
	if err != nil {
		return nil, err
	}
	resource := kind.New()
	return resource, json.Unmarshal(data, resource)
}

// List returns every resource of a kind whose labels match selector, in the order of their names.
func (c *Client) List(ctx context.Context, kind api.Kind, selector string) ([]api.Resource, error) {
	resources := []api.Resource{}
	for after := ""; ; {
		page, err := decode[api.List[json.RawMessage]](c.do(ctx, call{path: []string{kind.Plural()}, query: url.Values{"selector": {selector}, "after": {after}}}))
		if err != nil {
			return nil, err
		}
		for _, item := range page.Items {
			resource := kind.New()
			if err := json.Unmarshal(item, resource); err != nil {
				return nil, err
			}
			resources = append(resources, resource)
		}
		if after = page.Next; after == "" {
			return resources, nil
		}
	}
}

// DeleteOptions changes how a resource is deleted.
type DeleteOptions struct {
	Force   bool   // delete a machine although it is provisioned, is protected, or has work under way
	Confirm bool   // go ahead although machines are released or claimed as a result
	Plan    string // of a refusal; the delete is refused if it would now do anything else
}

// Delete deletes one resource, and returns any warnings.
func (c *Client) Delete(ctx context.Context, kind api.Kind, name string, options DeleteOptions) (warnings []string, err error) {
	_, err = c.do(ctx, call{
		method: http.MethodDelete, path: []string{kind.Plural(), name},
		query: queryOf(map[string]bool{"force": options.Force, "confirm": options.Confirm}, map[string]string{"plan": options.Plan}),
		readHeader: func(header http.Header) {
			for _, quoted := range header.Values("Firesteel-Warning") {
				warning, _ := strconv.Unquote(quoted)
				warnings = append(warnings, warning)
			}
		},
	})
	return warnings, err
}

// Explain says what a machine, or any MAC, would get, and where its last boot stopped.
func (c *Client) Explain(ctx context.Context, machine string) (api.Explanation, error) {
	return decode[api.Explanation](c.do(ctx, call{path: []string{"machines", machine, "explain"}}))
}

type call struct {
	method      string // GET if empty
	path        []string
	query       url.Values
	body        io.Reader
	size        int64 // of a body that is streamed, if it is known
	contentType string
	readHeader  func(http.Header) // of the reply
}

func (c *Client) url(path []string) (string, error) {
	parts := []string{c.server, "api/v1"}
	for _, part := range path {
		if part == "" {
			return "", errors.New("the name is empty")
		}
		parts = append(parts, url.PathEscape(part))
	}
	return strings.Join(parts, "/"), nil
}

func (c *Client) do(ctx context.Context, call call) ([]byte, error) {
	response, err := c.send(ctx, call)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if call.readHeader != nil {
		call.readHeader(response.Header)
	}
	return io.ReadAll(response.Body)
}

// send returns a reply that is no refusal, for the caller to close.
func (c *Client) send(ctx context.Context, call call) (*http.Response, error) {
	address, err := c.url(call.path)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, call.method, address+"?"+call.query.Encode(), call.body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	if call.size > 0 {
		request.ContentLength = call.size
	}
	if call.contentType != "" {
		request.Header.Set("Content-Type", call.contentType)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, c.unreachable(errors.Unwrap(err))
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		return nil, c.refusal(response)
	}
	if cause := response.Header.Get("Firesteel-Stale"); cause != "" && c.stale != nil && *c.stale != nil {
		(*c.stale)(cause)
	}
	return response, nil
}

func (c *Client) refusal(response *http.Response) error {
	body, _ := io.ReadAll(response.Body)                                                 // a cut one is no problem document
	if bytes.HasPrefix(body, []byte("Client sent an HTTP request to an HTTPS server")) { // net/http's words
		return fmt.Errorf("%s takes only TLS; use https:// in place of http://", c.server)
	}
	problem := new(api.Problem)
	if json.Unmarshal(body, problem) != nil || problem.Status == 0 {
		return fmt.Errorf("%s answered %s, and not as firesteel's API does; that is on port 8090 by default", c.server, response.Status)
	}
	return problem
}

func decode[T any](data []byte, err error) (T, error) {
	var value T
	if err == nil {
		err = json.Unmarshal(data, &value)
	}
	return value, err
}

// items decodes a list that comes in one page.
func items[T any](data []byte, err error) ([]T, error) {
	list, err := decode[api.List[T]](data, err)
	return list.Items, err
}
