package firstboot

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/firesteel/firesteel/api"
	. "github.com/firesteel/firesteel/internal/testkit"
)

const ownConfig = `#cloud-config
hostname: own
packages: [jq]
ssh_authorized_keys: ["` + publicKey + ` own"]
runcmd: [echo own]
write_files:
  - {path: /etc/layer, content: own, permissions: "0640"}
  - {path: /etc/machine, content: own}
`

func TestCloudInitsSchemaTakesTheUserData(t *testing.T) {
	for _, text := range []string{userData(t, fullPlan(), ""), userData(t, fullPlan(), ownConfig), userData(t, Plan{Hostname: "node1"}, "")} {
		path := filepath.Join(t.TempDir(), "user-data")
		WriteFile(t, path, text)
		output := validate(t, "cloud-init", "schema", "--config-file", path)
		Contains(t, output, "Valid")
		Lacks(t, output, "DEPRECATED")
	}
}

func TestUserDataCanBeRead(t *testing.T) {
	p := Plan{Hostname: "no", Profile: system(t, `{hostname: "no", files: [{path: /a, content: "12:34"}, {path: /b, content: "grüß\n\tdich\n"}]}`)}
	Equal(t, "it", userData(t, p, ""), `#cloud-config
hostname: "no"
write_files:
  - path: "/a"
    permissions: "0644"
    content: "12:34"
  - path: "/b"
    permissions: "0644"
    content: |
      grüß
      	dich
`)
}

func TestAPlanWithOnlyTheDefaultHostnameLeavesOwnAlone(t *testing.T) {
	for _, own := range []string{ownConfig + "# a comment\n", "#!/bin/sh\n"} {
		Equal(t, "it", userData(t, Plan{Hostname: "node1", ReportURL: "http://192.0.2.1"}, own), own)
	}
}

func TestUserDataHasEveryLayer(t *testing.T) {
	got := cloudInit(t)(t, userData(t, fullPlan(), ""))
	Contains(t, string(got.Raw), `"fqdn": "db.example.test"`, `"prefer_fqdn_over_hostname": true`)
	Equal(t, "the keys", comments(got.config.Keys), "[first second third]")
	for path, want := range map[string]string{
		"/etc/network":                       `"beneath" 644  false`,
		"/etc/layer":                         `"profile" 600 app:adm true`,
		"/home/debian/bytes":                 `"\x00\xff" 755  true`,
		"/srv/numbers":                       `"" 644  true`,
		unitFolder + "/app.service.d/a.conf": `"[Service]\nNice=2\n" 644  false`,
	} {
		f := got.files[path]
		Equal(t, path, fmt.Sprintf("%q %o %s %t", f.Content, f.Permissions, f.Owner, f.Defer), want)
	}
	Equal(t, "the script's mode", got.files[scriptPath].Permissions, 0o700)
}

func TestOwnUserDataOfEveryKindGoesBetweenTheProfileAndTheMachine(t *testing.T) {
	read := cloudInit(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, ownConfig) }))
	defer server.Close()
	for kind, own := range map[string]string{
		"cloud-config": ownConfig,
		"jinja":        "## template: jinja\n" + strings.Replace(ownConfig, "[jq]", "[{{ 'jq' if v1.distro == 'debian' }}]", 1),
		"include":      "#include\n" + server.URL + "\n",
		"archive":      "#cloud-config-archive\n- " + shown(ownConfig) + "\n",
		"MIME":         MIMEArchive(ownConfig),
		"single MIME":  "MIME-Version: 1.0\nContent-Type: text/cloud-config\n\n" + ownConfig,
	} {
		t.Run(kind, func(t *testing.T) {
			p := fullPlan()
			got := read(t, userData(t, p, own))
			Contains(t, string(got.Raw), `"packages": ["jq"]`)
			Equal(t, "the keys", comments(got.config.Keys), "[first second own third]")
			Equal(t, "runcmd", got.config.Runcmd[1], "echo own")
			Contains(t, got.config.Runcmd[0], runnerName)
			Equal(t, "files", got.content("/etc/layer")+" "+got.content("/etc/machine"), "own machine")
			Equal(t, "what Jinja would change", got.content("/etc/rack"), "{{ v1.distro }} ${HOME}\n")
			Equal(t, "the machine's host name", got.config.Hostname, "db.example.test")

			p.Profile.Hostname, p.Machine.Hostname = p.Hostname, ""
			Equal(t, "own's host name", read(t, userData(t, p, own)).config.Hostname, "own")
		})
	}
}

func TestAnExtensionLosesNoCommandOrFileAndReplacesNoValue(t *testing.T) {
	const jinja = "## template: jinja\n#cloud-config\nhostname: later\nruncmd: ['echo {{ v1.distro }}']\nwrite_files: [{path: /etc/joined, content: grüß}]\n"
	read := cloudInit(t)
	for own, want := range map[string]string{"": "[echo second echo debian] later", ownConfig: "[echo own echo second echo debian] own"} {
		p := fullPlan()
		p.Machine.Hostname = ""
		got := read(t, userData(t, p, Extend(own, "#cloud-config\nruncmd: [echo second]\n", jinja)))
		Equal(t, "runcmd and the host name", fmt.Sprint(got.config.Runcmd[1:], " ", got.config.Hostname), want)
		Equal(t, "files", got.content("/etc/joined")+" "+got.content("/etc/machine"), "grüß machine")
	}
}

func TestOwnScriptStaysByteForByte(t *testing.T) {
	const script = "#!/bin/sh\necho 'grüß'\r\n--=\n\n"
	read := cloudInit(t)
	for _, own := range []string{script, MIMEArchive(script)} {
		got := read(t, userData(t, fullPlan(), own))
		Equal(t, "the scripts", shown(got.Scripts), shown([]string{script}))
		Equal(t, "the keys", comments(got.config.Keys), "[first second third]")
	}
	Contains(t, userData(t, fullPlan(), MIMEArchive(script)), MIMEArchive(script))
}

func TestAFileThatMentionsMIMEIsNotTakenForIt(t *testing.T) {
	const mail = "MIME-Version: 1.0\n\ngrüß 世界\n"
	p := Plan{Profile: api.System{Files: []api.File{{Path: "/mail", Content: mail}}}}
	Equal(t, "the file", cloudInit(t)(t, userData(t, p, "")).content("/mail"), mail)
}

func TestOwnCannotTakeTheRunnerAway(t *testing.T) {
	Contains(t, userData(t, fullPlan(), "#cloud-config\nruncmd:\n"), "systemctl enable "+runnerName)
	for own, want := range map[string]string{"runcmd: reboot": "runcmd must be a list", "- a": "must be a map", "a: 1\n---\nb: 2": "second YAML document", "a: [": "invalid YAML"} {
		_, err := fullPlan().UserData("#cloud-config\n" + own)
		Fails(t, err, want)
	}
}

func TestMergeCloudConfig(t *testing.T) {
	merged, err := MergeCloudConfig("#cloud-config \na: &a {list: [1], kept: yes, lost: 1}\nb: *a\n", "a: {list: [0644], lost: 'no'}\nc: &a 12:34\n")
	Must(t, err)
	Equal(t, "it", strings.Join(strings.Fields(merged), " "), "#cloud-config a: list: - 1 - 0644 kept: yes lost: 'no' b: list: - 1 kept: yes lost: 1 c: 12:34")
}

func TestAMergeKeepsWhatCloudInitWouldHaveRead(t *testing.T) {
	const awkward = `#cloud-config
scalars: [yes, "yes", No, on, 0644, "0644", 0o644, 12:34, '12:34', 1e3, 1_000, ~, "", "\N\L\U0001F600", 'it''s', http://a/b]
empty:
base: &base {a: 1, b: 2}
heir: {b: 3, <<: *base}
heirs: {<<: [{a: 0}, *base]}
twice: 1
twice: 2
tagged: !!str 1
folded: >
  one
  two

    deeper
  three
kept: |+2

   a
  	b 

plain: one

  two
`
	read := cloudInit(t)
	for _, pair := range [][2]string{{awkward, ""}, {"#cloud-config\n", awkward}} {
		merged, err := MergeCloudConfig(pair[0], pair[1])
		Must(t, err)
		Equal(t, "what it reads", string(read(t, merged).Raw), string(read(t, awkward).Raw))
	}
}
