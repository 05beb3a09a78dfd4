package pki

import (
	"bytes"
	"crypto/sha256"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/firesteel/firesteel/api"
	. "github.com/firesteel/firesteel/internal/testkit"
)

func generate() *Keys {
	keys, err := Generate(time.Now())
	if err != nil {
		panic(err)
	}
	return keys
}

var ourKeys, otherKeys = sync.OnceValue(generate), sync.OnceValue(generate)

func TestKeysSurviveJSON(t *testing.T) {
	data, err := json.Marshal(ourKeys())
	Must(t, err)
	var keys Keys
	Must(t, json.Unmarshal(data, &keys))
	Equal(t, "the same", reflect.DeepEqual(&keys, ourKeys()), true)
	Equal(t, "complete", keys.Complete(), true)
}

func TestCAHashPinsThePublicKey(t *testing.T) {
	key, err := parseKey(ourKeys().CA.Key)
	Must(t, err)
	public, err := encodePublic(key.Public())
	Must(t, err)
	Equal(t, "hash", ourKeys().CAHash(), fmt.Sprintf("sha256:%x", sha256.Sum256(blocks(public)[0].Bytes)))
}

func TestTokenDependsOnTheKeyAndTheTicketAlone(t *testing.T) {
	form := regexp.MustCompile(`^[a-z0-9]{6}\.[a-z0-9]{16}$`)
	ours, theirs := &Keys{TokenKey: bytes.Repeat([]byte{1}, 32)}, &Keys{TokenKey: bytes.Repeat([]byte{2}, 32)}
	Property(t, func(t *rapid.T) {
		ticket := rapid.String().Draw(t, "ticket")
		token := ours.Token(ticket, api.RoleWorker, time.Time{})
		if !form.MatchString(token.Value()) || strings.Contains(token.Secret, token.ID) {
			t.Fatalf("%s is malformed", token.Value())
		}
		if ours.Token(ticket, api.RoleController, time.Unix(1, 0)).Value() != token.Value() {
			t.Fatal("a renewal changes the token")
		}
		for _, other := range []Token{theirs.Token(ticket, api.RoleWorker, time.Time{}), ours.Token(ticket+"x", api.RoleWorker, time.Time{})} {
			if other.ID == token.ID || other.Secret == token.Secret {
				t.Fatalf("%s shares a part with %s", other.Value(), token.Value())
			}
		}
	})
}

// k0s checks a controller's token itself, in cmd/api/api.go: by the Secret's name, token-secret and one of two usages.
func TestManifestOfAK0sController(t *testing.T) {
	token := Token{ID: "abcdef", Secret: "0123456789abcdef", Role: api.RoleController, Expires: time.Date(2030, 1, 2, 4, 0, 0, 0, time.FixedZone("", 3600))}
	manifest := string(token.Manifest(api.DistributionK0s))
	Contains(t, manifest, `"name":"bootstrap-token-abcdef"`, `"namespace":"kube-system"`, `"type":"bootstrap.kubernetes.io/token"`,
		`"token-id":"abcdef"`, `"token-secret":"0123456789abcdef"`, `"expiration":"2030-01-02T03:00:00Z"`,
		`"usage-controller-join":"true"`, `"usage-bootstrap-controller-join":"true"`)
	token.Role = api.RoleWorker
	Lacks(t, string(token.Manifest(api.DistributionK0s)), "controller-join") // with it, a worker could fetch the CA's key
}

func secretOf(t *testing.T, keys *Keys) map[string]string {
	config, err := keys.AdminKubeconfig("prod", "https://api.example.test:6443", time.Now())
	Must(t, err)
	return map[string]string{
		"kubeconfig": config, "ca.crt": keys.CA.Certificate, "ca.key": keys.CA.Key,
		"sa.pub": keys.ServiceAccount.Certificate, "sa.key": keys.ServiceAccount.Key,
		"etcd-ca.crt": keys.EtcdCA.Certificate, "etcd-ca.key": keys.EtcdCA.Key,
		"front-proxy-ca.crt": keys.FrontProxyCA.Certificate, "front-proxy-ca.key": keys.FrontProxyCA.Key,
	}
}

func TestFromSecret(t *testing.T) {
	data := secretOf(t, ourKeys())
	delete(data, "sa.pub")
	keys, err := FromSecret(data)
	Must(t, err)
	want := *ourKeys()
	want.TokenKey, want.Kubeconfig = nil, data["kubeconfig"]
	Equal(t, "the same keys", reflect.DeepEqual(keys, &want), true)

	keys, err = FromSecret(map[string]string{"ca.crt": data["ca.crt"], "kubeconfig": data["kubeconfig"]})
	Must(t, err)
	Equal(t, "complete", keys.Complete(), false)
	config, err := keys.AdminKubeconfig("other", "https://other.example.test", time.Now())
	Must(t, err)
	Equal(t, "its own kubeconfig", config == data["kubeconfig"], true)
	access, err := keys.APIAccess("https://other.example.test")
	Must(t, err)
	Equal(t, "server", access.Server, "https://api.example.test:6443")
	_, err = keys.EtcdTLS()
	Fails(t, err, "add etcd-ca.crt and etcd-ca.key")
}

func TestFromSecretRefuses(t *testing.T) {
	good, other := secretOf(t, ourKeys()), secretOf(t, otherKeys())
	leaf, err := ourKeys().CA.issue(pkix.Name{CommonName: "leaf"}, time.Now())
	Must(t, err)
	config := func(cluster, user string) string {
		return fmt.Sprintf("{clusters: [{name: c, cluster: {%s}}], users: [{name: u, user: {%s}}], contexts: [{name: x, context: {cluster: c, user: u}}]}", cluster, user)
	}
	const server = `server: "https://api.example.test", `
	for _, c := range []struct{ key, value, want string }{
		{"ca.crt", "", "ca.crt is missing"},
		{"kubeconfig", "", "kubeconfig is missing"},
		{"etcd.key", "hush", `the key "etcd.key" has no use`},
		{"ca.crt", "hush", "ca.crt is not a certificate in PEM"},
		{"ca.crt", good["ca.crt"] + good["ca.key"], "ca.crt holds a private key"},
		{"ca.crt", encode(certificateBlock, leaf.Certificate[0]), "ca.crt is not the certificate of a CA"},
		{"ca.key", "hush", "ca.key is not a private key"},
		{"ca.key", other["ca.key"], "ca.key is not the key of ca.crt"},
		{"etcd-ca.crt", "", "etcd-ca.crt is missing"},
		{"etcd-ca.key", good["ca.key"], "etcd-ca.key is not the key of etcd-ca.crt"},
		{"front-proxy-ca.key", good["ca.key"], "front-proxy-ca.key is not the key of front-proxy-ca.crt"},
		{"sa.pub", good["sa.key"], "sa.pub is not a public key"},
		{"sa.key", other["sa.key"], "sa.key is not the key of sa.pub"},
		{"kubeconfig", "hush", "kubeconfig: it is not a kubeconfig"},
		{"kubeconfig", base64.StdEncoding.EncodeToString([]byte(good["kubeconfig"])), "not in base64"},
		{"kubeconfig", other["kubeconfig"], "trusts another CA than ca.crt"},
		{"kubeconfig", "current-context: hush", "leads to no cluster"},
		{"kubeconfig", config(`server: "http://hush.example.test"`, "token: hush"), "https://host:port"},
		{"kubeconfig", config(server, ""), "has no credentials"},
		{"kubeconfig", config(server, "client-key-data: hush"), "are not a certificate and its key"},
		{"kubeconfig", config(server, "client-key-data: hush!"), "client-key-data is not base64"},
		{"kubeconfig", config(server, "token: hush, exec: {command: hush}"), "exec is not supported"},
		{"kubeconfig", config(server, "auth-provider: {name: hush}"), "auth-provider is not supported"},
		{"kubeconfig", config(server, "tokenFile: hush"), "tokenFile is not supported"},
		{"kubeconfig", config(server, "client-key: hush"), "--flatten"},
		{"kubeconfig", config(server+"certificate-authority: hush", "token: hush"), "--flatten"},
		{"kubeconfig", config(server+"insecure-skip-tls-verify: true", "token: hush"), "insecure-skip-tls-verify is not supported"},
		{"kubeconfig", config(server+"proxy-url: hush", "token: hush"), "proxy-url is not supported"},
	} {
		t.Run(c.want, func(t *testing.T) {
			data := maps.Clone(good)
			data[c.key] = c.value
			_, err := FromSecret(data)
			Fails(t, err, c.want)
			Lacks(t, err.Error(), "hush", "MII", "LS0t")
		})
	}
}

func FuzzKubeconfig(f *testing.F) {
	f.Add(`{clusters: [{name: c, cluster: {server: "https://a"}}], users: [{name: u, user: {token: t, exec: []}}], contexts: [{context: {cluster: c, user: u}}]}`)
	f.Add(`{clusters: [{cluster: {server: "https://a", insecure-skip-tls-verify: false}}], users: [{user: {token: t}}], contexts: [{context: {}}]}`)
	f.Add(ourKeys().CA.Certificate + ourKeys().CA.Key)
	f.Add(ourKeys().ServiceAccount.Certificate)
	ca := ourKeys().CA.Certificate
	f.Fuzz(func(t *testing.T, text string) {
		// The same text in the place of the Secret's other keys.
		if pair, err := readCA(map[string]string{"ca.crt": text}, "ca"); err == nil {
			Lacks(t, pair.Certificate, "PRIVATE KEY")
		}
		if pair, err := readServiceAccount(map[string]string{"sa.key": text}); err == nil && text != "" {
			_, err := readServiceAccount(map[string]string{"sa.key": text, "sa.pub": pair.Certificate})
			Must(t, err)
		}
		_, _ = parsePublicKeys(text)
		access, err := readKubeconfig(text, ca)
		if err == nil && (!strings.HasPrefix(access.Server, "https://") || access.TLS.RootCAs == nil) {
			t.Fatalf("accepted %+v", access)
		}
	})
}
