package sheet

import (
	"fmt"
	"net/netip"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/firesteel/firesteel/api"
	. "github.com/firesteel/firesteel/internal/testkit"
)

// formula finds the start of one after anything that could be taken for a separator, a quote or padding.
var formula = regexp.MustCompile(`(^|[\s\pZ,;|:"'\x{feff}])[=+\-@＝＋－＠]`)

func export(machines ...*api.Machine) string {
	var text strings.Builder
	_ = Write(&text, machines) // a builder cannot fail
	return text.String()
}

// checkRoundTrip takes machines without passwords.
func checkRoundTrip(t rapid.TB, machines []*api.Machine) {
	text := export(machines...)
	if found := formula.FindString(text); found != "" {
		t.Fatalf("%q could start a formula in\n%s", found, text)
	}
	if !Detect([]byte(text)) {
		t.Fatalf("not detected:\n%s", text)
	}
	whole := true
	for _, machine := range machines {
		whole = whole && IsWhole(machine)
	}
	for _, stored := range [][]*api.Machine{machines, nil} {
		got := importOver(text, stored...)
		if got.faults+got.warnings != "" || ((whole || stored != nil) && asJSON(got.machines) != asJSON(machines)) {
			t.Fatalf("over %d machines,\n%s\ngives %s%s\n%s\nwant\n%s", len(stored), text, got.faults, got.warnings, asJSON(got.machines), asJSON(machines))
		}
	}
}

func drawText() *rapid.Generator[string] {
	piece := rapid.OneOf(rapid.StringN(0, 3, -1), rapid.SampledFrom([]string{
		"=", "+", "-", "@", "＝", ",", ";", "|", "\t", " ", "\n", "\r", `"`, "'", `\`, ".", "#", "\ufeff", "\u00a0", "json:", none, "n/a", "TBD", "*", "#REF!",
		"name", "mac", "password", "labels", "kind: ", "true", "True", "TRUE", "WAHR", "0", "7", "1.10", "5.254E+11", `="1"`, "{{ .Name }}", "ü",
	}))
	return rapid.Custom(func(t *rapid.T) string { return strings.Join(rapid.SliceOfN(piece, 0, 3).Draw(t, "pieces"), "") })
}

func drawValue(depth int) *rapid.Generator[any] {
	kinds := []*rapid.Generator[any]{drawText().AsAny(), rapid.Int64().AsAny(), rapid.Bool().AsAny(), rapid.Just[any](nil),
		rapid.Float64().Filter(func(number float64) bool { return number != 0 }).AsAny()}
	if depth > 0 {
		kinds = append(kinds, rapid.SliceOfN(drawValue(depth-1), 0, 2).AsAny(), rapid.MapOfN(drawText(), drawValue(depth-1), 0, 2).AsAny())
	}
	return rapid.OneOf(kinds...)
}

func drawMachine(t *rapid.T, number byte) *api.Machine {
	isKey := func(key string) bool {
		return len((&api.Machine{Meta: api.Meta{Name: "a", Labels: map[string]string{key: ""}}, MACs: []api.MAC{{1}}}).Validate()) == 0
	}
	machine := &api.Machine{
		Meta: api.Meta{
			Kind: api.KindMachine, Name: fmt.Sprint(rapid.SampledFrom([]string{"node", "00", "1e", "MAR-", "a.-", ""}).Draw(t, "name"), number),
			Labels: rapid.MapOfN(drawText().Filter(isKey), drawText(), 0, 4).Draw(t, "labels"),
		},
		MACs:      []api.MAC{{0, 0, 0, 0, 1, number}, {0x52, 0x54, 0, 0, 0, number}}[:rapid.IntRange(1, 2).Draw(t, "MACs")],
		Vars:      rapid.MapOfN(drawText(), drawValue(2), 0, 4).Draw(t, "vars"),
		Protected: rapid.Bool().Draw(t, "protected"),
	}
	if rapid.Bool().Draw(t, "has more") {
		machine.Address, machine.Profile, machine.Firmware = netip.AddrFrom4([4]byte{192, 168, 100, 100 + number}), "true", api.UEFI
		machine.BMC = &api.BMC{URL: "redfish://[2001:db8::50]:8443", Username: drawText().Draw(t, "user"), Fingerprint: api.Fingerprint{number, 1}, LegacyTLS: true}
		machine.Disk = &api.DiskRule{Serial: "0012", MinSize: 200e9, Smallest: true}
		machine.Network = &api.Network{DNS: rapid.SliceOfN(drawText(), 0, 2).Draw(t, "dns"), Link: api.Link{Addresses: []string{"10.0.0.7/24"}, Gateway: drawText().Draw(t, "gateway")}}
		if rapid.Bool().Draw(t, "has what no column holds") {
			machine.Network.Bonds, machine.Snippets = []api.Bond{{}}, []string{"variant: flatcar"}
		}
	}
	return machine
}

func TestAnExportImportsUnchangedAndHoldsNoFormula(t *testing.T) {
	Property(t, func(t *rapid.T) {
		machines := make([]*api.Machine, rapid.IntRange(1, 6).Draw(t, "count"))
		for i := range machines {
			machines[i] = drawMachine(t, byte(i))
		}
		checkRoundTrip(t, machines)
	})
}

func TestAnExportIsPlainWhereItCanBe(t *testing.T) {
	machine := node1(t, `"bmc": {"url": "ipmi://192.0.2.50", "username": "n/a", "password": "hunter2"}, "vars": {"n": 5, "s": "5", "neg": -5, "a.b": 1},
		"labels": {"name": "rack-1", "asset": "007", "day": "Mar-1", "gpu": "true", "ip": "10.0.0.7", "sum": "=1+1"}`)
	Equal(t, "the export", export(machine),
		"name,macs,address,profile,protected,bmc.url,bmc.username,vars,labels.asset,labels.day,labels.gpu,labels.ip,labels.name,labels.sum,vars.n,vars.neg,vars.s\n"+
			`node1,52:54:00:00:00:01,,,no,ipmi://192.0.2.50,"json:""n/a""","json:{""a.b"":1}","json:""007""","json:""Mar-1""",true,10.0.0.7,rack-1,"json:""\=1+1""",5,json:\-5,"json:""5"""`+"\n")
}

func TestRareLabelsShareAColumn(t *testing.T) {
	var machines []*api.Machine
	for i := range maxColumns + 1 {
		machines = append(machines, node1(t, fmt.Sprintf(`"name": "node%d", "labels": {"own%[1]d": "x"}`, i)))
	}
	checkRoundTrip(t, machines)
}

func FuzzWhatIsImportedCanBeExported(f *testing.F) {
	f.Add("name,mac,rack,vars.a.b\nnode1,525400000001,\"=1\n2\",json:[1]\n")
	f.Add("sep=;\r\nRack\r\n;host;MAC 1;ip;netmask;gateway;vlan_id;bmc;password;labels\r\n;a;52:54:00:00:00:01;10.0.0.7;24;10.0.0.1;5;::1;pw;a=b|c=d\r\n")
	f.Add("\xff\xfen\x00a\x00m\x00e\x00")
	f.Fuzz(func(t *testing.T, text string) {
		Detect([]byte(text))
		for _, machine := range importOver(text).machines {
			if machine.BMC != nil {
				machine.BMC.Password = ""
			}
			checkRoundTrip(t, []*api.Machine{machine})
		}
	})
}
