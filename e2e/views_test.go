//go:build linux

package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/firesteel/firesteel/e2e/internal/browser"
	. "github.com/firesteel/firesteel/internal/testkit"
)

const (
	markup     = `<img src=x onerror=alert(1) class=injected>`
	viewedSite = `kind: Secret
name: registry
data: {password: secret-marker}
---
kind: Profile
name: system
os: {name: flatcar}
install: {image: /assets/system.raw, disk: {smallest: true}}
system:
  files:
    - {path: /etc/motd, content: "rack {{ .Labels.rack }}"}
    - {path: /etc/registry, content: '{{ secret "registry" "password" }}'}
templates: {login: '{{ secret "registry" "password" }} ` + markup + `'}
---
kind: Profile
name: rescue
boot: {kernel: /assets/missing, args: [quiet]}
---
{kind: Pool, name: web, selector: role=web, profile: system, replicas: 3}
---
{kind: Cluster, name: prod, distribution: kubeadm, version: v1.34.3, endpoint: api.example.test}
---
{kind: Machine, name: odd, macs: [` + knownMAC + `], profile: system, labels: {rack: '` + markup + `', '` + markup + `': "'\"><"}}
`
)

// watchedScene is a scene with its web page open.
type watchedScene struct {
	scene
	*browser.Browser
}

// fill gives the scene a pool in a rollout, a failed install, a stopped boot, and markup wherever text comes from outside.
func (s watchedScene) fill() {
	machines := ""
	for n := 1; n <= 120; n++ {
		role, more := "db", ""
		switch {
		case n <= 3:
			role = "web"
		case n == 4:
			more = ", bmc: {url: 'exec://pdu'}, profile: rescue"
		case n <= 9:
			more = ", bmc: {url: 'exec://pdu'}"
		}
		machines += fmt.Sprintf("---\n{kind: Machine, name: node%03d, macs: [%s], labels: {rack: r%d, role: %s}%s}\n", n, rackMAC(n), 1+n/40, role, more)
	}
	s.apply(viewedSite + machines)
	for n := 1; n <= 3; n++ {
		s.install(rackMAC(n), `done={"disk": {"path": "/dev/sda", "serial": "S1"}}`, "booted=")
	}
	s.apply(strings.Replace(viewedSite, "rack {{", "This is rack {{", 1))
	run(s.t, s.daemon, "rollout", "start", "web", "node001", "node002", "--yes")
	s.asMachine(bootSite + "/ipxe?mac=" + rackMAC(4))
	s.asMachine(bootSite + "/assets/missing?mac=" + rackMAC(4))
	s.asMachine(bootSite + "/ipxe?mac=" + unknownMAC)
	run(s.t, s.daemon, "provision", "odd", "--yes")
	_, client := dhclient(s.t, s.lab, knownMAC, `send host-name "<b>bold</b>"; send vendor-class-identifier "PXEClient:`+markup+`";`)
	Must(s.t, client.WaitFor("script: BOUND", time.Minute))
	s.install(knownMAC, "progress="+markup, "failed=no space: "+markup)
}

func TestEveryViewFitsEachScreenAndShowsMarkupAsText(t *testing.T) {
	s := watchedScene{scene: newScene(t)}
	s.Browser = logIn(t, s.lab, s.daemon, "/")
	Contains(t, s.Text("#first-steps"), "firesteel apply -f rack.csv")
	for _, view := range []string{"", "pools", "clusters", "profiles", "events"} {
		s.Open("/" + view)
		s.Review("empty-" + view)
	}
	s.Open("/")
	s.fill()
	s.WaitFor(".tile", `122\s+all\|1\s+discovered[^]*1\s+failed\|2\s+boot stopped`, time.Minute)

	for _, view := range []struct {
		name, path string
		shows      []string
	}{
		{"fleet", "/?q=node00", []string{"node009", "stopped at kernel", "in pool web", "runs old revision 1"}},
		{"failed", "/?phase=failed", []string{"rack=" + markup, markup + `='"><`, "no space: " + markup}},
		{"searched", "/?q=%22%3E%3Cimg+src=x+class=injected%3E", []string{"No machine matches"}},
		{"boot", "/machines/odd", []string{"rack=" + markup, "no space: " + markup, "calls itself bboldb"}},
		{"stopped", "/machines/node004", []string{"Likely cause", "missing"}},
		{"unknown", "/machines/52:54:00:aa:00:63", []string{"It gets no answer"}},
		{"claimed", "/machines/odd/hardware", []string{markup, "480.1 GB"}},
		{"configs", "/machines/odd/configs", []string{"Ignition writes /etc/motd\n", "This is rack " + markup, "Ignition writes /etc/registry", "Template login"}},
		{"provision", "/machines/odd/do/provision", []string{"On odd: the smallest disk", "/dev/sda"}},
		{"accept", "/machines/" + unknownMAC + "/do/accept", []string{"make it available, with " + unknownMAC}},
		{"power", "/machines/node004/power/off", []string{"cut its power"}},
		{"profiles", "/profiles", []string{"rescue", "in RAM"}},
		{"profile", "/profiles/system", []string{"Changes in revision 2", "+", "This is rack", markup}},
		{"pools", "/pools", []string{"0 of 2 done"}},
		{"pool", "/pools/web", []string{"node003", "Pause the rollout"}},
		{"clusters", "/clusters", []string{"kubeadm v1.34.3"}},
		{"events", "/events", []string{markup}},
		{"missing", "/machines/%3Cimg%20src=x%20class=injected%3E", []string{`no machine "<img src=x class=injected>"`}},
	} {
		s.Open(view.path)
		text := s.Text("main")
		Contains(t, text, view.shows...)
		Lacks(t, text, "secret-marker")
		Equal(t, "elements that text made in "+view.name, s.Value("document.querySelectorAll('.injected, main b').length"), "0")
		s.Review(view.name)
	}
	s.filterByKeyboard()
	s.checkTerminal()
	Equal(t, "what the browser complained of", s.Complaints(), "")
	s.Value(`document.head.append(Object.assign(document.createElement("style"), {textContent: "main {display: none}"}))`)
	Equal(t, "an inline style has no effect", s.Value("getComputedStyle(document.querySelector('main')).display"), "block")

	run(t, s.daemon, "token", "revoke", "on-call")
	s.WaitFor(".login", "revoked", time.Minute)
}

func (s watchedScene) filterByKeyboard() {
	const names = ".fleet tbody th a"
	s.Open("/")
	s.Press("Next")
	s.WaitFor(".pages:first-child span", "^101–122 of 122$", time.Minute)
	s.Type("/52-54-00-BB-00-07")
	s.WaitFor(names, "^node007$", time.Minute)
	s.Type(strings.Repeat("\b", 17) + "\track in (r3")
	s.WaitFor("#machines [role=alert]", "closing bracket", time.Minute)
	s.Type(",r4)")
	s.WaitFor(".pages:first-child span", "^1–41 of 41$", time.Minute)

	s.Open("/")
	s.Type("/\t\ton")
	s.WaitFor(names, "^node004$", time.Minute)
	Equal(s.t, "the address", s.Value("location.search"), "?power=on")
	s.TabTo("node004")
	s.apply("{kind: Machine, name: node000, macs: [" + rackMAC(0x200) + "], labels: {rack: '" + markup + "'}, bmc: {url: 'exec://pdu'}}")
	s.WaitFor(names, `^node000\|node004$`, time.Minute)
	Equal(s.t, "the focus after a row came in", s.Value("document.activeElement.innerText"), "node004")
	Contains(s.t, s.Text(".fleet .label"), "rack="+markup)
}

func (s watchedScene) checkTerminal() {
	for printed, want := range map[string]string{
		"one\r\ntwo\rT":                        "one\nTwo",
		"abc\b\b\x1b[Kx":                       "ax",
		"gone\x1b[2J\x1b[2;3Hmenu":             "gone\n\n  menu",
		"\x1b[1;31mred\x1b[0m\x1b]0;title\a ü": "red ü",
		"\x1b[?25l\x1b(Bab\x1b[2D\x1b[1P":      "b",
		strings.Repeat("x", 81):                strings.Repeat("x", 80) + "\nx",
	} {
		// One character at a time, as a serial port may deliver it.
		got := s.Value(`await import("/static/terminal.js").then(({Terminal}) => {
			const terminal = new Terminal(), screen = document.createElement("pre");
			for (const char of ` + strings.ReplaceAll(strconv.Quote(printed), `\a`, `\x07`) + `) terminal.write(char);
			screen.append(...terminal.nodes());
			return screen.textContent.replace(/ +$/gm, "").trimEnd();
		})`)
		Equal(s.t, fmt.Sprintf("the screen after %q", printed), got, want)
	}
}
