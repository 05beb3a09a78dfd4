package profiles

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/ipxesyntax"
	"github.com/firesteel/firesteel/internal/manifest"
	. "github.com/firesteel/firesteel/internal/testkit"
)

// This reaches all that reads a profile's texts: iPXE scripts, kernel arguments, Butane, cloud-config, files, units
// and network settings.
func FuzzAProfileGivesWellFormedFilesOrAFaultWithoutSecrets(f *testing.F) {
	const settings = `
system:
  hostname: "{{ .Name }}.example.test"
  sshKeys: ["ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA a"]
  files: [{path: /etc/a, mode: "0600", owner: "a:b", content: '{{ secret "s" "k" }}'}, {path: /etc/b, encoding: base64, content: YQ==}]
  units: [{name: a.service, content: "[Install]\nWantedBy=b.target", dropIns: [{name: a.conf, content: "[Unit]"}]}]
  commands: [echo a]
network:
  addresses: [192.0.2.7/24, "2001:db8::7/64"]
  gateway: 192.0.2.1
  dns: [192.0.2.53]
  search: [example.test]
  bonds: [{name: bond0, mode: 802.3ad, ports: ["02:00:00:00:00:01"]}]
  ports: [{mac: "02:00:00:00:00:02", mtu: "9000", dhcp: true}]
  vlans: [{id: "7", addresses: [10.0.0.7/24], routes: [{to: 10.1.0.0/16, via: 10.0.0.1}]}]
`
	for _, system := range []string{"flatcar, version: 4230.2.0", "fedora-coreos, version: 42.20250803.3.0", "ubuntu, version: 24.04.3", "debian, version: '20250803'", "rocky, channel: '9', version: '9.6'"} {
		f.Add("os: {name: " + system + "}\ninstall: {disk: {minSize: 20GB}}" + settings)
	}
	f.Add(`script: "#!ipxe\n:a dhcp || goto a # b\nkernel -n k {{ .Server }}/k \\\n {{ .Name }} && initrd i\nboot"`)
	f.Add(`{boot: {kernel: /assets/k, initrd: ["http://a.test/i"], args: ['a="b c" {{ .MAC }}']}, templates: {t: "{{ .Arch }}"},
		ignition: "variant: fcos\nversion: 1.4.0\npasswd: {users: [{name: {{ .Name }}}]}"}`)
	f.Add(`{install: {image: /assets/i}, ignition: '{"ignition": {"version": "3.3.0"}}', system: {commands: [a]}}`)
	f.Add(`{install: {image: /assets/i}, cloudInit: {userData: "#cloud-config\nruncmd: [{{ secret \"s\" \"k\" }}]", networkConfig: "version: 2"}, system: {commands: [a]}}`)
	f.Fuzz(func(t *testing.T, text string) {
		const secret = "7c1f0e52b9d4"
		document, findings := manifest.ParseOne([]byte(text), api.KindProfile, "p")
		if len(findings) > 0 || len(document.Resource.Validate()) > 0 || strings.Contains(text, secret) {
			return
		}
		p, in := New(document.Resource.(*api.Profile)), sampleInput()
		in.Machine.MACs = []api.MAC{in.MAC, {2, 0, 0, 0, 0, 2}}
		in.Secret = func(string, string) (string, error) { return secret, nil }
		rendered := func(warnings []*Fault, err error) bool {
			Lacks(t, fmt.Sprint(warnings, err), secret)
			return err == nil
		}
		if !rendered(p.Check()) {
			return
		}
		if config, warnings, err := p.Ignition(in); rendered(warnings, err) {
			Equal(t, "the config is JSON", json.Valid([]byte(config.JSON)), true)
		}
		_, warnings, err := p.CloudInit(in)
		rendered(warnings, err)
		for _, name := range p.InstallerFiles() {
			_, warnings, err := p.InstallerFile(in, name)
			rendered(warnings, err)
		}
		var public string
		if p.Spec().Script != "" {
			public, err = p.Script(in)
			kernels, initrds := ipxesyntax.Downloads(public)
			Equal(t, "each download is one word", len(ipxesyntax.Words(strings.Join(append(kernels, initrds...), " "))), len(kernels)+len(initrds))
			rendered(nil, err)
		} else if boot, warnings, err := p.Boot(in); rendered(warnings, err) {
			public = fmt.Sprint(boot)
			script := "kernel " + boot.Kernel + " " + strings.Join(boot.Args, " ")
			Equal(t, "the commands in "+script, len(ipxesyntax.Parse(script)), 1)
		}
		if !p.Spec().ExposeSecrets {
			Lacks(t, public, secret)
		}
	})
}
