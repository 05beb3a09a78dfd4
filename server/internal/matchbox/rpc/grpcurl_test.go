package rpc

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/firesteel/firesteel/internal/testkit"
)

func needGrpcurl(t *testing.T) {
	t.Helper()
	if _, err := exec.LookPath("grpcurl"); err != nil {
		Unavailable(t, err)
	}
}

func identity(cert, key string) []string { return []string{"-cert", cert, "-key", key} }

func (s *site) grpcurl(t *testing.T, flags []string, method, request string) (string, error) {
	command := exec.CommandContext(t.Context(), "grpcurl", slices.Concat(flags, []string{
		"-import-path", ".", "-proto", "rpcpb/services.proto", "-cacert", s.certs + "/ca.crt", "-d", request, s.address, "rpcpb." + method,
	})...)
	output, err := command.CombinedOutput()
	return string(output), err
}

// machine is a matchbox_profile and a matchbox_group, as the Terraform provider sends them.
type machine struct{ name, profile, group, ignitionName, ignition, generic string }

func newMachine(i int) machine {
	m := machine{name: fmt.Sprint("node", i), ignition: fmt.Sprintf("{ \"ignition\":\t{\"version\": \"2.%d.0\"}}\r\n", i)}
	m.ignitionName = m.name + ".yaml.tmpl"
	boot, metadata, genericID := `{}`, `{}`, "" // as in Typhoon's second stage
	if i%2 == 0 {
		m.ignitionName, m.generic, genericID = m.name+".ign", "{{.mac}} \xff", fmt.Sprintf(`,"genericId":%q`, m.name)
		boot, metadata = `{"kernel":"/assets/vmlinuz","initrd":["z","a"],"args":["z=${mac:hexhyp}","a=1&b","a=1&b"]}`, `{"key":"\u003cé\u003e","n":"1"}`
	}
	m.profile = fmt.Sprintf(`{"profile":{"id":%q,"ignitionId":%q,"boot":%s%s}}`, m.name, m.ignitionName, boot, genericID)
	m.group = fmt.Sprintf(`{"group":{"id":%q,"profile":%[1]q,"selector":{"mac":"52-54-00-AA-00-0%d"},"metadata":%q}}`, m.name, i, encode(metadata))
	return m
}

func encode(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func TestGrpcurlReplaysTerraformTenAtOnce(t *testing.T) {
	needGrpcurl(t)
	t.Parallel()
	s := newSite(t)
	call := func(method, request, want string) {
		got, err := s.grpcurl(t, identity(s.certs+"/client.crt", s.certs+"/client.key"), method, request)
		if got = strings.ReplaceAll(strings.Join(strings.Fields(got), ""), `\u0026`, "&"); err != nil || got != want {
			t.Errorf("%s: got %s (%v), want %s", method, got, err, want)
		}
	}
	tenAtOnce := func(step func(machine)) {
		var all sync.WaitGroup
		for i := range 10 {
			all.Go(func() { step(newMachine(i)) })
		}
		all.Wait()
	}
	one := func(key, value string) string { return fmt.Sprintf(`{%q:%q}`, key, value) }
	template := func(name, content string) string {
		return fmt.Sprintf(`{"name":%q,"config":%q}`, name, encode(content))
	}

	tenAtOnce(func(m machine) {
		call("Profiles/ProfilePut", m.profile, "{}")
		call("Ignition/IgnitionPut", template(m.ignitionName, m.ignition), "{}")
		if m.generic != "" {
			call("Generic/GenericPut", template(m.name, m.generic), "{}")
		}
		call("Groups/GroupPut", m.group, "{}")
	})
	stored := files(t, s.data)
	Equal(t, "files", len(stored), 35)
	for i := range 10 {
		m := newMachine(i)
		Equal(t, m.ignitionName, stored["ignition/"+m.ignitionName], m.ignition)
		Equal(t, m.name, stored["generic/"+m.name], m.generic)
		Contains(t, stored["profiles/"+m.name+".json"], "\n\t\"ignition_id\": \""+m.ignitionName, `"boot": {`)
		Contains(t, stored["groups/"+m.name+".json"], "\n\t\"profile\": \""+m.name, fmt.Sprint("52-54-00-AA-00-0", i), `"metadata": {`)
	}
	tenAtOnce(func(m machine) {
		call("Profiles/ProfileGet", one("id", m.name), m.profile)
		call("Ignition/IgnitionGet", one("name", m.ignitionName), one("config", encode(m.ignition)))
		if m.generic != "" {
			call("Generic/GenericGet", one("name", m.name), one("config", encode(m.generic)))
		}
		call("Groups/GroupGet", one("id", m.name), m.group)
	})
	tenAtOnce(func(m machine) {
		call("Profiles/ProfileDelete", one("id", m.name), "{}") // while its group still names it
		call("Ignition/IgnitionDelete", one("name", m.ignitionName), "{}")
		if m.generic != "" {
			call("Generic/GenericDelete", one("name", m.name), "{}")
		}
		call("Groups/GroupDelete", one("id", m.name), "{}")
	})
	Equal(t, "files left", len(files(t, s.data)), 0)
}

// expire returns the path of a copy of a certificate in certs that ended a minute ago.
func expire(t *testing.T, certs, name string) string {
	t.Helper()
	ca, err := tls.LoadX509KeyPair(certs+"/ca.crt", certs+"/ca.key")
	Must(t, err)
	pair, err := tls.LoadX509KeyPair(certs+"/"+name+".crt", certs+"/"+name+".key")
	Must(t, err)
	pair.Leaf.NotAfter = time.Now().Add(-time.Minute)
	der, err := x509.CreateCertificate(rand.Reader, pair.Leaf, ca.Leaf, pair.Leaf.PublicKey, ca.PrivateKey)
	Must(t, err)
	WriteFile(t, certs+"/expired.crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})))
	return certs + "/expired.crt"
}

func TestGrpcurlIsRefusedWithoutAValidCertificate(t *testing.T) {
	needGrpcurl(t)
	t.Parallel()
	s, other := newSite(t), makeCerts(t)
	WriteFile(t, s.data+"/groups/node1.json", `{"id":"kept"}`)
	cases := []struct {
		flags         []string
		cause, advice string
	}{
		{nil, "didn't provide a certificate", "has no certificate"},
		{identity(other+"/client.crt", other+"/client.key"), "unknown authority", "CA file vouches"},
		{identity(expire(t, s.certs, "client"), s.certs+"/client.key"), "has expired", "renew"},
		{identity(s.certs+"/server.crt", s.certs+"/server.key"), "incompatible key usage", "not one for a client"},
		{[]string{"-servername", "other.example"}, "bad certificate", "refused the server's certificate"},
	}
	var all sync.WaitGroup
	for _, c := range cases {
		all.Go(func() {
			if output, err := s.grpcurl(t, append(c.flags, "-connect-timeout", "4"), "Groups/GroupPut", newMachine(1).group); err == nil {
				t.Errorf("with %q the call succeeded: %s", c.flags, output)
			}
		})
	}
	all.Wait()
	for _, c := range cases {
		s.log.await(t, c.cause)
		Contains(t, s.log.String(), c.advice)
	}
	Equal(t, "lines, despite retries", strings.Count(s.log.String(), "\n"), len(cases))
	Equal(t, "files", fmt.Sprint(files(t, s.data)), `map[groups/node1.json:{"id":"kept"}]`)
}
