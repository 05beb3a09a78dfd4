package server

import (
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/vincent-petithory/dataurl"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/api/client"
	"github.com/firesteel/firesteel/internal/kubesim"
	. "github.com/firesteel/firesteel/internal/testkit"
)

var (
	dataURLs   = regexp.MustCompile(`data:[^"\s]*,[^"\s]+`)
	base64Runs = regexp.MustCompile(`[A-Za-z0-9+/]{16,}={0,2}`)
)

// unpacked is text, followed by all that data URLs, base64 and gzip hide in it at any depth.
func unpacked(text string) string {
	var inner []string
	if reader, err := gzip.NewReader(strings.NewReader(text)); err == nil {
		data, _ := io.ReadAll(reader)
		return unpacked(string(data))
	}
	rest := dataURLs.ReplaceAllStringFunc(text, func(found string) string {
		decoded, err := dataurl.DecodeString(found)
		if err != nil {
			return found
		}
		inner = append(inner, unpacked(string(decoded.Data)))
		return " "
	})
	for _, run := range base64Runs.FindAllString(rest, -1) {
		if data, err := base64.StdEncoding.DecodeString(run); err == nil {
			inner = append(inner, unpacked(string(data)))
		}
	}
	return text + "\n" + strings.Join(inner, "\n")
}

// renderAll is every rendering of a machine, unpacked, with the errors of those that fail.
func renderAll(t *testing.T, by *client.Client, machine string, masked bool) (all string) {
	for _, what := range []string{"ipxe", "grub", "ignition", "user-data", "meta-data", "vendor-data", "network-config",
		"installer", "installer install.sh", "template notes"} {
		what, file, _ := strings.Cut(what, " ")
		text, err := by.Render(t.Context(), machine, what, client.RenderOptions{File: file, Masked: masked, Provisioning: true})
		all += fmt.Sprintln(unpacked(string(text)), err)
	}
	return all
}

// masks checks that an admin's renderings have each of secrets, which proves the search, and that no masked one does.
func (d *daemon) masks(machine string, secrets ...string) (masked string) {
	d.t.Helper()
	Contains(d.t, renderAll(d.t, d.client, machine, false), secrets...)
	masked = renderAll(d.t, d.client, machine, true)
	Lacks(d.t, masked, secrets...)
	for _, role := range []api.TokenRole{api.RoleViewer, api.RoleOperator} {
		Lacks(d.t, renderAll(d.t, d.clientOfRole(role, machine), machine, false), secrets...)
	}
	return masked
}

const (
	marker  = "marker-of-a-secret-value"
	markers = "---\nkind: Secret\nname: site\ndata: {value: " + marker + `, hash: $6$salt$markerofahash, json: '{"a": "b"}'}` + "\n"
)

func TestAMaskedRenderingHasNoSecretInAnyForm(t *testing.T) {
	t.Parallel()
	d := startInstaller(t, `kind: Profile
name: system
exposeSecrets: true
boot: {kernel: /assets/system.raw, args: ['a={{ secret "site" "value" | upper }}', 'r={{ .ReportURL }}']}
install: {}
templates: {notes: '{{ secret "site" "value" | sha256sum }}'}
ignition: |
  variant: flatcar
  version: 1.1.0
  passwd: {users: [{name: core, password_hash: {{ secret "site" "hash" | quote }}}]}
  storage:
    files:
      - {path: /zipped, contents: {inline: {{ secret "site" "value" | b64enc | repeat 100 | quote }}}}
`+node(1, "")+markers+`---
kind: Profile
name: cloud
exposeSecrets: true
boot: {kernel: /assets/system.raw}
cloudInit:
  userData: "#cloud-config\nbootcmd: [{{ secret \"site\" \"value\" | b64enc }}]"
  vendorData: "#cloud-config\npassword: {{ secret \"site\" \"hash\" | quote }}"
`+spare(2, "profile: cloud"))
	d.order("provision?confirm=true").is(t, 200)
	d.await(func(s *api.MachineStatus) bool { return s.Attempt.Stage == api.StageWaiting })
	ticket := regexp.MustCompile(`/report/[^/]+/(\w+)`).FindStringSubmatch(d.boot("/ipxe?mac=" + mac1).body)[1]
	masked := d.masks("node1", marker, strings.ToUpper(marker), fmt.Sprintf("%x", sha256.Sum256([]byte(marker))), "markerofahash", ticket)
	Contains(t, masked, "a=REDACTED", `"passwordHash":"REDACTED"`, "/zipped", "TICKET-OF-THE-OPEN-ATTEMPT")
	Contains(t, d.masks("node2", marker, "markerofahash"), `password: "REDACTED"`)
}

func TestAnInstallersFilesAreMasked(t *testing.T) {
	t.Parallel()
	_, config := startPublishers(t)
	d := start(t, config)
	d.mustApply(installedFlatcar + `system: {commands: ['echo {{ secret "site" "value" }}']}` + "\n" + node(1, "") + markers + `---
kind: Profile
name: debian
os: {name: debian, version: 20250803+deb13u1}
install: {answers: 'd-i passwd/root-password-crypted password {{ secret "site" "hash" }}', beforeReboot: ['echo {{ secret "site" "value" }}']}
` + spare(2, "profile: debian"))
	Contains(t, d.masks("node1", marker), "echo REDACTED")
	Contains(t, d.masks("node2", marker, "markerofahash"), "password REDACTED", "echo REDACTED")
}

func TestAMaskedRenderingHasNoKeyOrTokenOfACluster(t *testing.T) {
	for distribution, version := range map[string]string{"kubeadm": "1.34.3", "k0s": "1.34.3+k0s.0"} {
		t.Run(distribution, func(t *testing.T) {
			t.Parallel()
			d := startInstaller(t, poolProfile+spares(3))
			d.confirm(strings.Replace(kubeadmCluster(kubesim.FreeAddress(t), version, 2, 1), "kubeadm", distribution, 1))
			view := d.inventory.View()
			keys, err := view.Keys(view.Cluster("prod"))
			Must(t, err)
			line := func(pem string) string { return strings.Split(pem, "\n")[5] }
			ticket := func(name string) string { return path.Base(d.beginInstall(name).reportURL) }
			founder, joiner, worker := ticket("node1"), ticket("node2"), ticket("node3")
			token := func(ticket string) string { return keys.Token(ticket, "", view.State("node1").Since).Secret }

			masked := d.masks("node1", founder, line(keys.CA.Key), line(keys.EtcdCA.Key), line(keys.ServiceAccount.Key), token(joiner), token(worker))
			Contains(t, masked, "ca.key", "tokens.json") // it is still the first controller's config
			masked += d.masks("node2", joiner, token(joiner)) + d.masks("node3", worker, token(worker))
			Lacks(t, masked, "PRIVATE KEY", line(keys.CA.Certificate), keys.CAHash())
			Contains(t, masked, "redact.redactedredacted")
		})
	}
}

func TestWhatCannotBeMaskedIsRefused(t *testing.T) {
	t.Parallel()
	d := startBeside(t, nil)
	d.mustApply(ownInstaller + `templates: {notes: '{{ (secret "site" "json" | mustFromJson).a }}'}` + "\n" + node(1, "") + markers)
	d.api("GET", "/api/v1/machines/node1/render/template?file=notes", "").is(t, 200, "b")
	d.api("GET", "/api/v1/machines/node1/render/template?file=notes&masked=true", "").is(t, 422, "templates.notes", "read as REDACTED", "admin")

	const stranger = "52:54:00:aa:00:09"
	for _, what := range []string{"ipxe", "grub", "ignition"} {
		d.api("GET", "/api/v1/machines/"+stranger+"/render/"+what, "").is(t, 200)
		_, err := d.clientOfRole(api.RoleOperator, what).Render(t.Context(), stranger, what, client.RenderOptions{})
		Fails(t, err, "Matchbox folder", "cannot be masked")
	}
}

func (d *daemon) clientOfRole(role api.TokenRole, name string) *client.Client {
	d.t.Helper()
	admin, err := d.access.Authenticate(d.data.token)
	Must(d.t, err)
	token, err := d.access.Create(d.t.Context(), admin, api.TokenRequest{Name: string(role) + "-" + name, Role: role}, func(api.Token) error { return nil })
	Must(d.t, err)
	by, err := client.New("http://"+d.addresses.API.String(), token.Secret)
	Must(d.t, err)
	return by
}
