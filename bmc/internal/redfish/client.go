// Package redfish speaks Redfish, through gofish. It decodes only the fields that it needs, into types of its
// own: gofish's fail on a whole resource when a vendor gets one field wrong.
package redfish

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/stmcginnis/gofish"
	"github.com/stmcginnis/gofish/common"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/bmc/internal/fault"
	"github.com/firesteel/firesteel/bmc/internal/login"
	"github.com/firesteel/firesteel/bmc/internal/provider"
	"github.com/firesteel/firesteel/internal/bmcurl"
)

const (
	service     = "Redfish"
	rootPath    = "/redfish/v1"
	systemsPath = rootPath + "/Systems"
	loginPause  = 500 * time.Millisecond
)

// Provider controls one system of a Redfish service. The context given to Open governs all its requests.
type Provider struct {
	URL      bmcurl.URL
	Login    login.Login
	Settings api.BMC // for its ways to trust
	Machine  string
	Firmware api.Firmware
	Dial     provider.Dial

	client     *gofish.APIClient
	pressed    bool // the power button, in this session
	systemPath string
}

// Name implements provider.Provider.
func (*Provider) Name() string { return "redfish" }

// Open finds the system.
func (p *Provider) Open(ctx context.Context) (err error) {
	// Basic authentication takes none of the BMC's few session slots, so none can leak.
	p.client, err = gofish.ConnectContext(ctx, gofish.ClientConfig{
		Endpoint: p.origin().String(), HTTPClient: p.httpClient(), BasicAuth: true, Username: p.Login.Username, Password: p.Login.Password,
	})
	if _, notJSON := errors.AsType[*json.SyntaxError](err); notJSON || statusOf(err) == http.StatusNotFound {
		return fault.Refused.Errorf("has no Redfish service at %s; check bmc.url, and that Redfish is enabled", rootPath)
	}
	if err != nil {
		return p.explain("GET "+rootPath, err)
	}
	return p.findSystem(ctx)
}

// Close has no session to end.
func (*Provider) Close(context.Context) error { return nil }

func (p *Provider) origin() *url.URL {
	if p.URL.Scheme == bmcurl.RedfishHTTP {
		return &url.URL{Scheme: "http", Host: p.URL.Address()}
	}
	return &url.URL{Scheme: "https", Host: p.URL.Address()}
}

// refusal is an error that keeps the BMC's status code.
type refusal struct {
	error
	status int
}

func (r refusal) Unwrap() error { return r.error }

func statusOf(err error) int {
	if r, ok := errors.AsType[refusal](err); ok {
		return r.status
	}
	if e, ok := errors.AsType[*common.Error](err); ok {
		return e.HTTPReturnedStatusCode
	}
	return 0
}

// send makes one request. Any 2xx is success, whatever its body: iLO reports success in an "error" object.
func (p *Provider) send(ctx context.Context, method, link string, body []byte, headers map[string]string) ([]byte, http.Header, error) {
	target, err := p.origin().Parse(link)
	switch {
	case err != nil:
		return nil, nil, fault.Refused.Errorf("gave a link that is no URL (%s); update its firmware, or use ipmi://", p.Login.Quote(link))
	case !sameOrigin(target, p.origin()):
		return nil, nil, elsewhere(p.Login.Quoter, target)
	}
	for {
		response, err := p.client.RunRawRequestWithHeaders(method, target.RequestURI(), bytes.NewReader(body), "application/json", headers)
		if err == nil {
			defer response.Body.Close()
			p.Login.Accepted()
			reply, err := io.ReadAll(response.Body)
			return reply, response.Header, err
		}
		if statusOf(err) != http.StatusUnauthorized {
			return nil, nil, p.explain(method+" "+p.Login.Quote(target.Path), err)
		}
		// iLO now and then refuses a correct password.
		if err := p.Login.Refused(); p.Login.Check() != nil {
			return nil, nil, err
		}
		if !provider.Pause(ctx, loginPause) {
			return nil, nil, ctx.Err()
		}
	}
}

// get reads a resource, and gives its ETag header too. A field of the wrong type is left empty.
func get[Resource any](ctx context.Context, p *Provider, link string) (resource Resource, etag string, err error) {
	reply, header, err := p.send(ctx, http.MethodGet, link, nil, nil)
	if err != nil {
		return resource, "", err
	}
	if _, notJSON := errors.AsType[*json.SyntaxError](json.Unmarshal(reply, &resource)); notJSON {
		return resource, "", fault.Refused.Errorf("answered GET %s with something other than JSON; check that bmc.url names a BMC", p.Login.Quote(link))
	}
	return resource, header.Get("ETag"), nil
}

var passingStatuses = []int{
	http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests, http.StatusInternalServerError,
	http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout,
}

func (p *Provider) explain(request string, err error) error {
	if ours, ok := errors.AsType[*fault.Error](err); ok {
		return ours
	}
	answer, answered := errors.AsType[*common.Error](err)
	if !answered {
		if strings.Contains(err.Error(), "malformed HTTP") {
			return fault.Refused.Errorf("does not speak HTTP on this port; check the scheme and the port in bmc.url")
		}
		return fault.Unreachable(err, service)
	}
	status := answer.HTTPReturnedStatusCode
	said := fmt.Sprintf("answered %s with %d (%s)", request, status, p.Login.Quote(summary(answer)))
	switch {
	case strings.Contains(answer.Error(), "UnableToModifyDuringSystemPOST"):
		err = fault.Temporary.Errorf("takes no boot device while the machine runs its self-test (POST); try again after that, or switch the machine off first")
	case slices.Contains(passingStatuses, status):
		err = fault.Temporary.Errorf("%s; try again, and restart the BMC if this lasts", said)
	case status == http.StatusForbidden:
		err = fault.Refused.Errorf("%s; give bmc.username a role that may control the system, and change its first password if the BMC demands that", said)
	default:
		err = fault.Refused.Errorf("%s; check bmc.url and the BMC's settings, or use ipmi://", said)
	}
	return refusal{err, status}
}

func summary(answer *common.Error) string {
	var parts []string
	for _, detail := range answer.ExtendedInfos {
		parts = append(parts, detail.MessageID, detail.Message)
	}
	if len(parts) == 0 {
		parts = []string{answer.Code, answer.Message}
	}
	if text := strings.TrimSpace(strings.Join(parts, " ")); text != "" {
		return text
	}
	return http.StatusText(answer.HTTPReturnedStatusCode)
}
