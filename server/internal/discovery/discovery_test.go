package discovery

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/agentwire"
	. "github.com/firesteel/firesteel/internal/testkit"
)

func mac(n int) api.MAC { return api.MAC{2, 0, 0, byte(n >> 16), byte(n >> 8), byte(n)} }

func anyMAC(api.MAC) bool { return true }

func TestAFloodIsBoundedAndSparesWhatWasRead(t *testing.T) {
	list := New(true)
	list.Read(mac(0), &api.Hardware{}, anyMAC)
	for n := 1; n <= 100_000; n++ {
		list.Heard(mac(n))
	}
	Equal(t, "listed", len(list.All()), maxUnread+1)
	Equal(t, "the one that was read", list.Get(mac(0)) != nil, true)
	for n := range 5000 {
		list.Read(mac(2*n+200_000), &api.Hardware{NICs: []api.NIC{{MAC: mac(2*n + 200_001)}}}, anyMAC)
	}
	Equal(t, "MACs held", len(list.byMAC), maxUnread+2*maxRead)
}

func TestOnlyAMACMakesTwoPortsOneMachine(t *testing.T) {
	list := New(true)
	shared := []api.NIC{{MAC: mac(9)}, {MAC: api.MAC{}}}
	for n := range 2 {
		list.Read(mac(n), &api.Hardware{Serial: "To be filled by O.E.M.", NICs: shared}, anyMAC)
	}
	list.Read(mac(9), &api.Hardware{Serial: "forged"}, anyMAC)
	all := list.All()
	Equal(t, "machines", len(all), 2)
	Equal(t, "their ports", [2]int{len(all[0].MACs), len(all[1].MACs)}, [2]int{2, 1})
	Equal(t, "the first reading", list.Get(mac(9)).Hardware.Serial, "To be filled by O.E.M.")
}

func TestAReportIsCutToASizeThatRealMachinesStayUnder(t *testing.T) {
	for text, whole := range map[string]bool{"ST20000NM007D-3DJ103": true, strings.Repeat("<", 200): false} {
		h := &api.Hardware{
			Disks: slices.Repeat([]api.Disk{{Path: "/dev/sdaa", SizeBytes: 2e13, Model: text, Serial: text, WWN: text}}, agentwire.MaxDisks),
			NICs:  slices.Repeat([]api.NIC{{Name: text}}, agentwire.MaxNICs),
		}
		Clean(h)
		stored, err := json.Marshal(h)
		Must(t, err)
		Equal(t, "small enough, and whole", [2]bool{len(stored) <= 48<<10, len(h.Disks) == agentwire.MaxDisks}, [2]bool{true, whole})
	}
}

func FuzzCleanText(f *testing.F) {
	f.Add("a\x1b[2J\r\nb\xff" + strings.Repeat("é", 200))
	f.Fuzz(func(t *testing.T, text string) {
		clean := CleanText(text, agentwire.MaxField)
		Equal(t, "one short line: "+clean, len(clean) <= agentwire.MaxField && utf8.ValidString(clean) && !strings.ContainsAny(clean, "\x1b\r\n\x00"), true)
	})
}
