package server

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/firesteel/firesteel/api"
	. "github.com/firesteel/firesteel/internal/testkit"
)

// visitor is a browser without scripts, which follows no redirect.
type visitor struct {
	d            *daemon
	cookie, csrf string
}

func (v *visitor) request(method, path string, form url.Values, headers ...string) reply {
	v.d.t.Helper()
	headers = append([]string{"Cookie: " + v.cookie, "Content-Type: application/x-www-form-urlencoded"}, headers...)
	return v.d.send(method, "http://"+v.d.addresses.API.String()+path, form.Encode(), headers...)
}

func (v *visitor) get(path string) reply { return v.request("GET", path, nil) }

// submit sends a form of the page, with names and values in turn.
func (v *visitor) submit(path string, fields ...string) reply {
	form := url.Values{"csrf": {v.csrf}}
	for i := 0; i < len(fields); i += 2 {
		form.Set(fields[i], fields[i+1])
	}
	return v.request("POST", path, form, "Sec-Fetch-Site: same-origin")
}

func (r reply) field(name string) string {
	return regexp.MustCompile(`name="` + name + `" value="([^"]*)"`).FindStringSubmatch(r.body)[1]
}

func (r reply) leadsTo(t *testing.T, path string) reply {
	t.Helper()
	Equal(t, "where it leads", r.is(t, 303).header.Get("Location"), path)
	return r
}

func (d *daemon) logIn(role api.TokenRole) *visitor {
	d.t.Helper()
	token, err := d.client.CreateToken(d.t.Context(), api.TokenRequest{Name: "a-" + string(role), Role: role})
	Must(d.t, err)
	v := &visitor{d: d}
	cookie := v.submit("/login", "token", " "+token.Secret+"\n").leadsTo(d.t, "/").header.Get("Set-Cookie")
	Contains(d.t, cookie, "HttpOnly", "SameSite=Lax")
	Lacks(d.t, cookie, token.Secret)
	v.cookie, _, _ = strings.Cut(cookie, ";")
	v.csrf = v.get("/").is(d.t, 200).field("csrf")
	return v
}

func TestTheWebPageNeedsALoginThatEndsWithItsToken(t *testing.T) {
	d := startRack(t)
	stranger := &visitor{d: d}
	stranger.get("/machines/node1?x=1").leadsTo(t, "/login?next=%2Fmachines%2Fnode1%3Fx%3D1")
	stranger.submit("/machines/node1/do/provision").is(t, 303)
	Lacks(t, stranger.submit("/login", "token", "wrong-marker").is(t, 403, `role="alert"`).body, "wrong-marker")
	Contains(t, stranger.get("/login").is(t, 200).header.Get("Content-Security-Policy"), "default-src 'none'", "frame-ancestors 'none'")
	for next, want := range map[string]string{
		"/pools/web": "/pools/web", "/?q=a+b": "/?q=a+b",
		"//other.test": "/", `/\other.test`: "/", "/\t/other.test": "/", "https://other.test": "/", `/a/../\other.test`: "/",
	} {
		stranger.submit("/login", "token", d.data.token, "next", next).leadsTo(t, want)
	}
	login := url.Values{"token": {d.data.token}}
	stranger.request("POST", "/login", login, "Sec-Fetch-Site: cross-site").is(t, 403)
	Contains(t, stranger.request("POST", "/login", login, "Sec-Fetch-Site: same-origin", "Origin: https://proxy.test").header.Get("Set-Cookie"), "Secure")

	viewer, operator := d.logIn(api.RoleViewer), d.logIn(api.RoleOperator)
	viewer.get("/api/v1/machines").is(t, 401)
	viewer.submit("/logout").leadsTo(t, "/login")
	viewer.get("/").leadsTo(t, "/login")
	idlest := stranger.submit("/login", "token", d.data.token).header.Get("Set-Cookie")
	for range 100 {
		stranger.submit("/login", "token", d.data.token)
	}
	(&visitor{d: d, cookie: idlest}).get("/").leadsTo(t, "/login")
	operator.get("/").is(t, 200)
	d.api("DELETE", "/api/v1/tokens/a-operator", "").is(t, 200)
	operator.get("/").leadsTo(t, "/login")
	operator.get("/login").is(t, 200, "revoked")
}

func TestTheWebPageErasesOnlyWhatItNamedForAnOperatorOnItsOwnPage(t *testing.T) {
	d := startInstaller(t, imageProfile+node(1, "disk: {serial: S1}"))
	const path = "/machines/node1/do/provision"
	viewer, operator := d.logIn(api.RoleViewer), d.logIn(api.RoleOperator)
	Lacks(t, viewer.get("/machines/node1").is(t, 200).body, path)
	operator.get("/machines/node1").is(t, 200, path)
	plan := operator.get(path).is(t, 200, "On <strong>node1</strong>: the disk with serial &#34;S1&#34;").field("plan")

	viewer.submit(path, "plan", plan).is(t, 403, "operator")
	operator.submit(path, "plan", plan, "csrf", "").is(t, 403)
	operator.submit(path, "plan", plan, "csrf", viewer.csrf).is(t, 403)
	for _, from := range []string{"Sec-Fetch-Site: cross-site", "Sec-Fetch-Site: same-site", "Origin: " + d.bootURL()} {
		operator.request("POST", path, url.Values{"csrf": {operator.csrf}, "plan": {plan}}, from).is(t, 403)
	}
	operator.request("GET", "/machines/node1/console/socket", nil, "Origin: "+d.bootURL()).is(t, 403)
	operator.submit(path).is(t, 409, "Read it again")
	d.mustApply(node(1, "disk: {serial: S2}"))
	plan = operator.submit(path, "plan", plan).is(t, 409, "Read it again", "S2").field("plan")
	operator.submit(path, "plan", plan).is(t, 409, "not ticked")
	Equal(t, "its attempt so far", d.machine("node1").Status.Attempt, nil)

	harmless := map[string]string{"/machines/node1/do/cancel": "", "/machines/node1/power/off": ""}
	for other := range harmless {
		harmless[other] = operator.get(other).is(t, 200).field("plan")
	}
	operator.submit(path, "plan", plan, "erase", "on").leadsTo(t, "/machines/node1")
	for other, shown := range harmless {
		operator.submit(other, "plan", shown).is(t, 409, "Read it again", "its install")
	}
	Equal(t, "its phase", d.machine("node1").Status.Phase, api.PhaseProvisioning)
	ticket := d.netboot(mac1)
	ticket = ticket[strings.LastIndex(ticket, "/")+1:]
	admin := d.logIn(api.RoleAdmin)
	for _, view := range []string{"/", "/events", "/machines/node1", "/machines/node1/configs"} {
		Lacks(t, admin.get(view).is(t, 200, "node1").body, ticket)
	}
	d.api("GET", "/api/v1/audit?who=a-operator", "").is(t, 200, "provision", "node1", "127.0.0.1")
}

func TestAcceptingOnTheWebPageAsksAgainIfAPoolWouldEraseTheMachine(t *testing.T) {
	d := startInstaller(t, poolProfile+pool(""))
	d.boot("/ipxe?mac="+strangerMAC, asIPXE).is(t, 404)
	operator, path := d.logIn(api.RoleOperator), "/machines/"+strangerMAC+"/do/accept"
	plan := operator.get(path).is(t, 200, "This erases data").field("plan")
	operator.submit(path, "plan", plan, "name", "no such/name").is(t, 422, `value="no such/name"`)
	plan = operator.submit(path, "plan", plan, "name", "node7").is(t, 409, "On <strong>node7</strong>").field("plan")
	operator.submit(path, "plan", plan, "name", "node7", "erase", "on").leadsTo(t, "/machines/node7")
	Equal(t, "its pool", d.machine("node7").Status.Pool, "web")
}

func TestTheFleetIsSearchedAndPaged(t *testing.T) {
	d := start(t, testConfig(t.TempDir()))
	var machines strings.Builder
	for n := range 250 {
		fmt.Fprintf(&machines, "- {kind: Machine, name: n%03d, macs: [52:54:00:aa:00:%02x], labels: {rack: R%d}}\n", n, n, n/50)
	}
	d.mustApply(machines.String())
	d.api("POST", "/api/v1/machines/n007/adopt", "").is(t, 200)
	viewer := d.logIn(api.RoleViewer)
	for query, want := range map[string]string{
		"": "1–100 of 250", "page=3": "201–250 of 250", "page=99": "201–250 of 250", "page=-1": "1–100 of 250",
		"q=N01": "1–10 of 10", "q=n0+rack%3Dr1": "1–50 of 50", "q=5254.00aa.00f9": "1–1 of 1", "q=AA-00-1": "1–16 of 16", "q=2540": "No machine matches",
		"labels=rack+in+(R0,R4)": "1–100 of 100", "phase=provisioned": "1–1 of 1", "phase=available&labels=rack%3DR0": "1–49 of 49",
		"power=unknown": "1–100 of 250", "power=on": "No machine matches", "pool=web": "No machine matches", "phase=boot-stopped": "No machine matches",
	} {
		viewer.get("/?"+query).is(t, 200, want)
	}
	viewer.get("/?q=n&page=2").is(t, 200, `href="/?page=3&amp;q=n"`)
	viewer.get("/?labels=rack+in+(").is(t, 400, `value="rack in ("`, `class="note bad" role="alert">`)
}
