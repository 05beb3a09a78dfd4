package server

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/firesteel/firesteel/api"
	. "github.com/firesteel/firesteel/internal/testkit"
	"github.com/firesteel/firesteel/profiles"
)

func TestAMachineGetsItsOwnScriptAndConfig(t *testing.T) {
	d := startRack(t)
	script := d.boot("/ipxe?mac=52-54-00-AA-00-02&arch=i386", "Host: evil.test").is(t, 200).body
	Equal(t, "script", strings.ReplaceAll(script, d.bootURL(), "URL"), `#!ipxe
imgfree
kernel URL/assets/vmlinuz?mac=52:54:00:aa:00:02 initrd=initrd.img BOOTIF=01-52-54-00-aa-00-02 `+
		`ignition.config.url=URL/ignition?mac=52:54:00:aa:00:02 ignition.firstboot ignition.platform.id=metal flatcar.first_boot=1 quiet
initrd --name initrd.img URL/assets/initrd.img?mac=52:54:00:aa:00:02
boot
`)
	config := d.boot("/ignition?mac=525400aa0002").is(t, 200, `"version":"3.4.0"`, "data:,node1").body
	for what, served := range map[string]string{"ipxe": script, "ignition": config} {
		d.api("GET", "/api/v1/machines/52:54:00:aa:00:02/render/"+what, "").is(t, 200, served)
	}
	Lacks(t, d.boot("/boot.ipxe", "Host: evil.test").is(t, 200, "#!ipxe\n", d.bootURL()+"/ipxe?mac=${netX/mac:hexhyp}").body, "net0", "evil")

	d.mustApply("kind: Machine\nname: idle\nmacs: [02:00:00:00:00:01]\n")
	d.boot("/ipxe?mac=02:00:00:00:00:01").is(t, 200, "sanboot")
}

func TestAdvertiseIsWhatMachinesAreTold(t *testing.T) {
	config := testConfig(t.TempDir())
	config.Advertise = "192.0.2.11:80"
	d := start(t, config)
	d.mustApply(rack)
	Lacks(t, d.boot("/ipxe?mac="+mac1).is(t, 200, "kernel http://192.0.2.11:80/assets/").body, "127.0.0.1")
}

func TestARefusalSaysWhyAndOnlyAPassingOneIs5xx(t *testing.T) {
	d := startRack(t)
	d.mustApply(`
- {kind: Machine, name: idle, macs: 02:00:00:00:00:01}
- {kind: Machine, name: bare, macs: 02:00:00:00:00:02, profile: bare}
- {kind: Profile, name: bare, script: "#!ipxe"}
- {kind: Machine, name: odd, macs: [02:00:00:00:00:03, 02:00:00:00:00:04, 02:00:00:00:00:05, 02:00:00:00:00:06], profile: odd}
- kind: Profile
  name: odd
  script: "#!ipxe"
  ignition: |
    {"ignition": {"version": "3.0.0"}}
    {{ if hasSuffix "4" .MAC }}{{ fail "not this port" }}{{ end }}
    {{ if hasSuffix "5" .MAC }}{{ range 99999 }}{{ $_ := until 2000 | uniq }}{{ end }}{{ end }}
    {{ if hasSuffix "6" .MAC }}{{ secret "s" "k" }}{{ end }}
`)
	d.boot("/ignition").is(t, 400, "?mac=")
	d.boot("/ignition?mac=02:00:00:00:00:99").is(t, 404, "no machine has the MAC 02:00:00:00:00:99")
	d.boot("/ignition?mac=02:00:00:00:00:01").is(t, 404, "it has no profile")
	d.boot("/ignition?mac=02:00:00:00:00:02").is(t, 404, "no ignition")
	d.boot("/ignition?mac=02:00:00:00:00:04").is(t, 422, "not this port")
	d.boot("/ignition?mac=02:00:00:00:00:05").is(t, 503, "ran for more than 2s")
	d.boot("/ignition?mac=02:00:00:00:00:06").is(t, 403, "exposeSecrets")

	first := d.boot("/ignition?mac="+mac1, asIgnition).is(t, 200)
	Equal(t, "the stated length", first.header.Get("Content-Length"), fmt.Sprint(len(first.body)))
	Equal(t, "a retry", d.boot("/ignition?mac="+mac1, asIgnition).body, first.body)
}

func TestAnIgnitionThatIsTooOldIsExplained(t *testing.T) {
	d := startRack(t)
	d.boot("/ignition?mac="+mac1, asIgnition, "Accept: application/vnd.coreos.ignition+json;version=3.3.0, */*;q=0.1")
	Contains(t, d.explainAfter("node1", 1).Cause, "spec 3.4.0", "reads only up to 3.3.0")
	d.boot("/ignition?mac="+mac1, asIgnition, "Accept: application/vnd.coreos.ignition+json;version=3.10.0, */*;q=0.1")
	Equal(t, "a newer one", d.explainAfter("node1", 2).Cause, "")
}

func TestNoQueryValueReachesAScript(t *testing.T) {
	d := startRack(t)
	for _, query := range []string{"mac=" + mac1 + "%0Ashell", "mac=" + mac1 + "&arch=x%20%7C%7C%20shell"} {
		Lacks(t, d.boot("/ipxe?"+query).is(t, 400).body, "shell")
	}
	Equal(t, "other values", d.boot("/ipxe?mac="+mac1+"&uuid=%0Ashell").body, d.boot("/ipxe?mac="+mac1).body)
}

func TestTheNextRequestSeesAnAcceptedChangeAndNoOther(t *testing.T) {
	d := startRack(t)
	d.boot("/ipxe?mac="+mac1).is(t, 200, "quiet")
	d.mustApply(strings.Replace(rack, "quiet", "debug", 1))
	d.boot("/ipxe?mac="+mac1).is(t, 200, "debug")
	_, err := d.apply(strings.Replace(rack, ".Name", ".Vars.host", 1))
	Fails(t, err, `dir/rack.yaml:8: profile "worker": ignition: for machine "node1": .Vars.host is not set`)
	d.boot("/ipxe?mac="+mac1).is(t, 200, "debug")
}

func TestAssets(t *testing.T) {
	d := startRack(t)
	Equal(t, "a range", d.boot("/assets/vmlinuz", "Range: bytes=2-4").is(t, 206).body, "234")
	Equal(t, "HEAD", d.send(http.MethodHead, d.bootURL()+"/assets/vmlinuz", "").is(t, 200).header.Get("Content-Length"), "10")
	d.send(http.MethodPut, d.bootURL()+"/assets/vmlinuz", "x").is(t, 405)
	d.writeAsset("a b/index.html", "spaced")
	d.boot("/assets/a%20b/index.html").is(t, 200, "spaced")
	Must(t, os.Symlink("a b", filepath.Join(d.site.Assets, "current")))
	d.boot("/assets/current/index.html").is(t, 200, "spaced")

	Must(t, os.Symlink("../admin.token", filepath.Join(d.site.Assets, "link")))
	for _, name := range []string{"", "a%20b", "link", "../admin.token", "%2e%2e%2fadmin.token", "..%5cadmin.token", d.data.path(TokenFile), "vmlinuz%00"} {
		refusal := d.boot("/assets/" + name)
		Equal(t, name+" is refused", refusal.status == 403 || refusal.status == 404, true)
		Lacks(t, refusal.body, d.data.token, d.data.folder)
	}
}

func TestEachStepIsAnEvent(t *testing.T) {
	d := startRack(t)
	d.boot("/ipxe?mac="+mac1, asIPXE)
	d.boot("/assets/vmlinuz?mac="+mac1, asIPXE)
	d.boot("/assets/initrd.img", asIPXE) // as a hand-written script would
	Equal(t, "before Ignition", steps(d.explainAfter("node1", 3).LastBoot), "running: script kernel initrd")
	d.boot("/ignition?mac="+mac1, asIgnition)
	explanation := d.explainAfter("node1", 4)
	Equal(t, "after it", steps(explanation.LastBoot), "complete: script kernel initrd config")
	Equal(t, "the action", explanation.Action, api.ActionLive)
	Equal(t, "a step has a duration", explanation.LastBoot.Events[3].DurationMS > 0, true)

	d.stop()
	d = start(t, d.config)
	Equal(t, "after a restart", fmt.Sprint(*d.explainAfter("node1", 4).LastBoot), fmt.Sprint(*explanation.LastBoot))
	d.api("DELETE", "/api/v1/machines/"+mac1, "").is(t, 204)
	d.mustApply(strings.Replace(rack, "node1", "node2", 1))
	Equal(t, "for the MAC's next machine", d.explainAfter("node2", 0).LastBoot, nil)
}

func TestACurlIsNotTheMachinesBoot(t *testing.T) {
	d := startRack(t)
	lookAtEverything := func() {
		for _, path := range []string{"/ipxe", "/assets/vmlinuz", "/ignition"} {
			d.boot(path+"?mac="+mac1, "User-Agent: curl/8.0").is(t, 200)
		}
	}
	lookAtEverything()
	Equal(t, "the last boot", d.explainAfter("node1", 3).LastBoot, nil)
	d.boot("/ipxe?mac="+mac1, asIPXE)
	lookAtEverything() // even from the machine's own address
	Equal(t, "during a boot", steps(d.explainAfter("node1", 6).LastBoot), "running: script")

	d.boot("/ipxe?mac=02:00:00:00:00:99", "User-Agent: curl/8.0").is(t, 404)
	Equal(t, "an unknown MAC", d.explainAfter("02:00:00:00:00:99", 0).LastBoot, nil)
}

func TestExplainFindsAMistypedMAC(t *testing.T) {
	d := startRack(t)
	const actual = "52:54:00:aa:00:10"
	d.boot("/ipxe?mac="+actual, asIPXE).is(t, 404)
	unknown := d.explainAfter(actual, 1)
	Equal(t, "the action", unknown.Action, api.ActionIgnore)
	Contains(t, unknown.Summary+unknown.Cause, "asked to boot once", `machine "node1" has the similar `+mac1)
	Contains(t, d.explainAfter("node1", 0).Cause, "the unknown MAC "+actual+" has asked to boot")
	_, err := d.client.Explain(t.Context(), "nod1")
	Fails(t, err, `did you mean "node1"?`)
}

func TestAMissingFileIsToldBeforeAndAfterTheBoot(t *testing.T) {
	d := start(t, testConfig(t.TempDir()))
	missing := filepath.Join(d.site.Assets, "vmlinuz")
	Contains(t, fmt.Sprint(d.mustApply(rack+"loader: own.efi\n").Warnings), "boot.kernel", missing, "own.efi is missing")
	Contains(t, fmt.Sprint(d.explainAfter("node1", 0).Problems), missing)
	d.boot("/ipxe?mac="+mac1, asIPXE)
	d.boot("/assets/vmlinuz?mac="+mac1, asIPXE).is(t, 404)
	explanation := d.explainAfter("node1", 2)
	Equal(t, "the boot", steps(explanation.LastBoot), "stopped: script kernel")
	Contains(t, explanation.Cause, missing)
}

func TestAKernelIsExaminedEvenIfAnotherProfileLinksToIt(t *testing.T) {
	d := startRack(t)
	d.writeAsset("vmlinuz", "<html>404</html>")
	checker, view := d.site.NewChecker(), d.inventory.View()
	links := profiles.New(&api.Profile{Script: "#!ipxe\necho {{ .Server }}/assets/vmlinuz\n"})
	_, err := checker.Check(links, view.FindMachine("node1"), view)
	Must(t, err)
	report, err := checker.Check(view.Profile("worker"), view.FindMachine("node1"), view)
	Must(t, err)
	Contains(t, fmt.Sprint(report.Problems), "is a web page")
}

func TestEveryFileThatABootNeedsIsLookedAt(t *testing.T) {
	d := startRack(t)
	d.writeAsset("vmlinuz", "<html>404</html>")
	d.writeAsset("initrd.img", "")
	d.writeAsset("repo/Release", "a folder may be linked too")
	d.mustApply(strings.NewReplacer(
		"quiet", `"rootfs={{ .Server }}/assets/rootfs.img", "repo={{ .Server }}/assets/repo/"`, "inline: {{ .Name | quote }}", `source: "{{ .Server }}/assets/a%20b"`,
	).Replace(rack))
	problems := d.explainAfter("node1", 0).Problems
	Contains(t, strings.Join(problems, "\n"), `vmlinuz" is a web page`, `initrd.img" is empty`, "boot.args: there is no file", "ignition: there is no file", `/a b"`)
	Equal(t, "problems", len(problems), 4)
	Contains(t, fmt.Sprint(d.mustApply(strings.Replace(rack, "quiet", "ignition.config.url=http://old.test/x", 1)).Warnings), "go unused")
}

func TestABrokenDownloadShowsInTheHistory(t *testing.T) {
	d := startRack(t)
	Must(t, os.Truncate(filepath.Join(d.site.Assets, "vmlinuz"), 1<<30))
	d.boot("/ipxe?mac="+mac1, asIPXE)
	conn, err := net.Dial("tcp", d.addresses.HTTP.String())
	Must(t, err)
	fmt.Fprintf(conn, "GET /assets/vmlinuz?mac=%s HTTP/1.1\r\nHost: s\r\n%s\r\n\r\n", mac1, asIPXE)
	_, err = conn.Read(make([]byte, 100))
	Must(t, err)
	Equal(t, "meanwhile", d.explainAfter("node1", 1).Summary, "it is downloading a file")
	conn.Close()
	d.explainAfter("node1", 2)
	d.api("GET", "/api/v1/machines/node1/events", "").is(t, 200, "vmlinuz broke off after", `"failed":true`)
}

func TestAutoexecIsAnsweredAndIsNoFault(t *testing.T) {
	d := startRack(t)
	d.boot("/ipxe?mac="+mac1, asIPXE) // loopback is now the machine's address
	Equal(t, "autoexec.ipxe", d.tftp("efi/autoexec.ipxe"), d.boot("/boot.ipxe").body)
	Contains(t, d.tftp("revocations.efi"), "curl: (68)") // file not found
	WriteFile(t, d.data.path("loaders/autoexec.ipxe"), "#!ipxe\nmine\n")
	Contains(t, d.tftp("autoexec.ipxe"), "mine")
	Equal(t, "the boot", steps(d.explainAfter("node1", 1).LastBoot), "running: script")
	d.stop()
	Lacks(t, d.log.String(), "level=ERROR", "step=loader")
}
