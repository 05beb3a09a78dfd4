package certs

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/firesteel/firesteel/internal/testkit"
)

const year = 365 * 24 * time.Hour

var oneHost = []string{"boot.example"}

func mustMake(t *testing.T, folder string, hosts []string, validFor time.Duration) (written string) {
	t.Helper()
	paths, err := Make(folder, hosts, validFor)
	Must(t, err)
	return strings.ReplaceAll(strings.Join(paths, " "), folder+"/", "")
}

func load(t *testing.T, folder string, name pairName) tls.Certificate {
	t.Helper()
	loaded, err := tls.LoadX509KeyPair(name.cert(folder), name.key(folder))
	Must(t, err)
	return loaded
}

func roots(t *testing.T, folder string) *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(load(t, folder, caName).Leaf)
	return pool
}

func contents(t *testing.T, folder string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(folder)
	Must(t, err)
	found := map[string]string{}
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(folder, entry.Name()))
		Must(t, err)
		found[entry.Name()] = string(content)
	}
	return found
}

func remove(t *testing.T, folder, names string) {
	for name := range strings.FieldsSeq(names) {
		Must(t, os.Remove(filepath.Join(folder, name)))
	}
}

// handshake has the client's pair meet the server's, with each side checking the other.
func handshake(t *testing.T, folder, host string) {
	t.Helper()
	near, far := net.Pipe()
	defer near.Close()
	defer far.Close()
	Must(t, near.SetDeadline(time.Now().Add(10*time.Second)))
	server := tls.Server(far, &tls.Config{
		Certificates: []tls.Certificate{load(t, folder, serverName)}, ClientCAs: roots(t, folder), ClientAuth: tls.RequireAndVerifyClientCert,
	})
	client := tls.Client(near, &tls.Config{Certificates: []tls.Certificate{load(t, folder, clientName)}, RootCAs: roots(t, folder), ServerName: host})
	go func() { _, _ = server.Write([]byte{1}) }() // a failure reaches the client
	_, err := client.Read(make([]byte, 1))
	Must(t, err)
}

func TestANewSet(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "etc", "matchbox")
	hosts := []string{"boot.example", "192.0.2.1", "2001:db8::1", "DNS.1:pxe, IP.1:192.0.2.2", "IP.2:2001:db8::2", "*.lab.example."}
	Equal(t, "written", mustMake(t, folder, hosts, year), "ca.crt ca.key server.crt server.key client.crt client.key")
	Equal(t, "files", len(contents(t, folder)), 6)
	for name := range contents(t, folder) {
		info, err := os.Stat(filepath.Join(folder, name))
		Must(t, err)
		Equal(t, name, info.Mode(), map[string]fs.FileMode{".crt": 0o644, ".key": 0o600}[filepath.Ext(name)])
	}
	server, client := load(t, folder, serverName).Leaf, load(t, folder, clientName).Leaf
	Equal(t, "SANs", fmt.Sprint(server.DNSNames, server.IPAddresses), "[boot.example pxe *.lab.example] [192.0.2.1 2001:db8::1 192.0.2.2 2001:db8::2]")
	for _, host := range []string{"boot.example", "pxe", "a.lab.example", "192.0.2.2", "2001:db8::1"} {
		handshake(t, folder, host)
	}
	verify := func(cert *x509.Certificate, usage x509.ExtKeyUsage, after time.Duration) error {
		_, err := cert.Verify(x509.VerifyOptions{Roots: roots(t, folder), KeyUsages: []x509.ExtKeyUsage{usage}, CurrentTime: time.Now().Add(after)})
		return err
	}
	Must(t, verify(server, x509.ExtKeyUsageServerAuth, -14*time.Hour))
	Must(t, verify(client, x509.ExtKeyUsageClientAuth, year-time.Hour))
	Fails(t, verify(client, x509.ExtKeyUsageClientAuth, year+time.Hour), "expired")
	Fails(t, verify(server, x509.ExtKeyUsageClientAuth, 0), "usage")
	Fails(t, verify(client, x509.ExtKeyUsageServerAuth, 0), "usage")
	Equal(t, "a leaf may sign", server.IsCA || client.IsCA, false)
}

func TestOnlyAMissingPairIsMade(t *testing.T) {
	folder := t.TempDir()
	mustMake(t, folder, oneHost, year)
	remove(t, folder, "server.crt server.key")
	before := contents(t, folder)
	Equal(t, "written", mustMake(t, folder, []string{"new.example"}, 20*year), "server.crt server.key")
	for name, content := range before {
		Equal(t, name, contents(t, folder)[name], content)
	}
	handshake(t, folder, "new.example")
	Equal(t, "end", load(t, folder, serverName).Leaf.NotAfter, load(t, folder, caName).Leaf.NotAfter)
}

// writeRSACA writes a CA in the form that OpenSSL has long used.
func writeRSACA(t *testing.T, folder string, isCA bool, validFor time.Duration) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	Must(t, err)
	cert := &x509.Certificate{Subject: pkix.Name{CommonName: "old"}, IsCA: isCA, BasicConstraintsValid: true, NotBefore: time.Now().Add(-year), NotAfter: time.Now().Add(validFor)}
	der, err := x509.CreateCertificate(rand.Reader, cert, cert, key.Public(), key)
	Must(t, err)
	WriteFile(t, caName.cert(folder), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})))
	WriteFile(t, caName.key(folder), string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})))
}

func TestAnOldCASignsAndIsNotOutlived(t *testing.T) {
	folder := t.TempDir()
	writeRSACA(t, folder, true, time.Hour)
	Equal(t, "written", mustMake(t, folder, oneHost, year), "server.crt server.key client.crt client.key")
	handshake(t, folder, "boot.example")
	for _, name := range []pairName{serverName, clientName} {
		Equal(t, "end", load(t, folder, name).Leaf.NotAfter, load(t, folder, caName).Leaf.NotAfter)
	}
}

func refused(t *testing.T, folder string, hosts []string, validFor time.Duration, parts ...string) {
	t.Helper()
	before := contents(t, folder)
	written, err := Make(folder, hosts, validFor)
	Fails(t, err, parts...)
	Equal(t, "nothing changed", len(written) == 0 && maps.Equal(contents(t, folder), before), true)
}

func TestFoldersThatCannotBeCompleted(t *testing.T) {
	for removed, parts := range map[string][]string{
		"":                                 {"all six", "move its .crt and .key away"},
		"server.crt server.key client.key": {"client.crt is there without client.key", "move client.crt away"},
		"server.crt":                       {"server.key is there without server.crt"},
		"ca.key client.crt client.key":     {"ca.crt is there without ca.key", "empty folder"},
		"ca.crt ca.key":                    {"server.crt is there without ca.crt and ca.key"},
	} {
		folder := t.TempDir()
		mustMake(t, folder, oneHost, year)
		remove(t, folder, removed)
		refused(t, folder, oneHost, year, parts...)
	}
	folder := t.TempDir()
	writeRSACA(t, folder, true, -time.Hour)
	refused(t, folder, oneHost, year, "ca.crt expired")
	writeRSACA(t, folder, false, time.Hour)
	refused(t, folder, oneHost, year, "not the certificate of a CA")
	WriteFile(t, caName.key(folder), "not a key")
	refused(t, folder, oneHost, year, "cannot sign with", "ca.key")
}

func TestBadArguments(t *testing.T) {
	folder := t.TempDir()
	refused(t, folder, nil, year, "at least one host")
	refused(t, folder, []string{" ,"}, year, "at least one host")
	refused(t, folder, oneHost, 0, "above zero")
	for _, host := range []string{"boot.example:8081", "https://boot.example", "IP.1:boot.example", "DNS.1:", "192.0.2.256", "0.0.0.0", "a..b", "a b", "bücher.example"} {
		refused(t, folder, []string{"good.example", host}, year, host)
	}
}

func TestRunsAtOnceLeaveOneSetThatFits(t *testing.T) {
	folder := t.TempDir()
	var all sync.WaitGroup
	for range 8 {
		all.Go(func() { _, _ = Make(folder, oneHost, year) }) // all but one may give up
	}
	all.Wait()
	handshake(t, folder, "boot.example")
	Equal(t, "files", len(contents(t, folder)), 6)
}
