package sheet

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/firesteel/firesteel/api"
	. "github.com/firesteel/firesteel/internal/testkit"
)

type outcome struct {
	machines         []*api.Machine
	faults, warnings string
}

// importOver reads text as the inventory does.
func importOver(text string, stored ...*api.Machine) (o outcome) {
	for row, fault := range Rows([]byte(text)) {
		if fault != nil {
			o.faults += fault.String() + "\n"
			continue
		}
		var before *api.Machine
		for _, machine := range stored {
			if machine.Name == row.Name() {
				before = machine
			}
		}
		machine, faults, warnings := row.Over(before)
		if faults == nil {
			o.machines = append(o.machines, machine)
		}
		o.faults += placed(row, faults...)
		for _, warning := range warnings {
			o.warnings += placed(row, warning.Finding)
		}
	}
	return o
}

func placed(row *Row, findings ...api.Finding) (text string) {
	for _, finding := range findings {
		if finding.Line = row.Number; finding.Column == "" {
			finding.Column = row.Column(finding.Field)
		}
		text += finding.String() + "\n"
	}
	return text
}

func asJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

// node1 is a machine with the given fields in JSON, and by default one MAC.
func node1(t *testing.T, fields string) *api.Machine {
	t.Helper()
	machine := &api.Machine{Meta: api.Meta{Kind: api.KindMachine, Name: "node1"}, MACs: []api.MAC{{0x52, 0x54, 0, 0, 0, 1}}}
	Must(t, json.Unmarshal([]byte("{"+fields+"}"), machine))
	return machine
}

func TestEveryWayToSaveASheetGivesTheSameMachines(t *testing.T) {
	const plain = "name,mac,site,note\nnode1,52:54:00:00:00:01,Zürich,\"two\nlines, 19\"\"\"\nnode2,52:54:00:00:00:02,Genève,\n"
	want := importOver(plain)
	Equal(t, "the first machine's labels", asJSON(want.machines[0].Labels), `{"note":"two\nlines, 19\"","site":"Zürich"}`)
	with := func(separator string) string {
		return strings.NewReplacer("lines,", "lines,", ",", separator).Replace(plain)
	}
	in := func(e encoding.Encoding, text string) string {
		encoded, err := e.NewEncoder().String(text)
		Must(t, err)
		return encoded
	}
	crlf, cr := strings.ReplaceAll(plain, "\n", "\r\n"), strings.ReplaceAll(plain, "\n", "\r")
	for name, text := range map[string]string{
		"semicolons": with(";"), "tabs": with("\t"), "bars": with("|"), "spaces": with(" "), "padding": with(" , "),
		"colons":            strings.NewReplacer("52:54:00:00:00:", "5254.0000.00").Replace(with(":")),
		"sep=":              "\ufeffsep=~\r\n" + with("~"),
		"byte-order mark":   "\ufeff" + crlf,
		"UTF-16LE":          in(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), with("\t")),
		"UTF-16BE":          in(unicode.UTF16(unicode.BigEndian, unicode.UseBOM), crlf),
		"bare UTF-16LE":     in(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), plain),
		"bare UTF-16BE":     in(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), plain),
		"Windows-1252":      in(charmap.Windows1252, crlf),
		"Mac":               in(charmap.Macintosh, cr),
		"Mac with LF":       in(charmap.Macintosh, plain),
		"no last line end":  strings.TrimSpace(plain),
		"Ctrl-Z":            crlf + "\x1a",
		"titles":            "Host name and MAC list;;\n\"Rack 1\" only\nName:;Zone A;\n;;;\n\n" + with(";"),
		"capitals":          strings.Replace(plain, "name,mac,site,note", "Host Name,MAC Address,SITE,Note", 1),
		"blank rows":        strings.Replace(plain, "\nnode2", "\n\n,,,\n# a comment\nname,mac,site,note\nnode2", 1) + ",,,\n\n",
		"blank columns":     ",name,,mac,site,note,,\n,node1,,52:54:00:00:00:01,Zürich,\"two\nlines, 19\"\"\",,\n,node2,,52:54:00:00:00:02,Genève\n",
		"text as a formula": strings.Replace(plain, "52:54:00:00:00:01", `="525400000001"`, 1),
	} {
		got := importOver(text)
		Equal(t, name, got.faults+asJSON(got.machines), asJSON(want.machines))
		Equal(t, name+" is detected", Detect([]byte(text)), true)
		Equal(t, name+" warns of a guess", strings.Contains(got.warnings, "row 2, column C: labels.site: the file is not UTF-8"),
			strings.HasPrefix(name, "Mac") || strings.HasPrefix(name, "Windows"))
	}
}

func TestYAMLIsNotTakenForASheet(t *testing.T) {
	for _, text := range []string{
		"", "Give the name and MAC of each.\nThen apply it.\n", "name: node1\nmacs: 52:54:00:00:00:01\n", "# name, mac\nkind: Machine\n", `{"name": "a", "kind": "Machine"}`,
		"name: p\ntemplates:\n  hosts.csv: |\n    name,mac\n    a,b\nkind: Profile\n",
	} {
		Equal(t, text, Detect([]byte(text)), false)
	}
}

func TestARowChangesOnlyWhatItHasAValueFor(t *testing.T) {
	const rest = `"snippets": ["s"], "system": {"hostname": "h"}, "protected": true, "disk": {"serial": "S"}, "firmware": "uefi",
		"network": {"bonds": [{}]}, "bmc": {"url": "redfish://b:8443/redfish/v1/Systems/1", "username": "u", "insecure": true},`
	for _, c := range []struct{ name, stored, text, want, warning string }{
		{name: "MACs in several spellings and columns", text: "host,NIC1 MAC,MAC (eth1),BMC MAC\nnode1,5254.0000.0001;52-54-00-00-00-02,52 54 00 00 00 03,x",
			want: `"macs": ["52:54:00:00:00:01", "52:54:00:00:00:02", "52:54:00:00:00:03"], "labels": {"bmc-mac": "x"}`},
		{name: "Tinkerbell", text: "hostname,bmc_ip,bmc_username,bmc_password,mac,ip_address,netmask,gateway,nameservers,labels,disk,vlan_id,bmc_port\n" +
			"node1,192.0.2.50,root,pw,52:54:00:00:00:01,10.0.0.7,255.255.254.0,10.0.0.1,10.0.0.2|10.0.0.3,type=cp | a=b,/dev/sda,,6230",
			want: `"address": "10.0.0.7", "labels": {"type": "cp", "a": "b"}, "disk": {"path": "/dev/sda"},
				"network": {"addresses": ["10.0.0.7/23"], "gateway": "10.0.0.1", "dns": ["10.0.0.2", "10.0.0.3"]},
				"bmc": {"url": "ipmi://192.0.2.50:6230", "username": "root", "password": "pw"}`},
		{name: "a VLAN", text: "name,mac,ip,gateway,vlan_id\nnode1,525400000001,10.0.0.7/24,10.0.0.1,20",
			want: `"network": {"vlans": [{"id": "20", "addresses": ["10.0.0.7/24"], "gateway": "10.0.0.1"}]}`},
		{name: "types", text: "name;mac;protected;gpu;Serial Number;labels.Name;note;vars.n;vars.v;vars.on;vars.a.b;vars.l\nnode1;525400000001;WAHR;VRAI;007;x;-;5;1.10;FALSCH;1.5;json:[1]",
			want: `"protected": true, "labels": {"gpu": "true", "serial-number": "007", "Name": "x", "note": "-"},
				"vars": {"n": 5, "v": "1.10", "on": false, "a": {"b": 1.5}, "l": [1]}`},
		{name: "a decimal comma", text: "name;mac;vars.n\nnode1;525400000001;1,5", want: `"vars": {"n": "1,5"}`, warning: "column C: vars.n: is read as it stands"},
		{name: "lost dots", text: "name;mac;ip;mask;gateway;bmc\nnode1;525400000001;192168100101;255255255128;192168100126;10100100100",
			want: `"address": "192.168.100.101", "network": {"addresses": ["192.168.100.101/25"], "gateway": "192.168.100.126"}, "bmc": {"url": "ipmi://10.100.100.100"}`},
		{name: "an IPv6 BMC", text: "name,mac,iDRAC IP,ip\nnode1,525400000001,2001:db8::50,n/a", want: `"bmc": {"url": "ipmi://[2001:db8::50]"}`},
		{name: "a BMC's generation", text: "FQDN,mac,iDRAC9 IP,iLO5 user\nnode1,525400000001,b,u", want: `"bmc": {"url": "ipmi://b", "username": "u"}`},
		{name: "out of band", text: "Device,mac,OOB Mgmt IP\nnode1,525400000001,b", want: `"bmc": {"url": "ipmi://b"}`},
		{name: "a management address", text: "name,mac,Management IP\nnode1,525400000001,b", want: `"labels": {"management-ip": "b"}`, warning: "name the column bmc.url"},
		{name: "a BMC's port", text: "name,mac,redfish\nnode1,525400000001,[2001:db8::50]:443", want: `"bmc": {"url": "redfish://[2001:db8::50]:443"}`},
		{name: "a BMC's empty port", text: "name,mac,bmc,password\nnode1,525400000001,192.0.2.50:,\"pw\n\"",
			want: `"bmc": {"url": "ipmi://192.0.2.50", "password": "pw"}`, warning: "column D: bmc.password: the spaces around it are dropped"},
		{name: "all else stays", stored: rest + `"labels": {"a": "1", "b": "2"}, "vars": {"m": {"x": 1, "y": 2}}`, text: "name,bmc,a,vars.m.x\nnode1,B,3,4",
			want: rest + `"labels": {"a": "3", "b": "2"}, "vars": {"m": {"x": 4, "y": 2}}`},
		{name: "an empty cell keeps", stored: rest + `"profile": "p"`, text: "name,mac,profile,protected,bmc,disk\nnode1,,,,,",
			want: rest + `"profile": "p"`, warning: "row 2, column C: profile: is empty, so the stored value is kept"},
		{name: "none removes", stored: `"profile": "p", "labels": {"a": "1"}, "vars": {"v": 1}, "bmc": {"url": "wol://"}, "disk": {"path": "/dev/sda"}, "network": {"dns": ["::1"]}`,
			text: "name,profile,a,vars.v,bmc,disk,dns\nnode1" + strings.Repeat(",(none)", 6)},
		{name: "a static address moves", stored: `"address": "10.0.0.7", "network": {"addresses": ["2001:db8::7/64", "10.0.0.7/24"]}`, text: "name,ip\nnode1,10.0.0.8",
			want: `"address": "10.0.0.8", "network": {"addresses": ["2001:db8::7/64", "10.0.0.8/24"]}`},
		{name: "a password replaces a Secret", stored: `"bmc": {"url": "redfish://a", "passwordFrom": "s"}`, text: "name,bmc,password\nnode1,b,pw",
			want: `"bmc": {"url": "redfish://b", "password": "pw"}`, warning: `column C: bmc.password: replaces passwordFrom, so the Secret "s"`},
		{name: "a Secret replaces a password", stored: `"bmc": {"url": "ipmi://a", "password": "pw"}`, text: "name,passwordFrom\nnode1,s",
			want: `"bmc": {"url": "ipmi://a", "passwordFrom": "s"}`, warning: "replaces the stored password"},
		{name: "another BMC", stored: `"bmc": {"url": "redfish://a", "fingerprint": "` + strings.Repeat("ab", 32) + `"}`, text: "name,bmc\nnode1,b",
			want: `"bmc": {"url": "redfish://b"}`, warning: "the pinned fingerprint is dropped"},
		{name: "placeholders keep", stored: `"bmc": {"url": "ipmi://a", "passwordFrom": "s"}`, text: "name,bmc,user,password\nnode1,n/a,n/a,-",
			want: `"bmc": {"url": "ipmi://a", "passwordFrom": "s"}`, warning: "the stored password is kept"},
		{name: "placeholders make no BMC", text: "name,mac,bmc,user,password\nnode1,525400000001,n/a,-,N/A"},
		{name: "a password like a mask", text: "name,mac,bmc,password\nnode1,525400000001,b,json:\"***\"", want: `"bmc": {"url": "ipmi://b", "password": "***"}`},
		{name: "a VLAN beside a gateway", stored: `"network": {"gateway": "192.0.2.1"}`, text: "name,ip,gateway,vlan_id\nnode1,10.5.0.2/24,10.5.0.1,20",
			want: `"network": {"gateway": "192.0.2.1", "vlans": [{"id": "20", "addresses": ["10.5.0.2/24"], "gateway": "10.5.0.1"}]}`, warning: "keeps its own, 192.0.2.1"},
		{name: "a static address in the row stays", stored: `"address": "10.0.0.7", "network": {"addresses": ["10.0.0.7/24"]}`, text: "name,ip,network.addresses\nnode1,10.0.0.8,10.0.0.7/24",
			want: `"address": "10.0.0.8", "network": {"addresses": ["10.0.0.7/24"]}`, warning: "column C: network.addresses: still has 10.0.0.7"},
		{name: "a lost MAC", stored: `"macs": ["52:54:00:00:00:01", "52:54:00:00:00:02"]`, text: "name,mac\nnode1,525400000001", warning: "52:54:00:00:00:02 is not in the row"},
	} {
		var stored []*api.Machine
		if c.stored != "" {
			stored = append(stored, node1(t, c.stored))
		}
		before := asJSON(stored)
		got := importOver(c.text, stored...)
		Equal(t, c.name, got.faults+asJSON(got.machines), "["+asJSON(node1(t, c.want))+"]")
		Equal(t, c.name+": the stored machine", asJSON(stored), before)
		if Contains(t, got.warnings, c.warning); c.warning == "" {
			Equal(t, c.name+": warnings", got.warnings, "")
		}
	}
}

func TestAFaultNamesItsRowAndColumn(t *testing.T) {
	const row = "\nnode1,525400000001,"
	stored := node1(t, `"labels": {"asset": "007"}, "vars": {"m": {"x": 1}, "n": 1}`)
	for text, want := range map[string]string{
		"":                                 "the sheet is empty",
		"PK\x03\x04":                       "this is a workbook",
		"\ufeffname\xff":                   "is not text",
		"name,mac\nnode1,525400000001\x00": "is not text",
		"a,b\n1,2":                         "there is no header",
		"mac,rack\n1,2":                    "row 1, column A: the header has no column for the machines' names",
		"name,mac\nnode2,":                 "row 2, column B: macs: is missing",
		"sep=;\nRack\n\nname;mac;note\nnode1;;\"a\nb\"\n\nnode2;hunter2":                      "row 6, column B: macs: is not a MAC address",
		"name,mac\nnode1,5.254E+11":                                                           "column B: macs: the spreadsheet has made a number of this MAC",
		"name;mac\nnode1;5,254E+11":                                                           "has made a number of this MAC",
		"name,mac\nnode1,1122334455":                                                          "has made a number of this MAC",
		"name,mac\nnode1,525400000000":                                                        "has made a number of this MAC",
		"name,mac1,mac2" + row + "525400000001":                                               "column C: macs[1]: 52:54:00:00:00:01 is listed twice",
		"name,mac,serial" + row + "1.23457E+15":                                               "column C: labels.serial: the spreadsheet has made a rounded number",
		"name,mac,rack" + row + "#REF!":                                                       "holds a spreadsheet's error",
		"name,mac,asset" + row + "7":                                                          "dropped zeros from the stored 007",
		"name,mac,ip" + row + "3232235100":                                                    "column C: address: is a number, and no address",
		"name,mac,ip" + row + "hunter2":                                                       "want one IPv4 address",
		"name,mac,netmask" + row + "255.0.255.0":                                              "column C: netmask: want a netmask",
		"name,mac,netmask,ip" + row + "24,":                                                   "column D: address: is missing, although",
		"name,mac,dns" + row + "hunter2":                                                      "column C: network.dns: want IP addresses",
		"name,mac,protected" + row + "hunter2":                                                "want yes or no",
		"name,mac,labels" + row + "hunter2":                                                   "want KEY=VALUE",
		"name,mac,labels" + row + "a=b|password=hunter2":                                      "column C: labels: a key looks like a secret",
		"name,mac,bmc,password" + row + "b,********":                                          "column D: bmc.password: seems to stand in",
		"name,mac,bmc" + row + "TBD":                                                          "column C: bmc.url: seems to stand in",
		"name,mac,bmc" + row + "none":                                                         "column C: bmc.url: seems to stand in",
		"name,mac,bmc" + row + "no":                                                           "and not yes or no",
		"name,mac,disk.serial" + row + "?":                                                    "column C: disk.serial: seems to stand in",
		"name,mac,a" + row + "\nLast updated by Bob":                                          "if the row is a note, start it with #",
		",name,mac\nLast updated by Bob":                                                      "if the row is a note, start it with #",
		"name,mac,vars.m" + row + "1":                                                         "is a map, which this would replace",
		"name,mac,vars.n.x" + row + "1":                                                       "vars.n is not a map",
		"name,mac,vars.n" + row + "json:hunter2":                                              "want JSON",
		"name,mac,vars.n" + row + "json:" + strings.Repeat("[", 64) + strings.Repeat("]", 64): "nested more than 64 deep",
		"name,mac,bmc,password" + row + "b,hunter2hunter2hunter2":                             "column D: bmc.password: is too long: IPMI",
		"name,mac,bmc,user" + row + ",root":                                                   "column C: bmc.url: is missing",
		"name,mac,bmc,bmc port" + row + "ipmi://b:1,2":                                        "column D: bmc.port: is not that of",
		"name,mac,note" + row + "a,hunter2":                                                   "row 2, column D: has a value, and its column has no header",
		"name,mac,note" + row + "\"open\nnode2,,\"b\"":                                        "row 2, column C: a quote is not closed",
		"name,mac" + strings.Repeat(",", 26) + "Host":                                         `row 1, column AB: "Host" is name, and so is column A`,
	} {
		faults := importOver(text, stored).faults
		Contains(t, faults, want)
		Lacks(t, faults, "hunter2")
	}
}

func TestOnlyAHarmlessTitleBecomesALabel(t *testing.T) {
	for want, titles := range map[string]string{
		"looks like a secret": "Root Password,IPMI Pasword,ssh_pass,BMC-Kennwort,api key,Token,rootpw,SNMP community,bmc pwd2," +
			"pswd,BMC psw,biospw,LUKS key,Recovery key,iLO U/P,Lösenord,Hasło,Heslo,パスワード",
		"did you mean":   "protcted,profil,porfile,MAC Addess,Management MAC,bmc_usrname,gatewy,nameserves,hostnmae",
		"unknown column": "bmc.uri,system.hostname,vars_ntp,snippets",
		"is unclear":     "VLAN ID",
		"":               "rack,note,cost,desk,project,provider,service,model,serial,vendor,id,VLAN,IPMI MAC,bypass,machine type,role,FQDN,Device,SSH key,power,labels.password,labels.mac",
	} {
		for title := range strings.SplitSeq(titles, ",") {
			got := importOver("name,mac," + title + "\nnode1,525400000001,x")
			if want == "" {
				Equal(t, title, got.faults, "")
				Equal(t, title+" is a label", len(got.machines) == 1 && len(got.machines[0].Labels) == 1, true)
			} else {
				Contains(t, got.faults, "row 1, column C", want)
				Equal(t, title+" is quoted", strings.Contains(got.faults, fmt.Sprintf("%q", title)), want != "looks like a secret")
			}
		}
	}
}
