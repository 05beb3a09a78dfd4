package bmcurl

import (
	"net"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/firesteel/firesteel/internal/testkit"
)

var valid = map[string]URL{
	"ipmi://192.0.2.50":                   {Scheme: IPMI, Host: "192.0.2.50", Port: 623},
	"ipmi://192.0.2.50:6230/":             {Scheme: IPMI, Host: "192.0.2.50", Port: 6230},
	"ipmi://192.0.2.50:":                  {Scheme: IPMI, Host: "192.0.2.50", Port: 623},
	"IPMI://BMC-7.Example.Test.\n":        {Scheme: IPMI, Host: "bmc-7.example.test", Port: 623},
	"ipmi://[::ffff:192.0.2.50]":          {Scheme: IPMI, Host: "192.0.2.50", Port: 623},
	"ipmi://[fe80::1%25eth0]":             {Scheme: IPMI, Host: "fe80::1%eth0", Port: 623},
	"redfish://[2001:DB8:0::50]:443":      {Scheme: Redfish, Host: "2001:db8::50", Port: 443},
	"redfish://bmc/redfish/v1/":           {Scheme: Redfish, Host: "bmc", Port: 443},
	"redfish+http://bmc":                  {Scheme: RedfishHTTP, Host: "bmc", Port: 80},
	"redfish://b/redfish/v1/systems/S.1/": {Scheme: Redfish, Host: "b", Port: 443, System: "S.1"},
	"wol://":                              {Scheme: WakeOnLAN, Port: 9},
	"wol://192.0.2.255:7":                 {Scheme: WakeOnLAN, Host: "192.0.2.255", Port: 7},
	"exec://pdu.sh":                       {Scheme: Exec, Hook: "pdu.sh"},
	"exec://Pdu?boot=true":                {Scheme: Exec, Hook: "Pdu", HookSetsBoot: true},
}

var invalid = map[string]string{
	"192.0.2.50":                            "must start with",
	"https://bmc":                           "must start with",
	"ipmi://":                               "neither a name nor",
	"ipmi://192.0.2.500":                    "neither a name nor",
	"ipmi://192.0.2.050":                    "neither a name nor",
	"ipmi://2001:db8::50":                   "brackets",
	"ipmi://[2001:db8::50":                  "want a host",
	"ipmi://[fe80::1%25a%20[]":              "host",
	"ipmi://[fe80::1%25\xff]":               "neither a name nor",
	"ipmi://bmc:0":                          "from 1 to 65535",
	"ipmi://bmc:65536":                      "from 1 to 65535",
	"ipmi://bmc:secret":                     "want a host",
	"ipmi://bmc?password=secret":            "want a host",
	"ipmi://admin:secret@bmc":               "bmc.password",
	"ipmi://bmc/secret":                     "no path",
	"redfish://bmc/redfish/v1/Managers/1":   "one system",
	"redfish://bmc/redfish/v1/Systems/..":   "one system",
	"redfish://bmc/redfish/v1/Systems/1/Up": "one system",
	"wol://:7":                              "neither a name nor",
	"exec://":                               "hooks folder",
	"exec://../sh":                          "hooks folder",
	"exec:///bin/sh":                        "hooks folder",
	"exec://pdu secret":                     "hooks folder",
	"exec://pdu?boot=maybe":                 "hooks folder",
	"ipmi://" + strings.Repeat("a", 600):    "512 bytes",
}

func TestParse(t *testing.T) {
	for text, want := range valid {
		got, err := Parse(text)
		Must(t, err)
		Equal(t, text, got, want)
	}
	for text, want := range invalid {
		t.Run(want, func(t *testing.T) {
			_, err := Parse(text)
			Fails(t, err, want)
			Lacks(t, err.Error(), "secret")
		})
	}
}

func TestControllerAndBootDevice(t *testing.T) {
	for _, c := range []struct {
		text, controller string
		setsBoot         bool
	}{
		{"ipmi://BMC:623", "bmc", true},
		{"redfish://bmc/redfish/v1/Systems/1", "bmc", true},
		{"redfish+http://bmc", "bmc", true},
		{"ipmi://[2001:db8::50]:6230", "[2001:db8::50]:6230", true},
		{"wol://192.0.2.255", "", false},
		{"exec://pdu", "", false},
		{"exec://pdu?boot=true", "", true},
	} {
		u, err := Parse(c.text)
		Must(t, err)
		Equal(t, "the controller of "+c.text, u.Controller(), c.controller)
		Equal(t, "whether "+c.text+" sets the boot device", u.SetsBoot(), c.setsBoot)
	}
}

// Whatever is accepted names one program in a folder, or one host and port that survive being put in a URL.
func FuzzParse(f *testing.F) {
	for text := range valid {
		f.Add(text)
	}
	for text := range invalid {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		u, err := Parse(text)
		switch {
		case err != nil:
			Equal(t, "the result beside an error", u, URL{})
		case u.Scheme == Exec:
			Equal(t, "the hook's folder", filepath.Dir(filepath.Join("hooks", u.Hook)), "hooks")
		case u.Host != "" || u.Scheme != WakeOnLAN:
			host, _, err := net.SplitHostPort(u.Address())
			Must(t, err)
			Equal(t, "the host", host, u.Host)
			again, err := Parse((&url.URL{Scheme: string(u.Scheme), Host: u.Address()}).String())
			Must(t, err)
			Equal(t, "the address", again.Address(), u.Address())
			Lacks(t, u.System, "/", "?", "#", "%")
		}
	})
}
