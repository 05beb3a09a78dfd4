package compat_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/firesteel/firesteel/api"
	. "github.com/firesteel/firesteel/internal/testkit"
)

// The last bytes of the MACs in site.yaml.
const (
	full, live, installed, installing, failed, releasing = 1, 3, 4, 5, 6, 7
	web1, web2, controller, owned, stranger              = 10, 11, 12, 14, 99
)

func mac(number int) string { return fmt.Sprintf("52:54:00:aa:00:%02d", number) }

// restored has the pause of claims that follows a restore, which would end the attempts of the other story.
func (w *sampleWriter) restored() {
	const site = `[{kind: Profile, name: idle, script: "#!ipxe\nexit\n"}, {kind: Pool, name: paused, profile: idle}]`
	w.later()
	w.must("POST /api/v1/apply", site)
	w.add("applied.yaml", []byte(site+"\n"))
	WriteFile(w.t, filepath.Join(w.folder, "restored"), "")
	w.later()
	w.listings = []string{"pools", "audit"}
	w.expect("GET /api/v1/pools/paused", "", `"paused":true`)
}

// site takes a daemon through all else that leaves a kind of record. A new kind belongs here.
func (w *sampleWriter) site() {
	w.listings = []string{
		"machines", "profiles", "pools", "clusters", "secrets", "profiles/image/revisions", "profiles/image/revisions/1",
		"pools/web/rollout", "claims/tenant", "tokens", "audit?limit=10000", "events?limit=1000",
	}
	for _, name := range []string{"agent/amd64/vmlinuz", "agent/amd64/initrd.img", "system.raw", "vmlinuz", "initrd.img", "shim.efi"} {
		WriteFile(w.t, filepath.Join(w.folder, "assets", name), name+"\n")
	}
	text, err := os.ReadFile("testdata/site.yaml")
	Must(w.t, err)
	site := string(text)
	w.later()
	w.must("POST /api/v1/apply?confirm=true", site)
	w.makeTokens()
	w.must("POST "+w.netboot(stranger)+"/start", hardware(stranger))
	w.send(request{Line: "GET /ipxe?mac=" + mac(live), Agent: "iPXE/1.21.1"})
	w.send(request{Line: "GET /assets/vmlinuz", Agent: "iPXE/1.21.1"})
	w.send(request{Line: "GET /grub?mac=" + mac(live), Agent: "GRUB 2.12"})

	w.later()
	w.must("POST /api/v1/commands/provision?confirm=true", `{"machines": ["installed", "installing", "failed", "releasing"]}`)
	w.must("POST /api/v1/commands/adopt", `{"machines": ["adopted", "released"]}`)
	for _, machine := range []int{installed, releasing, web1, web2} {
		w.install(machine)
	}
	w.must("POST "+w.begin(failed)+"/failed", "no mirror")
	attempt, founder := w.begin(installing), w.begin(controller)
	w.must("PUT /api/v1/claims/tenant?confirm=true", `{"profile": "image", "anyOf": ["use=owner"], "format": "ignition", "configs": [
		"{\"ignition\": {\"version\": \"3.3.0\"}, \"storage\": {\"files\": [{\"path\": \"/etc/owners-file\"}]}}"]}`)
	claim := w.begin(owned)

	w.later()
	site = strings.NewReplacer("first-edition", "second-edition", "first-recipe", "second-recipe").Replace(site)
	w.must("POST /api/v1/apply?confirm=true", site)
	w.add("applied.yaml", []byte(site))
	w.must("POST /api/v1/machines/releasing/release?wipe=true&allDisks=true&confirm=true", "")
	w.must("POST /api/v1/machines/released/release?confirm=true", "")
	wipe := w.begin(releasing)
	w.must("POST /api/v1/pools/web/rollout/start?confirm=true", `{"machines": ["web1"]}`)
	w.must("POST /api/v1/pools/web/rollout/pause", "")

	w.probeBootRoutes()
	w.probeKeys(founder)
	w.expect("POST "+claim+"/start", hardware(owned), "/etc/owners-file", "first-edition")
	w.expect("POST "+wipe+"/start", hardware(releasing), `"wipe"`, `"allDisks":true`)
	// An open attempt goes on to its end, with the revision and the disk that were confirmed.
	w.expect("GET /ipxe?mac="+mac(installing), "", attempt)
	w.expect("POST "+attempt+"/start", hardware(installing), "first-edition", "made-up-registry-password", `"serial":"S1"`)
	w.expect("POST "+attempt+"/progress", "writing")
	w.expect("POST "+attempt+"/done", "")
	w.expect("POST "+attempt+"/booted", "")
	w.expect("GET /api/v1/machines/installing", "", `"phase":"provisioned"`)
}

func (w *sampleWriter) expect(line, body string, has ...string) {
	w.probes = append(w.probes, probe{request{Line: line, Body: body}, http.StatusOK, has})
}

func (w *sampleWriter) makeTokens() {
	for name, status := range map[string]int{"ci": http.StatusOK, "former": http.StatusUnauthorized} {
		var token api.NewToken
		Must(w.t, json.Unmarshal([]byte(w.must("POST /api/v1/tokens", `{"name": "`+name+`", "role": "operator", "lifetime": "30d"}`)), &token))
		w.probes = append(w.probes, probe{request{Line: "GET /api/v1/whoami", Token: token.Secret}, status, []string{name}})
		w.send(request{Line: "DELETE /api/v1/secrets/registry", Token: token.Secret}) // which is denied, and audited
	}
	w.must("DELETE /api/v1/tokens/former", "")
}

func (w *sampleWriter) probeBootRoutes() {
	w.expect("GET /boot.ipxe", "", "#!ipxe", "/ipxe?")
	w.expect("GET /ipxe?mac="+mac(live), "", "/assets/vmlinuz", "console=ttyS0")
	w.expect("GET /grub?mac="+mac(live), "", "/assets/vmlinuz")
	w.expect("GET /assets/vmlinuz", "", "vmlinuz")
	w.expect("GET /ignition?mac="+mac(full), "", "/etc/from-ignition", "/etc/from-snippet", "made-up-registry-password")
	w.expect("GET /templates/"+mac(full)+"/motd", "", "rack r1")
	w.expect("GET /nocloud/"+mac(live)+"/meta-data", "", "live")
	w.expect("GET /nocloud/"+mac(live)+"/user-data", "", "from-user-data")
	w.expect("GET /nocloud/"+mac(live)+"/vendor-data", "", "from-vendor-data")
	w.expect("GET /nocloud/"+mac(live)+"/network-config", "", "eth0")
}

var authorityPattern = regexp.MustCompile(`certificate-authority-data"?: *"?([\w+/=]+)`)

// probeKeys expects the cluster's CA, and the leave to start it that only its founder's ticket gets.
func (w *sampleWriter) probeKeys(founder string) {
	const kubeconfig = "GET /api/v1/clusters/prod/kubeconfig"
	w.expect(kubeconfig, "", w.find(authorityPattern, w.must(kubeconfig, "")))
	w.expect("POST "+founder+"/start", hardware(controller), "/etc/kubernetes/pki/etcd/ca.key", "/etc/kubernetes/pki/sa.key")
}

func (w *sampleWriter) find(pattern *regexp.Regexp, text string) string {
	w.t.Helper()
	match := pattern.FindStringSubmatch(text)
	if match == nil {
		w.t.Fatalf("want %s in:\n%s", pattern, text)
	}
	return match[1]
}

var reportPattern = regexp.MustCompile(`firesteel\.report=http://[^/]+(\S+)`)

// netboot returns the path that a machine's agent reports to.
func (w *sampleWriter) netboot(machine int) string {
	w.t.Helper()
	_, script := w.send(request{Line: "GET /ipxe?mac=" + mac(machine), Agent: "iPXE/1.21.1"})
	return w.find(reportPattern, script)
}

func (w *sampleWriter) begin(machine int) string {
	w.t.Helper()
	report := w.netboot(machine)
	w.must("POST "+report+"/start", hardware(machine))
	return report
}

func (w *sampleWriter) install(machine int) {
	w.t.Helper()
	report := w.begin(machine)
	w.must("POST "+report+"/done", `{"disk": `+disk+`}`)
	w.must("POST "+report+"/booted", "")
}

const disk = `{"path":"/dev/sda","sizeBytes":500000000000,"model":"Spinner","serial":"S1","wwn":"0x5000c500a1b2c3d4","rotational":true}`

func hardware(machine int) string {
	return fmt.Sprintf(`{"boot":"b1","hardware":{"vendor":"Acme","model":"R1","serial":"N%d","arch":"amd64","firmware":"uefi",`+
		`"cpuModel":"Fast","cpus":16,"cores":8,"memoryBytes":68719476736,"disks":[%s,{"path":"/dev/sdb","sizeBytes":1,"removable":true}],`+
		`"nics":[{"name":"eth0","mac":%q,"driver":"e1000","link":true,"speedMbps":1000}]}}`, machine, disk, mac(machine))
}
