package compat_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/firesteel/firesteel/internal/promise"
	. "github.com/firesteel/firesteel/internal/testkit"
)

var (
	routePattern  = regexp.MustCompile(`/[^ ,\n]+`)
	metricPattern = regexp.MustCompile(`(?m)^# TYPE (firesteel_\w+) (\w+)\n(?:\w+\{(.*)\})?`)
	labelPattern  = regexp.MustCompile(`(\w+)="[^"]*"`)
)

// These are the routes that the OpenAPI document lacks. What the boot routes serve, the samples' probes hold.
func TestPromisedRoutesAndMetrics(t *testing.T) {
	d, facts := start(t, t.TempDir()), promise.Facts{}
	_, index := d.send(request{Line: "GET /no-such-route"}) // which lists the routes
	for _, route := range append(routePattern.FindAllString(index, -1), "/grub.cfg") {
		path := strings.Replace(route, "/report/", "/report/MAC/TICKET", 1)
		if _, body := d.send(request{Line: "GET " + path}); body != index {
			facts["boot "+route] = nil
		}
	}
	for _, route := range []string{"/healthz", "/readyz", "/metrics", "/api/v1/openapi.json"} {
		if status, _ := d.sendTo(d.addresses.API, request{Line: "GET " + route, Token: "none"}); status == http.StatusOK {
			facts["open "+route] = nil
		}
	}
	status, metrics := d.sendTo(d.addresses.API, request{Line: "GET /metrics"})
	Equal(t, "the status of /metrics", status, http.StatusOK)
	for _, metric := range metricPattern.FindAllStringSubmatch(metrics, -1) {
		var labels []string
		for _, label := range labelPattern.FindAllStringSubmatch(metric[3], -1) {
			labels = append(labels, label[1])
		}
		facts["metric "+metric[1]] = promise.Traits{"type": metric[2], "labels": promise.List(labels)}
	}
	facts.Hold(t, "testdata/routes.txt", losesAny)
}

// losesAny lets a trait gain items, and lose none.
func losesAny(c promise.Change, _ promise.Facts) bool { return c.Shrinks() }
