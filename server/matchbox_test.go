package server

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/firesteel/firesteel/internal/testkit"
)

func writeFolder(t *testing.T, files map[string]string) string {
	folder := t.TempDir()
	for name, text := range files {
		WriteFile(t, filepath.Join(folder, name), text)
	}
	return folder
}

// standIn runs ServeMatchbox on loopback, and returns its address.
func standIn(t *testing.T, config MatchboxConfig, on MatchboxListener) string {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	log, ready, stopped := new(LogBuffer), make(chan struct{}), make(chan error, 1)
	on.Address = "127.0.0.1:0"
	go func() {
		stopped <- ServeMatchbox(ctx, config, on, slog.New(slog.NewTextHandler(log, nil)), func() { close(ready) })
	}()
	select {
	case <-ready:
	case err := <-stopped:
		t.Fatal(err)
	}
	t.Cleanup(func() {
		http.DefaultClient.CloseIdleConnections()
		cancel()
		Must(t, <-stopped)
	})
	return regexp.MustCompile(`http=(\S+)`).FindStringSubmatch(log.String())[1]
}

func fetch(t *testing.T, url string, headers ...string) reply {
	t.Helper()
	return (&daemon{t: t}).send("GET", url, "", headers...)
}

// meaning is a config without what Matchbox adds to it: a newer version, and empty objects.
func meaning(t *testing.T, text string) string {
	var config map[string]any
	Must(t, json.Unmarshal([]byte(text), &config))
	delete(config["ignition"].(map[string]any), "version")
	var prune func(any) bool
	prune = func(value any) (empty bool) {
		switch value := value.(type) {
		case map[string]any:
			maps.DeleteFunc(value, func(_ string, item any) bool { return prune(item) })
			return len(value) == 0
		case []any:
			for _, item := range value {
				prune(item)
			}
		}
		return false
	}
	prune(config)
	plain, err := json.Marshal(config)
	Must(t, err)
	return string(plain)
}

func TestEveryAnswerRecordedFromMatchboxIsReproduced(t *testing.T) {
	for _, name := range []string{"with-default-group.json", "without-default-group.json"} {
		var recording struct {
			Files   map[string]string
			Answers []struct {
				Path, Body string
				Status     int
			}
		}
		Must(t, json.Unmarshal([]byte(readFile(t, filepath.Join("testdata/matchbox", name))), &recording))
		Equal(t, "there are answers", len(recording.Answers) > 100, true)
		config := testConfig(t.TempDir())
		config.Matchbox.DataPath = writeFolder(t, recording.Files)
		for _, server := range []string{"http://" + standIn(t, config.Matchbox, MatchboxListener{}), start(t, config).bootURL()} {
			for _, want := range recording.Answers {
				got := fetch(t, server+want.Path).is(t, want.Status)
				switch route, _, _ := strings.Cut(want.Path, "?"); {
				case got.status != http.StatusOK || want.Status != http.StatusOK:
					Equal(t, want.Path+" has a reason", len(got.body) > len("404 page not found\n"), true)
				case route == "/ignition":
					Equal(t, want.Path, meaning(t, got.body), meaning(t, want.Body))
				case route == "/metadata":
					Equal(t, want.Path, got.body, strings.Join(slices.Sorted(strings.Lines(want.Body)), ""))
				default:
					Equal(t, want.Path, got.body, want.Body)
				}
			}
		}
	}
}

// oneGroup gives every request the profile p, whose templates are all called t.
func oneGroup(more map[string]string) map[string]string {
	files := map[string]string{
		"groups/all.json": `{"profile": "p", "metadata": {"name": "n1"}}`,
		"profiles/p.json": `{"id": "p", "boot": {}, "ignition_id": "t", "cloud_id": "t", "generic_id": "t"}`,
		"ignition/t":      "variant: fcos\nversion: 1.0.0\n", "cloud/t": "#cloud-config\r\nhostname: {{.name}}\r\n", "generic/t": "0123456789\n",
	}
	maps.Copy(files, more)
	return files
}

func TestMatchboxsRoutesKeepTheirTypesAndSayWhyTheyRefuse(t *testing.T) {
	folder := writeFolder(t, oneGroup(map[string]string{"assets/os/kernel": "0123456789"}))
	Must(t, os.Symlink(filepath.Join(folder, "generic"), filepath.Join(folder, "assets/linked")))
	server := "http://" + standIn(t, MatchboxConfig{DataPath: folder, AssetsPath: folder + "/assets"}, MatchboxListener{})
	for path, want := range map[string]string{"/ipxe": "text/plain; charset=utf-8", "/cloud": "text/plain; charset=utf-8", "/ignition": "application/json", "/metadata": "plain/text"} {
		Equal(t, "the type of "+path, (&daemon{t: t}).send("POST", server+path, "").is(t, 200).header.Get("Content-Type"), want)
	}
	Equal(t, "an empty boot", fetch(t, server+"/ipxe").body, "#!ipxe\nkernel \nboot\n")
	for _, path := range []string{"/generic", "/assets/os/kernel", "/assets/linked/t"} {
		Equal(t, "a range of "+path, fetch(t, server+path, "Range: bytes=2-3").is(t, 206).body, "23")
	}
	fetch(t, server+"/assets/os/").is(t, 200, "kernel")
	fetch(t, server+"/ipxe.sig").is(t, 404, "keyring")

	const oldSpec = "{\"ignition\": {\"version\": \"2.2.0\"},\n \"x\": \"{{ & }}\"}\n"
	for _, c := range []struct{ id, text, want string }{
		{"old.ign", oldSpec, oldSpec},
		{"windows.ign", "\ufeff" + oldSpec, oldSpec},
		{"empty.ign", "", "is empty"},
		{"clc.yaml", "systemd:\n  units: [{name: a.service, enable: true}]\n", "is a Container Linux Config"},
		{"json.tmpl", `{"ignition": {"version": "3.0.0"}}`, "ends in .ign"},
		{"local.bu", "variant: fcos\nversion: 1.1.0\nstorage: {files: [{path: /a, contents: {local: t}}]}", "not valid Butane"},
		{"key.bu", "{{.absent}}", `ignition/key.bu:1:2: executing "ignition/key.bu" at <.absent>`},
		{"sub/../../generic/t", "", "not the name of a file within ignition/"},
	} {
		WriteFile(t, folder+"/profiles/p.json", `{"id": "p", "ignition_id": "`+c.id+`"}`)
		WriteFile(t, filepath.Join(folder, "ignition", c.id), c.text)
		if got := fetch(t, server+"/ignition"); c.want == oldSpec {
			Equal(t, c.id, got.body, oldSpec)
		} else {
			Lacks(t, got.is(t, 404, "404 page not found\n", c.want).body, folder)
		}
	}
}

func TestMatchboxServesHTTPSInPlaceOfHTTP(t *testing.T) {
	keys := t.TempDir()
	_, err := MakeMatchboxCertificates(keys, []string{"127.0.0.1"}, time.Hour)
	Must(t, err)
	address := standIn(t, MatchboxConfig{DataPath: t.TempDir()}, MatchboxListener{TLS: true, CertFile: keys + "/server.crt", KeyFile: keys + "/server.key"})
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(readFile(t, keys+"/ca.crt")))
	for _, http2 := range []bool{false, true} {
		client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: http2}}
		response, err := client.Get("https://" + address + "/")
		Must(t, err)
		body, _ := io.ReadAll(response.Body)
		response.Body.Close()
		client.CloseIdleConnections()
		Equal(t, "the body over "+response.Proto, string(body), "matchbox\n")
	}
	fetch(t, "http://"+address+"/").is(t, 400)
}

func TestGPGVerifiesEverySignature(t *testing.T) {
	if _, err := exec.LookPath("gpg"); err != nil {
		Unavailable(t, err)
	}
	home, err := os.MkdirTemp("", "gpg") // a longer path may not fit its agent's socket
	Must(t, err)
	t.Cleanup(func() {
		_ = exec.Command("gpgconf", "--homedir", home, "--kill", "all").Run() // only the agent of this folder
		os.RemoveAll(home)
	})
	gpg := func(args ...string) error {
		return exec.Command("gpg", append([]string{"--homedir", home, "--batch", "--pinentry-mode", "loopback", "--passphrase", "open sesame"}, args...)...).Run()
	}
	Must(t, gpg("--quick-generate-key", "firesteel test", "rsa2048", "sign", "1d"))
	Must(t, gpg("--output", home+"/secret", "--export-secret-keys"))
	Must(t, gpg("--output", home+"/public", "--export"))
	config := MatchboxConfig{DataPath: writeFolder(t, oneGroup(nil)), KeyRingPath: home + "/secret"}
	refusal := func() error {
		return ServeMatchbox(t.Context(), config, MatchboxListener{}, slog.New(slog.DiscardHandler), nil)
	}
	Fails(t, refusal(), "MATCHBOX_PASSPHRASE is missing or wrong")
	config.Passphrase = "open sesame"
	server := "http://" + standIn(t, config, MatchboxListener{})
	for _, route := range []string{"/boot.ipxe", "/boot.ipxe.0", "/ipxe", "/grub", "/ignition", "/cloud", "/generic", "/metadata"} {
		const query = "?mac=52-54-00-aa-00-01&a=1&b=2&c=3"
		text := fetch(t, server+route+query).is(t, 200).body
		for _, twin := range []string{".sig", ".asc"} {
			signature := fetch(t, server+route+twin+query, "Range: bytes=0-1").is(t, 200).body
			Equal(t, route+twin+" is armored", strings.HasPrefix(signature, "-----BEGIN PGP SIGNATURE"), twin == ".asc")
			WriteFile(t, home+"/signature", signature)
			for signed, good := range map[string]bool{text: true, "x" + text: false} {
				WriteFile(t, home+"/text", signed)
				Equal(t, route+twin+" verifies", gpg("--verify", home+"/signature", home+"/text") == nil, good)
			}
		}
	}
	config.KeyRingPath = home + "/public"
	Fails(t, refusal(), "holds no secret OpenPGP key")
}
