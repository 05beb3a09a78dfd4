package server

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/firesteel/firesteel/api"
	. "github.com/firesteel/firesteel/internal/testkit"
)

// token returns the Authorization header of a new token.
func (d *daemon) token(name string, role api.TokenRole) string {
	d.t.Helper()
	token, err := d.client.CreateToken(d.t.Context(), api.TokenRequest{Name: name, Role: role})
	Must(d.t, err)
	return "Authorization: Bearer " + token.Secret
}

type documentedRoute struct {
	method, path string
	ID           string `json:"operationId"`
	Role         string `json:"x-role"`
}

func (d *daemon) routes() (routes []documentedRoute) {
	var document struct {
		Paths map[string]map[string]documentedRoute
	}
	Must(d.t, json.Unmarshal([]byte(d.api("GET", "/api/v1/openapi.json", "").is(d.t, 200).body), &document))
	for path, operations := range document.Paths {
		for method, route := range operations {
			route.method, route.path = strings.ToUpper(method), path
			routes = append(routes, route)
		}
	}
	return routes
}

// routeTable has each route's least role, and a + if an admin's call of it is in the audit trail.
const routeTable = `
none      GET /healthz, GET /readyz
viewer    GET /machines, GET /profiles, GET /pools, GET /clusters, GET /secrets
viewer    GET /machines/{name}, GET /profiles/{name}, GET /pools/{name}, GET /clusters/{name}, GET /secrets/{name}
viewer    GET /machines/{name}/explain, GET /machines/{name}/events, GET /machines/{name}/power, GET /pools/{name}/rollout
viewer    GET /profiles/{name}/revisions, GET /profiles/{name}/revisions/{revision}, GET /profiles/{name}/diff
viewer    GET /events, GET /checkup, GET /leases, GET /loaders, GET /os, POST /os/status, GET /whoami, GET /version, GET /daemons
viewer+   GET /machines/{name}/render/{what}
operator+ POST /machines/{name}/power/{change}, GET /machines/{name}/console, DELETE /leases/{address}, POST /os/fetch
operator+ POST /machines/{name}/provision, POST /machines/{name}/release, POST /machines/{name}/cancel
operator+ POST /machines/{name}/accept, POST /machines/{name}/adopt, POST /machines/{name}/inspect
operator+ POST /commands/provision, POST /commands/release, POST /commands/cancel
operator+ POST /claims/resume, POST /commands/accept, POST /commands/adopt, POST /commands/inspect
operator+ POST /pools/{name}/rollout/start, POST /pools/{name}/rollout/pause, POST /pools/{name}/rollout/resume, POST /pools/{name}/rollout/undo
admin+    PUT /machines/{name}, PUT /profiles/{name}, PUT /pools/{name}, PUT /clusters/{name}, PUT /secrets/{name}
admin+    DELETE /machines/{name}, DELETE /profiles/{name}, DELETE /pools/{name}, DELETE /clusters/{name}, DELETE /secrets/{name}
admin+    POST /apply, POST /profiles/{name}/rollback, POST /machines/{name}/trust, POST /commands/trust
admin+    PUT /assets/{path}, PUT /loaders/{path}, POST /loaders, POST /os/update, POST /os/prune
admin+    GET /backup, GET /clusters/{name}/kubeconfig, POST /tokens, DELETE /tokens/{name}
viewer    GET /claims/{name}
operator+ DELETE /claims/{name}
admin+    PUT /claims/{name}
admin     GET /tokens, GET /audit`

func TestEveryRouteAgainstEveryRole(t *testing.T) {
	d := start(t, testConfig(t.TempDir()))
	table := map[string]string{}
	for line := range strings.Lines(strings.TrimSpace(routeTable)) {
		role, routes, _ := strings.Cut(line, " ")
		for route := range strings.SplitSeq(routes, ",") {
			table[strings.TrimSpace(route)] = role
		}
	}
	allowed := map[string]string{"viewer": "none viewer", "operator": "none viewer operator", "admin": "none viewer operator admin"}
	headers := map[string]string{}
	for role := range allowed {
		headers[role] = d.token("a-"+role, api.TokenRole(role))
	}
	revoked := d.token("gone", api.RoleAdmin)
	d.api("DELETE", "/api/v1/tokens/gone", "").is(t, 200)
	fill := strings.NewReplacer("{name}", "x", "{what}", "ipxe", "{change}", "on", "{revision}", "1", "{address}", "192.0.2.1", "{path}", "x")
	latest := func() api.AuditEntry { return d.trail(api.AuditFilter{Limit: 1})[0] }

	for _, route := range d.routes() {
		name, path := route.method+" "+strings.TrimPrefix(route.path, "/api/v1"), fill.Replace(route.path)
		least, audited := strings.CutSuffix(table[name], "+")
		delete(table, name)
		if least == "" {
			t.Errorf("%s is not in the table", name)
			continue
		}
		Equal(t, "the documented role of "+name, route.Role, least)
		before := latest()
		for _, header := range []string{"Authorization: ", "Authorization: Bearer firesteel_WRONG", revoked} {
			Equal(t, name+" refuses "+header, d.api(route.method, path, "", header).status == 401, least != "none")
		}
		Equal(t, "the last entry after "+name+" without a token", latest().ID, before.ID)

		for role, header := range headers {
			before, answer := latest(), d.api(route.method, path, "", header)
			entry, what := latest(), name+" as "+role
			if !strings.Contains(allowed[role], least) {
				answer.is(t, 403, "needs the role "+least, "has the role "+role)
				Equal(t, "the entry of "+what, fmt.Sprint(entry.Who, " ", entry.Action, " ", entry.Outcome), "a-"+role+" "+route.ID+" denied")
				continue
			}
			Equal(t, what+" is stopped: "+answer.body[:min(200, len(answer.body))], answer.status == 401 || answer.status == 403 || answer.status >= 500, false)
			Equal(t, what+" is in the trail", entry.ID != before.ID && entry.Who == "a-"+role && entry.Action == route.ID, audited && (least != "viewer" || role == "admin"))
		}
	}
	Equal(t, "routes in the table that are gone", fmt.Sprint(table), "map[]")
}

func TestATokenIsStoredHashedAndEndsAtOnce(t *testing.T) {
	d := startRack(t)
	ci, kept := d.token("ci", api.RoleAdmin), d.token("kept", api.RoleViewer)
	d.api("GET", "/api/v1/whoami", "", ci).is(t, 200, `"name":"ci"`, `"role":"admin"`, `"createdBy":"admin"`)

	// An upload that is under way ends too.
	body, sender := io.Pipe()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPut, "http://"+d.addresses.API.String()+"/api/v1/assets/late", body)
	Must(t, err)
	request.Header.Set("Authorization", strings.TrimPrefix(ci, "Authorization: "))
	status := make(chan int, 1)
	go func() {
		defer close(status)
		if response, err := http.DefaultClient.Do(request); err == nil {
			response.Body.Close()
			status <- response.StatusCode
		}
	}()
	_, err = sender.Write([]byte("half"))
	Must(t, err)
	d.eventually("the upload has begun", func() bool { return len(d.trail(api.AuditFilter{Outcome: api.AuditStarted})) == 1 })
	d.api("DELETE", "/api/v1/tokens/ci", "").is(t, 200, `"state":"revoked"`)
	sender.Close()
	Equal(t, "the upload's status", <-status, 401)
	d.boot("/assets/late").is(t, 404)

	secret := strings.TrimPrefix(kept, "Authorization: Bearer ")
	d.api("DELETE", "/api/v1/tokens/"+secret+"?token="+d.data.token, "", kept).is(t, 403)
	seen := d.api("DELETE", "/api/v1/tokens/"+secret, "").is(t, 404).body + d.api("GET", "/api/v1/tokens", "").is(t, 200, "kept").body
	d.stop()
	Lacks(t, seen+d.log.String()+readFile(t, d.data.path("access.db"))+readFile(t, d.data.path("audit.db")), secret, d.data.token)

	d = start(t, d.config)
	d.api("GET", "/api/v1/machines", "", kept).is(t, 200)
	d.token("ci", api.RoleAdmin)
	d.api("GET", "/api/v1/machines", "", ci).is(t, 401, `the token \"ci\" was revoked at`)
}

func TestNoReplyToAnOperatorHasASecretOrATicket(t *testing.T) {
	const marker = "s3cret-marker"
	bmc := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }))
	defer bmc.Close()
	d := startInstaller(t, strings.Replace(imageProfile, ".Name", `secret "system" "k"`, 1)+"---\nkind: Secret\nname: system\ndata: {k: "+marker+"}\n"+node(1, "")+
		node(2, "bmc: {url: 'redfish+"+bmc.URL+"', username: root, password: "+marker+"}"))
	operator := d.token("on-call", api.RoleOperator)
	seen := d.api("POST", "/api/v1/machines/node1/provision?confirm=true", "", operator).is(t, 200).body
	d.await(func(s *api.MachineStatus) bool { return s.Attempt != nil })
	var ticket string
	d.eventually("the installer is served", func() bool {
		ticket = regexp.MustCompile(`[A-Z2-7]{26}`).FindString(d.boot("/ipxe?mac="+mac1, asIPXE).body)
		return ticket != ""
	})
	d.boot("/ignition?mac="+mac1+"&ticket="+ticket, asIgnition).is(t, 200, marker)
	d.send("POST", d.bootURL()+"/report/"+mac1+"/"+ticket+"/progress", "the login with "+marker+" is refused").is(t, 200)
	d.explainAfter("node1", 4)

	for _, route := range d.routes() {
		for _, name := range []string{"node1", "node2", "system"} {
			for _, what := range []string{"ipxe", "ignition"} {
				if path := strings.NewReplacer("{name}", name, "{what}", what, "{revision}", "1").Replace(route.path); route.method == "GET" {
					seen += d.api("GET", path, "", operator).body
				}
			}
		}
	}
	seen += d.api("GET", "/api/v1/audit", "").is(t, 200).body
	Contains(t, seen, "/etc/hostname", `"step":"config"`, `"username":"root"`, "the login with REDACTED")
	Lacks(t, seen, marker, ticket)

	for _, option := range []string{"accept?profile=system", "adopt?pool=web", "adopt?pool=web&dryRun=true"} {
		d.api("POST", "/api/v1/machines/node2/"+option, "", operator).is(t, 403, "naming a profile or a pool needs the role admin")
	}
	Equal(t, "entries for those", len(d.trail(api.AuditFilter{Outcome: api.AuditDenied, Action: "adopt"})), 2)
}

func TestWithDamagedTokensOnlyTheBuiltInAdminIsLetIn(t *testing.T) {
	d := startRack(t)
	ci := d.token("ci", api.RoleAdmin)
	d.stop()
	WriteFile(t, d.data.path("access.db"), "damaged")
	d = start(t, d.config)
	d.api("GET", "/api/v1/machines", "", ci).is(t, 401, "cannot read its tokens")
	d.api("POST", "/api/v1/tokens", "{name: ci, role: admin}").is(t, 503, "access.db or move it aside")
	d.api("GET", "/api/v1/tokens", "").is(t, 503, "access.db is damaged")
	d.api("DELETE", "/api/v1/tokens/ci", "").is(t, 503, "access.db is damaged")
	d.api("GET", "/metrics", "").is(t, 200, "firesteel_stores_unreadable 1")
	Equal(t, "the file", readFile(t, d.data.path("access.db")), "damaged")
}
