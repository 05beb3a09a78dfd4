package server

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/firesteel/firesteel/internal/etcdsim"
	"github.com/firesteel/firesteel/internal/kubesim"
	. "github.com/firesteel/firesteel/internal/testkit"
	"github.com/firesteel/firesteel/server/internal/matchbox/certs"
)

func refusalOf(t *testing.T, config Config) error {
	s, err := Open(t.Context(), config)
	if err == nil {
		s.closers.close()
	}
	return err
}

func TestEtcdIsReachedWithTLSALoginAndAPrefix(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	file := func(name string) string { return filepath.Join(folder, name) }
	for _, ca := range []string{folder, file("other")} {
		_, err := certs.Make(ca, []string{"127.0.0.1"}, time.Hour)
		Must(t, err)
	}
	server := etcdsim.Start(t, []string{"--cert-file=" + file("server.crt"), "--key-file=" + file("server.key"), "--client-cert-auth", "--trusted-ca-file=" + file("ca.crt"), "--bcrypt-cost=4"},
		"--cacert="+file("ca.crt"), "--cert="+file("client.crt"), "--key="+file("client.key"))
	for _, command := range []string{
		"user add root:root", "user grant-role root root", "user add boot:marker", "role add boot", "user grant-role boot boot",
		"role grant-permission boot --prefix readwrite /sites/a/", "auth enable",
	} {
		server.Ctl(strings.Fields(command)...)
	}
	WriteTree(t, folder, map[string]string{
		"password": "\ufeffmarker \r\n \r\n", "wrong": "marker2", "two": "boot\nmarker\n", "saved.crt": "\ufeff" + strings.ReplaceAll(readFile(t, file("ca.crt")), "\n", "\r\n"),
	})
	good := StoreConfig{URL: "etcd://" + server.Address + "/sites/a", CA: file("saved.crt"), Cert: file("client.crt"), Key: file("client.key"), User: "boot", PasswordFile: file("password")}

	for want, spoil := range map[string]func(*StoreConfig){
		"unknown signer":                  func(c *StoreConfig) { c.CA = file("other/ca.crt") },
		"client's certificate":            func(c *StoreConfig) { c.Cert, c.Key = "", "" },
		"whether it wants TLS":            func(c *StoreConfig) { c.CA, c.Cert, c.Key = "", "", "" },
		"refuses the connection":          func(c *StoreConfig) { *c = StoreConfig{URL: "etcd://" + kubesim.FreeAddress(t)} },
		`refuses the user "boot"`:         func(c *StoreConfig) { c.PasswordFile = file("wrong") },
		"--prefix readwrite /sites/b/":    func(c *StoreConfig) { c.URL = strings.Replace(c.URL, "/a", "/b", 1) },
		"on one line":                     func(c *StoreConfig) { c.PasswordFile = file("two") },
		"holds no certificate":            func(c *StoreConfig) { c.CA = file("password") },
		"does not match":                  func(c *StoreConfig) { c.Key = file("server.key") },
		"--store-key go together":         func(c *StoreConfig) { c.Key = "" },
		"--store-password-file go togeth": func(c *StoreConfig) { c.User = "" },
		"need --store":                    func(c *StoreConfig) { c.URL = "" },
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			config := testConfig(t.TempDir())
			config.Store = good
			spoil(&config.Store)
			err := refusalOf(t, config)
			Fails(t, err, want)
			Lacks(t, err.Error(), "marker")
		})
	}

	config := testConfig(t.TempDir())
	config.Store = good
	d := start(t, config)
	d.mustApply(node(1, "bmc: {url: 'ipmi://bmc.example.test', username: admin, password: bmc-marker}") + "---\n" + imageProfile + "---\nkind: Secret\nname: s\ndata: {k: secret-marker}\n")
	d.eventually("it leads", func() bool { return d.leading() != nil })
	Contains(t, fmt.Sprint((&patient{config: config, data: *d.data}).checkEtcd(t.Context())), "ok", "it answers")
	server.Login = append(server.Login, "--user=root:root")
	all := server.Ctl("get", "--prefix", "")
	Contains(t, all, "/records/Secret/s")
	Lacks(t, all+d.log.String(), "marker", d.data.key, d.data.token)

	server.Ctl("role", "grant-permission", "boot", "--prefix", "read", "/sites/a/")
	d.eventually("it notices that it may only read", func() bool { return strings.Contains(d.log.String(), "etcd takes no write") })
	d.api("GET", "/readyz", "").is(t, 503, "takes no write")
	Contains(t, fmt.Sprint((&patient{config: config, data: *d.data}).checkEtcd(t.Context())), "fail", "--prefix readwrite /sites/a/")
	server.Ctl("role", "grant-permission", "boot", "--prefix", "readwrite", "/sites/a/")
	d.eventually("it is ready again", func() bool { return d.api("GET", "/readyz", "").status == 200 })
}

func TestADaemonNeedsTheSitesKeyAndLeavesNoInventoryBehind(t *testing.T) {
	site := newSharedSite(t)
	first := site.join()
	config := testConfig(t.TempDir())
	config.Store = first.config.Store
	Fails(t, refusalOf(t, config), "secrets.key is missing", "copy it")
	WriteFile(t, filepath.Join(config.DataDir, keyFile), strings.Repeat("ab", 32))
	Fails(t, refusalOf(t, config), "is not the key")
	WriteFile(t, filepath.Join(config.DataDir, keyFile), strings.ToUpper(first.data.key)+"\r\n")
	Must(t, refusalOf(t, config))

	alone := startRack(t)
	alone.stop()
	alone.config.Store = first.config.Store
	Fails(t, refusalOf(t, alone.config), "firesteel.db holds an inventory", "firesteel restore")
}

// A site in etcd holds this, so it must never change.
func TestAKeyKeepsItsID(t *testing.T) {
	Equal(t, "its ID", keyID(strings.Repeat("ab", 32)), "6b4c9ffc73db7bf482c62bdd42387eb8")
}
