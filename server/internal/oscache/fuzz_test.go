package oscache

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/clearsign"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/catalogue"
	. "github.com/firesteel/firesteel/internal/testkit"
)

// madeUpMirror has one list, under every name, with its signature. It is asked without a network.
type madeUpMirror struct {
	t         *testing.T
	list      []byte
	signature []byte
	signer    *openpgp.Entity // if set, it signs in place of signature
}

const madeUpURL = "made-up://mirror.test"

func (m *madeUpMirror) RoundTrip(request *http.Request) (*http.Response, error) {
	Equal(m.t, "the host that is asked", request.URL.Host, "mirror.test")
	name, body := path.Base(request.URL.Path), new(bytes.Buffer)
	switch detached := slices.Contains([]string{".sig", ".gpg", ".asc"}, path.Ext(name)); {
	case !detached && name != "InRelease":
		body.Write(m.list)
	case m.signer == nil:
		body.Write(m.signature)
	case detached:
		Must(m.t, openpgp.DetachSign(body, m.signer, bytes.NewReader(m.list), nil))
	default:
		signed, err := clearsign.Encode(body, m.signer.PrivateKey, nil)
		Must(m.t, err)
		_, _ = signed.Write(m.list) // Close tells
		Must(m.t, signed.Close())
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(body)}, nil
}

func FuzzOnlyWhatIsVouchedForIsOffered(f *testing.F) {
	key, err := openpgp.NewEntity("Publisher", "", "", &packet.Config{ // the same in every process
		Algorithm: packet.PubKeyAlgoEdDSA, Rand: rand.NewChaCha8([32]byte{}), Time: func() time.Time { return time.Unix(1e9, 0) },
	})
	Must(f, err)
	var binary, armored, public bytes.Buffer
	Must(f, openpgp.DetachSign(&binary, key, strings.NewReader(madeUpURL), nil))
	Must(f, openpgp.ArmoredDetachSign(&armored, key, strings.NewReader(madeUpURL), nil))
	Must(f, key.Serialize(&public))
	sum := strings.Repeat("ab", 32)
	samples := []struct{ name, channel, version, list string }{
		{"flatcar", "stable", "4230.2.0", "FLATCAR_VERSION=4230.2.0\nFLATCAR_BUILD_ID=\"2025-06-24\"\n"},
		{"fedora-coreos", "stable", "42.1.3.0", `{"architectures": {"x86_64": {"artifacts": {"metal": {"release": "42.1.3.0",
			"formats": {"pxe": {"kernel": {"location": "https://publisher.test/k", "sha256": "` + sum + `"}}}}}}}}`},
		{"fedora-coreos", "stable", "41.1.3.0", `{"images": {"live-kernel": {"path": "k", "sha256": "` + sum + `"}}}`},
		{"ubuntu", "24.04", "24.04.3", sum + " *ubuntu-24.04.3-live-server-amd64.iso\nSHA256 (./other) = " + sum + "\n"},
		{"debian", "trixie", "20250803", "Codename: trixie\nSHA256:\n " + sum + " 1 main/installer-amd64/20250803/images/SHA256SUMS\n"},
		{"almalinux", "9", "9.6", "[general]\nversion = 9.6\narch = x86_64\n[checksums]\nimages/pxeboot/vmlinuz = sha256:" + sum + "\n"},
		{"kubernetes", "", "v1.34.3", sum + "  kubeadm\n"},
	}
	var mirrors []string
	for i, sample := range samples {
		mirrors = append(mirrors, sample.name+"=http://mirror.test")
		f.Add(byte(i), []byte(sample.list), []byte{})
		f.Add(byte(i), []byte(sample.list), [][]byte{binary.Bytes(), armored.Bytes(), public.Bytes()}[i%3])
	}
	f.Add(byte(4), []byte{}, append([]byte("-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\nCodename: trixie\n"), armored.Bytes()...))
	systems, err := catalogue.Load("", slices.Compact(mirrors))
	Must(f, err)

	// Without a signature of the fuzzer's, the list gets a good one, so that what lies behind the check is reached.
	f.Fuzz(func(t *testing.T, which byte, list, signature []byte) {
		sample := samples[int(which)%len(samples)]
		found, err := systems.Find(api.OS{Name: sample.name, Channel: sample.channel})
		Must(t, err)
		entry := *found
		entry.Source.URL = madeUpURL
		mirror := &madeUpMirror{t: t, list: list, signature: signature}
		if len(signature) == 0 {
			mirror.signer = key
		}
		c := &Cache{remote: &remote{patience: patience{stall: time.Minute}, transport: &http.Transport{}}}
		c.remote.transport.RegisterProtocol("made-up", mirror)
		release := api.Release{Name: sample.name, Channel: entry.Channel(api.OS{Channel: sample.channel}), Arch: api.AMD64, Version: sample.version}
		_ = c.visit(&entry, release, func(v *visit) error {
			v.keys.local = func() []*keySource { return []*keySource{{read: true, keys: openpgp.EntityList{key}}} }
			if version, err := v.layout.current(t.Context(), v); err == nil {
				Equal(t, "the order of "+version, CompareVersions(version, v.Version), -CompareVersions(v.Version, version))
			}
			offers, err := v.layout.offers(t.Context(), v)
			if err != nil {
				return err
			}
			offered, err := offers(entry.Files[0])
			if err != nil {
				return err
			}
			Equal(t, offered.url+" is at the mirror", strings.HasPrefix(offered.url, madeUpURL+"/"), true)
			vouched := len(offered.signatures) > 0 && offered.signatures.verify(func() io.Reader { return bytes.NewReader(list) }) == nil
			if offered.signatures == nil {
				vouched = entry.Source.Signed()
				Equal(t, "the digest's length", len(offered.sha256), 64)
			}
			Equal(t, "the list passes for signed", vouched, entry.Source.Signed() && mirror.signer != nil)
			return nil
		})
	})
}
