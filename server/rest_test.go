package server

import (
	"encoding/json"
	"fmt"
	"net"
	"regexp"
	"strings"
	"testing"

	"github.com/firesteel/firesteel/api"
	. "github.com/firesteel/firesteel/internal/testkit"
)

func TestEveryRouteIsDocumentedAndNeedsTheToken(t *testing.T) {
	d := startRack(t)
	var document struct {
		Paths map[string]map[string]struct {
			Security    []struct{}
			RequestBody *struct{}
		}
		Components struct {
			Schemas map[string]struct{ Properties map[string]struct{} }
		}
	}
	Must(t, json.Unmarshal([]byte(d.api("GET", "/api/v1/openapi.json", "", "Authorization: ").is(t, 200).body), &document))
	for path, operations := range document.Paths {
		for method, operation := range operations {
			method, path := strings.ToUpper(method), strings.NewReplacer("{name}", "node1", "{what}", "ipxe").Replace(path)
			Equal(t, method+" "+path+" takes a body", operation.RequestBody != nil, method == "PUT" || method+path == "POST/api/v1/loaders" || method+path == "POST/api/v1/tokens" || regexp.MustCompile(`/(apply|commands/.*|os/fetch|os/status|rollout/start|rollout/resume)$`).MatchString(path))
			if path == "/healthz" || path == "/readyz" {
				Equal(t, path+" is documented as open", len(operation.Security), 1)
				d.api(method, path, "", "Authorization: ").is(t, 200)
				continue
			}
			for _, header := range []string{"", "Bearer", "Bearer " + d.data.token[1:], "Basic " + d.data.token} {
				d.api(method, path, "", "Authorization: "+header).is(t, 401, "admin.token")
			}
		}
	}
	_, documented := document.Components.Schemas["Machine"].Properties["macs"]
	Equal(t, "the schema has macs", documented, true)
}

func TestPutGetDelete(t *testing.T) {
	d := startRack(t)
	const path = "/api/v1/machines/node2"
	created := d.api("PUT", path, "macs: [0200.0000.0002]", "If-None-Match: *").is(t, 201, `"revision":1`, `"phase":"available"`, "02:00:00:00:00:02")
	first := "If-Match: " + created.header.Get("ETag")
	d.api("PUT", path, "macs: [0200.0000.0002]", "If-None-Match: *").is(t, 412)

	asYAML := d.api("GET", path, "", "Accept: application/yaml").is(t, 200, "kind: Machine\nname: node2\n")
	Equal(t, "the ETag after no change", d.api("PUT", path, asYAML.body, first).is(t, 200, `"revision":1`).header.Get("ETag"), created.header.Get("ETag"))
	edited := d.api("PUT", path, `{"macs": ["02:00:00:00:00:02"], "loader": "own.efi", "profile": "worker"}`, first).is(t, 200, `"revision":2`)
	Contains(t, edited.header.Get("Firesteel-Warning"), "own.efi is missing")
	d.api("PUT", path, asYAML.body, first).is(t, 412)
	d.api("DELETE", path, "", first).is(t, 412)
	d.api("DELETE", path, "", "If-Match: "+edited.header.Get("ETag")).is(t, 204)
	d.api("GET", path, "").is(t, 404, `there is no machine \"node2\"`)

	d.api("PUT", path, asYAML.body).is(t, 201, `"revision":1`)
	d.api("PUT", path, asYAML.body, first).is(t, 412) // the same revision of another machine
}

func TestErrorsAreProblemsThatNameTheField(t *testing.T) {
	d := startRack(t)
	for _, c := range []struct {
		method, path, body string
		status             int
		want               string
	}{
		{"PUT", "/machines/a", "macs: [x]", 422, `"line":1,"kind":"Machine","name":"a","field":"macs[0]"`},
		{"PUT", "/machines/a", "name: b\nmacs: [020000000001]", 422, `"field":"name"`},
		{"PUT", "/machines/a", "kind: Secret\ndata: {a: b}", 422, `"field":"kind"`},
		{"PUT", "/machines/a", "", 422, "empty"},
		{"POST", "/apply?dry_run=true", rack, 422, `"field":"query.dry_run"`},
		{"GET", "/machines?limit=0", "", 422, `"field":"query.limit"`},
		{"GET", "/machines?selector=a+b", "", 400, "selector"},
		{"DELETE", "/profiles/worker", "", 409, "in use by node1"},
		{"GET", "/nothing", "", 404, "no such route"},
		{"PATCH", "/machines/node1", "", 405, "method"},
	} {
		refusal := d.api(c.method, "/api/v1"+c.path, c.body, "Accept: application/yaml").is(t, c.status, c.want, fmt.Sprint(`"status":`, c.status))
		Equal(t, "the type", refusal.header.Get("Content-Type"), "application/problem+json")
	}
}

func TestAnOversizedBodyIsRefusedUnread(t *testing.T) {
	d := startRack(t)
	conn, err := net.Dial("tcp", d.addresses.API.String())
	Must(t, err)
	defer conn.Close()
	fmt.Fprintf(conn, "POST /api/v1/apply HTTP/1.1\r\nHost: s\r\nAuthorization: Bearer %s\r\nContent-Length: 99999999999\r\n\r\n", d.data.token)
	answer := make([]byte, 1000)
	_, err = conn.Read(answer)
	Must(t, err)
	Contains(t, string(answer), "413", "64 MiB")
}

func TestListsComeInPages(t *testing.T) {
	d := start(t, testConfig(t.TempDir()))
	var fleet strings.Builder
	for i := range 2500 {
		fmt.Fprintf(&fleet, `{"kind": "Machine", "name": "n%04d", "macs": ["0200%08x"], "labels": {"odd": %d}}`+"\n", i, i, i%2)
	}
	d.api("POST", "/api/v1/apply", fleet.String()).is(t, 200)
	d.api("GET", "/api/v1/machines?limit=2&selector=odd%3D1&after=n0001", "").is(t, 200, `"name":"n0003"`, `"next":"n0005"`)
	d.api("GET", "/api/v1/profiles", "").is(t, 200, `{"items":[],"next":""}`)
	odd, err := d.client.List(t.Context(), api.KindMachine, "odd=1")
	Must(t, err)
	Equal(t, "machines over all pages", len(odd), 1250)
}

func TestASecretIsShownOnlyInARendering(t *testing.T) {
	d := startRack(t)
	const marker, secret = "s3cret-marker", "---\nkind: Secret\nname: s\ndata: {k: s3cret-marker-1}\n"
	uses := strings.Replace(rack, ".Name", `secret "s" "k"`, 1) + secret
	_, err := d.apply(uses)
	Fails(t, err, "exposeSecrets: true")
	d.mustApply("exposeSecrets: true\n" + uses)
	d.boot("/ignition?mac="+mac1, asIgnition).is(t, 200, marker+"-1")

	rotated := strings.Replace(secret, "-1", "-2", 1)
	replies := d.api("POST", "/api/v1/apply?dryRun=true", rotated).is(t, 200, "+  k: ", "new value").body
	replies += d.api("PUT", "/api/v1/secrets/s", rotated).is(t, 200).body
	shown := d.api("GET", "/api/v1/secrets/s", "").is(t, 200, `"keys":["k"]`).body
	Equal(t, "applying what get shows", d.mustApply(shown).Changes[0].Outcome, api.Unchanged)
	d.mustApply("kind: Secret\nname: s\ndata: {other: x}\n")
	Contains(t, fmt.Sprint(d.mustApply("kind: Secret\nname: s\ndata: {k: ''}\n").Warnings), "data.k: is empty, so the stored value is kept")
	d.boot("/ignition?mac="+mac1).is(t, 200, marker+"-2")
	for _, path := range []string{"secrets", "events", "machines/node1/explain", "audit"} {
		replies += d.api("GET", "/api/v1/"+path, "").is(t, 200).body
	}
	Lacks(t, string(d.backUp()), marker)

	d.stop()
	Lacks(t, replies+shown+d.log.String()+readFile(t, d.data.path(inventoryFile))+readFile(t, d.data.path(eventsFile)), marker, d.data.token)
	start(t, d.config).api("GET", "/api/v1/machines/node1/render/ignition", "").is(t, 200, marker+"-2")
}
