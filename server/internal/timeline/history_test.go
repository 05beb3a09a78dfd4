package timeline

import (
	"net/netip"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/firesteel/firesteel/api"
	. "github.com/firesteel/firesteel/internal/testkit"
	"github.com/firesteel/firesteel/server/internal/render"
)

// anyEvent fills every field that there is, so that one which the layout lacks is missed.
func anyEvent(rt *rapid.T) *Event {
	event := new(Event)
	var fill func(reflect.Value)
	fill = func(value reflect.Value) {
		switch field := value.Addr().Interface().(type) {
		case *netip.Addr:
			*field = rapid.SampledFrom([]netip.Addr{{}, netip.MustParseAddr("192.0.2.1")}).Draw(rt, "address")
		case *time.Time:
			*field = time.UnixMicro(rapid.Int64Range(0, 1<<52).Draw(rt, "time")).UTC()
		case *float64:
			*field = float64(rapid.IntRange(0, 1<<40).Draw(rt, "microseconds")) / 1000
		case *render.Loader:
			*field = rapid.SampledFrom([]render.Loader{render.IPXE, render.GRUB}).Draw(rt, "loader")
		case *api.Step:
			*field = rapid.SampledFrom([]api.Step{api.StepScript, api.StepScript, api.StepLookup}).Draw(rt, "step")
		case *api.MAC:
			*field = mac
		case *uint64:
			*field = rapid.Uint64().Draw(rt, "number")
		case *[]string:
			*field = append([]string(nil), rapid.SliceOfN(rapid.String(), 0, 2).Draw(rt, "list")...)
		default:
			fillPlain(rt, value, fill)
		}
	}
	fill(reflect.ValueOf(event).Elem())
	event.Machine += "n"
	return event
}

func fillPlain(rt *rapid.T, value reflect.Value, fill func(reflect.Value)) {
	switch value.Kind() {
	case reflect.String:
		value.SetString(rapid.StringN(0, 3, -1).Draw(rt, "text"))
	case reflect.Bool:
		value.SetBool(rapid.Bool().Draw(rt, "flag"))
	case reflect.Pointer:
		if rapid.Bool().Draw(rt, "present") {
			value.Set(reflect.New(value.Type().Elem()))
			fill(value.Elem())
		}
	default:
		for field, inner := range value.Fields() {
			if field.IsExported() {
				fill(inner)
			}
		}
	}
}

func TestAHistoryGivesBackTheLatestEventsWhole(t *testing.T) {
	Property(t, func(rt *rapid.T) {
		timeline, kinds := New(), rapid.SliceOfN(rapid.Custom(anyEvent), 1, 80).Draw(rt, "kinds")
		var want []*Event
		for range rapid.IntRange(1, 200).Draw(rt, "events") {
			event := new(*rapid.SampledFrom(kinds).Draw(rt, "event"))
			timeline.Record(event)
			want = append(want, event)
			isLookup := func(e *Event) bool { return e.Step == api.StepLookup }
			if at := slices.IndexFunc(want, isLookup); len(want)-len(slices.DeleteFunc(slices.Clone(want), isLookup)) > lookupsPerMAC {
				want = slices.Delete(want, at, at+1)
			}
			want = want[max(0, len(want)-eventsPerMAC):]
		}
		if got := timeline.Of([]api.MAC{mac}); !reflect.DeepEqual(got, want) {
			rt.Fatalf("in memory: got %v, want %v", got, want)
		}
		if stored, _ := readStored(timeline.packed(mac), func(string) bool { return true }); !reflect.DeepEqual(stored.unpack().appendEvents(nil, mac), want) {
			rt.Fatal("the stored history differs")
		}
	})
}

func FuzzWhatIsReadAsAHistoryCanBeAddedTo(f *testing.F) {
	timeline := New()
	record(timeline, api.StepLookup, 9)
	timeline.Record(&Event{Event: api.Event{Machine: "n1", MAC: mac, Step: api.StepOffer}, Offer: &Offer{File: "a"}, Plan: &render.Plan{Kernels: []string{"k"}}})
	f.Add(timeline.packed(mac))
	f.Fuzz(func(t *testing.T, data []byte) {
		h, _ := readStored(data, func(string) bool { return true })
		u := h.unpack()
		Equal(t, "packing keeps the events", reflect.DeepEqual(u.pack().unpack().appendEvents(nil, mac), u.appendEvents(nil, mac)), true)
		for i := range 2 * eventsPerMAC {
			h.add(&Event{}, []byte{1, byte(i)})
		}
		Equal(t, "events, once all are new", len(h.unpack().marks), eventsPerMAC)
	})
}
