package bootdata

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	v3 "github.com/coreos/ignition/v2/config/v3_4"
	"github.com/coreos/ignition/v2/config/v3_4/types"
	"github.com/vincent-petithory/dataurl"

	"github.com/firesteel/firesteel/api"
	. "github.com/firesteel/firesteel/internal/testkit"
)

const id = "firesteel://ns/one"

func prepared(t *testing.T, format api.ConfigFormat, data string) string {
	t.Helper()
	text, err := Prepare(format, []byte(data), id)
	Must(t, err)
	return text
}

// parsed is by Ignition's own parser, which has nothing to warn of.
func parsed(t *testing.T, text string) types.Config {
	t.Helper()
	config, report, err := v3.ParseCompatibleVersion([]byte(text))
	Equal(t, "what Ignition says", report.String(), "")
	Must(t, err)
	return config
}

func content(t *testing.T, resource types.Resource) string {
	t.Helper()
	url, err := dataurl.DecodeString(*resource.Source)
	Must(t, err)
	return string(url.Data)
}

func inline(text string) string {
	return "data:;base64," + base64.StdEncoding.EncodeToString([]byte(text))
}

func TestOnlyThePlaceholderChanges(t *testing.T) {
	const rest = "## template: jinja\n#cloud-config\nname: '{{ ds.meta_data.local_hostname }}'\nother: $CLOUD_PROVIDER_ID PROVIDER_IDS\nprovider-id: "
	Equal(t, "cloud-config", prepared(t, api.FormatCloudConfig, "\ufeff"+rest+"PROVIDER_ID\n"), rest+id+"\n")
	Equal(t, "Butane", prepared(t, api.FormatIgnition, "variant: flatcar\n# PROVIDER_ID"), "variant: flatcar\n# "+id)
	plain := `{ "ignition": {"version": "3.4.0"}, "storage": {"files": [{"path": "/a", "contents": {"source": "data:,a%20b"}}]} }`
	Equal(t, "Ignition without one", prepared(t, api.FormatIgnition, plain), plain)
}

func TestThePlaceholderIsFoundInAConfigWithinAConfig(t *testing.T) {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	fmt.Fprint(packer, "packed PROVIDER_ID")
	Must(t, packer.Close())
	inner := fmt.Sprintf(`{"ignition": {"version": "3.4.0"}, "systemd": {"units": [{"name": "a.service", "contents": "[Service]\nExecStart=k0s PROVIDER_ID"}]},
		"storage": {"files": [{"path": "/a", "mode": 420, "contents": {"source": "data:,id%%3DPROVIDER_ID%%0A"}}, {"path": "/binary", "contents": {"source": %q}},
		{"path": "/b", "contents": {"compression": "gzip", "source": %q, "verification": {"hash": "sha256-%064d"}}}]}}`, inline("\xff PROVIDER_ID"), inline(packed.String()), 0)
	outer := parsed(t, prepared(t, api.FormatIgnition, fmt.Sprintf(`{"ignition": {"version": "3.4.0", "config": {"merge": [{"source": %q}]}}}`, inline(inner))))
	config := parsed(t, content(t, outer.Ignition.Config.Merge[0]))
	files := config.Storage.Files
	Contains(t, *config.Systemd.Units[0].Contents, "k0s "+id)
	Equal(t, "the files", fmt.Sprintf("%q %d", []string{content(t, files[0].Contents), content(t, files[1].Contents), content(t, files[2].Contents)}, *files[0].Mode),
		fmt.Sprintf("%q 420", []string{"id=" + id + "\n", "\xff PROVIDER_ID", "packed " + id}))
	Equal(t, "what no longer holds of the packed one", *files[2].Contents.Compression == "" && files[2].Contents.Verification.Hash == nil, true)
}

func spec2(fields string) string { return `{"ignition": {"version": "2.3.0"}, ` + fields + `}` }

func TestSpec2MeansTheSameInSpec3(t *testing.T) {
	for from, want := range map[string]string{
		`"storage": {"files": [{"filesystem": "root", "path": "/a", "mode": 384, "user": {"name": "lost"}, "contents": {"source": "data:,one"}},
			{"filesystem": "root", "path": "/a", "append": true, "contents": {"source": "data:,lost"}},
			{"filesystem": "root", "path": "/a", "mode": 420, "user": {"name": "root"}, "contents": {"source": "data:,two"}},
			{"filesystem": "root", "path": "/a", "append": true, "contents": {"source": "data:,three"}}]}`: `{"storage":{"files":[{"append":[{"source":"data:,three"}],"contents":{"source":"data:,two"},"mode":420,"overwrite":true,"path":"/a","user":{"name":"root"}}]}}`,
		`"storage": {"files": [{"filesystem": "root", "path": "/empty", "overwrite": false}]}`:                                                             `{"storage":{"files":[{"contents":{"source":"data:,"},"overwrite":false,"path":"/empty"}]}}`,
		`"storage": {"links": [{"filesystem": "root", "path": "/l", "target": "/t"}], "directories": [{"filesystem": "root", "path": "/d", "mode": 448}]}`: `{"storage":{"directories":[{"mode":448,"path":"/d"}],"links":[{"path":"/l","target":"/t"}]}}`,
		`"storage": {"disks": [{"device": "/dev/sdb", "wipeTable": true, "partitions": [{}]}],
			"filesystems": [{"name": "etcd", "mount": {"device": "/dev/sdb1", "format": "ext4", "label": "etcd", "options": ["-F"]}}]}`: `{"storage":{"disks":[{"device":"/dev/sdb","partitions":[{"number":1}],"wipeTable":true}],"filesystems":[{"device":"/dev/sdb1","format":"ext4","label":"etcd","options":["-F"]}]}}`,
		`"systemd": {"units": [{"name": "a.service", "enable": true, "contents": "[Install]\nWantedBy=b.target"}, {"name": "a.service", "dropins": [{"name": "1.conf", "contents": "[Unit]"}]}]}`: `{"systemd":{"units":[{"contents":"[Install]\nWantedBy=b.target","dropins":[{"contents":"[Unit]","name":"1.conf"}],"enabled":true,"name":"a.service"}]}}`,
		`"networkd": {"units": [{"name": "a.network", "contents": "[Match]"}]}`:                                                                                                   `{"storage":{"files":[{"contents":{"source":"data:text/plain;charset=utf-8;base64,W01hdGNoXQ=="},"mode":420,"overwrite":true,"path":"/etc/systemd/network/a.network"}]}}`,
		`"passwd": {"users": [{"name": "core", "sshAuthorizedKeys": ["a"]}, {"name": "core", "sshAuthorizedKeys": ["b"], "groups": ["g"]}], "groups": [{"name": "g", "gid": 7}]}`: `{"passwd":{"groups":[{"gid":7,"name":"g"}],"users":[{"groups":["g"],"name":"core","sshAuthorizedKeys":["a","b"]}]}}`,
	} {
		text := prepared(t, api.FormatIgnition, spec2(from))
		parsed(t, text)
		var config map[string]any
		Must(t, json.Unmarshal([]byte(text), &config))
		delete(config, "ignition")
		got, err := json.Marshal(withoutEmpty(config))
		Must(t, err)
		Equal(t, from, string(got), want)
	}
}

func withoutEmpty(value any) any {
	switch value := value.(type) {
	case []any:
		for i := range value {
			value[i] = withoutEmpty(value[i])
		}
	case map[string]any:
		for key := range value {
			if text := fmt.Sprint(withoutEmpty(value[key])); text == "" || text == "map[]" {
				delete(value, key)
			}
		}
	}
	return value
}

func TestWhatCannotBeCarriedOverIsRefusedUnquoted(t *testing.T) {
	for want, data := range map[string]string{
		"not text":         "\xffs3cret",
		"it is not valid":  spec2(`"storage": {"files": [{"filesystem": "root", "path": "s3cret"}]}`),
		"other than root":  spec2(`"storage": {"files": [{"filesystem": "s3cret", "path": "/a"}]}`),
		"in sectors":       spec2(`"storage": {"disks": [{"device": "/dev/sdb", "partitions": [{"size": 2048}]}]}`),
		"neither a number": spec2(`"storage": {"disks": [{"device": "/dev/sdb", "partitions": [{}]}]}`),
		"a user has":       spec2(`"passwd": {"users": [{"name": "s3cret", "create": {}}]}`),
		"ignition.config":  strings.Replace(spec2(`"passwd": {}`), `"},`, `", "config": {"append": [{"source": "http://s3cret.test"}]}},`, 1),
	} {
		_, err := Prepare(api.FormatIgnition, []byte(data), id)
		Fails(t, err, want)
		Lacks(t, err.Error(), "s3cret")
	}
}

func FuzzPrepare(f *testing.F) {
	f.Add(spec2(`"storage": {"files": [{"filesystem": "root", "path": "/a", "contents": {"source": "data:,PROVIDER_ID"}}]}`))
	f.Add(`{"ignition": {"config": {"merge": [{"source": "data:,%7B%22ignition%22:%22PROVIDER_ID%22%7D"}]}}}`)
	f.Fuzz(func(t *testing.T, data string) {
		text, err := Prepare(api.FormatIgnition, []byte(data), id)
		if err == nil && strings.HasPrefix(data, "{") && json.Valid([]byte(data)) && !strings.Contains(data, `\`) {
			Equal(t, "it is still JSON", json.Valid([]byte(text)), true)
		}
	})
}
