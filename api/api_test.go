package api

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	. "github.com/firesteel/firesteel/internal/testkit"
)

func TestOneMACHasManySpellings(t *testing.T) {
	for _, text := range []string{
		"52:54:00:AB:CD:EF", "52-54-00-ab-cd-ef", "5254.00ab.cdef", "525400ABCDEF", "525400-abcdef", "5254-00ab-cdef",
		"52:54:0:ab:cd:ef", "01-52-54-00-ab-cd-ef", " 52 54 00 ab cd ef\u00a0",
	} {
		mac, err := ParseMAC(text)
		Must(t, err)
		Equal(t, text, mac.String(), "52:54:00:ab:cd:ef")
	}
}

func TestWhatIsNoMACIsRefused(t *testing.T) {
	for _, text := range []string{
		"", "52:54:00:ab:cd", "52:54:00:ab:cd:ef:01", "52:54:00:ab:cd:eg", "52:54-00:ab:cd:ef", "525:400:abc:de:f",
		"52:54::ab:cd:ef", "+25400abcdef", "0x5400abcdef", "5254_0abcdef", "52:54:00:ab:cd:ef\nshell",
	} {
		_, err := ParseMAC(text)
		Fails(t, err, "is not a MAC address")
	}
}

func FuzzParseMAC(f *testing.F) {
	f.Add("5254.00ab.cdef")
	f.Fuzz(func(t *testing.T, text string) {
		if mac, err := ParseMAC(text); err == nil {
			again, err := ParseMAC(mac.String())
			Must(t, err)
			Equal(t, "reread", again, mac)
		}
	})
}

func TestValidate(t *testing.T) {
	mac := MAC{0x52, 0x54, 0, 0, 0, 1}
	named := Meta{Name: "a"}
	for want, resource := range map[string]Resource{
		"name: is missing":                   &Machine{MACs: []MAC{mac}},
		"is not a valid name":                &Machine{Meta: Meta{Name: "../a"}, MACs: []MAC{mac}},
		"macs: is missing":                   &Machine{Meta: named},
		"macs[1]: " + mac.String() + " is l": &Machine{Meta: named, MACs: []MAC{mac, mac}},
		"is not the address of a port":       &Machine{Meta: named, MACs: []MAC{{}}},
		"is not a file in loaders/":          &Machine{Meta: named, MACs: []MAC{mac}, Loader: "../x.efi"},
		"labels.k: is 5000 bytes":            &Secret{Meta: Meta{Name: "a", Labels: map[string]string{"k": strings.Repeat("x", 5000)}}},
		"is also set in data":                &Secret{Meta: named, Data: map[string]string{"k": ""}, RemoveKeys: []string{"k"}},
		"boot: is missing":                   &Profile{Meta: named},
		"boot.kernel: is missing":            &Profile{Meta: named, Boot: &Boot{}},
		"cannot stand beside boot":           &Profile{Meta: named, Boot: &Boot{Kernel: "k"}, Script: "s"},
	} {
		findings := resource.Validate()
		Equal(t, "findings for "+want, len(findings), 1)
		Contains(t, fmt.Sprint(findings), want)
	}
}

func TestVarsKeepWholeNumbersWhole(t *testing.T) {
	var vars Vars
	Must(t, json.Unmarshal([]byte(`{"a": [{"b": 9007199254740993}], "c": 1000000, "d": 1.5}`), &vars))
	Equal(t, "vars", fmt.Sprint(vars), "map[a:[map[b:9007199254740993]] c:1000000 d:1.5]")
}

func TestABMCIsCheckedOnEntryWithoutRepeatingIt(t *testing.T) {
	const marker = "marker-of-24-bytes-xxxxx"
	for want, bmc := range map[string]BMC{
		"bmc.url: must start with":            {URL: "192.0.2.50"},
		"bmc.url: cannot hold a login":        {URL: "ipmi://admin:" + marker + "@192.0.2.50"},
		"IPMI 2.0 carries at most 20":         {URL: "ipmi://192.0.2.50", Password: marker},
		"bmc.insecure: has no use with ipmi":  {URL: "ipmi://192.0.2.50", Insecure: true},
		"bmc.cipherSuite: use 3 or 17":        {URL: "ipmi://192.0.2.50", CipherSuite: 2},
		"bmc.passwordFrom: cannot stand":      {URL: "redfish://b", Password: marker, PasswordFrom: "s"},
		"bmc.insecure: cannot stand beside f": {URL: "redfish://b", Insecure: true, Fingerprint: Fingerprint{1}},
		"bmc.ca: holds no certificate":        {URL: "redfish://b", CA: "/etc/ssl/ca.pem"},
		"without a path or arguments":         {URL: "exec://../bin/sh -c reboot"},
		"[]":                                  {URL: "ipmi://192.0.2.50:", Password: marker[:20] + "\n"},
	} {
		found := fmt.Sprint((&Machine{Meta: Meta{Name: "a"}, MACs: []MAC{{2}}, BMC: &bmc}).Validate())
		Contains(t, found, want)
		Lacks(t, found, marker)
	}
}

func TestSizesAndDurationsAreReadAsTypedAndPrintedExactly(t *testing.T) {
	for text, want := range map[string]string{
		"200GB": "200GB", "200 gb": "200GB", "1.5TiB": "1536GiB", "1.92T": "1920GB", "64Gi": "64GiB", "480103981056": "480103981056",
		"200": "is less than 1MB; give a unit, as in 200GB", "1,5TB": "want a size, such as 200GB or 1.5TiB", "99999999TB": "is larger than any disk",
	} {
		var size Size
		got := ""
		if err := size.UnmarshalText([]byte(text)); err != nil {
			got = err.Error()
		} else {
			got = size.String()
		}
		Equal(t, text, got, want)
	}
	for text, want := range map[string]string{"90s": "1m30s", "60m": "1h", "1h 30m": "1h30m", "10m": "10m", "20s": "20s"} {
		var duration Duration
		Must(t, duration.UnmarshalText([]byte(text)))
		Equal(t, text, duration.String(), want)
	}
	Fails(t, new(Duration).UnmarshalText([]byte("30")), "with its unit")
}
