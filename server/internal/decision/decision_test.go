package decision

import (
	"cmp"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/firesteel/firesteel/api"
	. "github.com/firesteel/firesteel/internal/testkit"
	"github.com/firesteel/firesteel/profiles"
	"github.com/firesteel/firesteel/server/internal/lifecycle"
)

type fleet struct {
	machines map[api.MAC]*api.Machine
	profiles map[string]*profiles.Profile
}

func (f fleet) Owner(mac api.MAC) *api.Machine                   { return f.machines[mac] }
func (f fleet) ProfileOf(machine *api.Machine) *profiles.Profile { return f.profiles[machine.Profile] }

func (f fleet) Pinned(state lifecycle.State) *profiles.Profile {
	return f.profiles[state.Work.Profile.Name]
}
func (fleet) State(string) lifecycle.State { return lifecycle.New }
func (fleet) Unread(api.MAC) *api.Machine  { return nil }

func TestAMACGetsItsOwnMachinesProfileOrNothing(t *testing.T) {
	macs := rapid.Map(rapid.ByteRange(0, 7), func(b byte) api.MAC { return api.MAC{2, 0, 0, 0, 0, b} })
	loaders := rapid.SampledFrom([]string{"", "a.efi", "b.efi"})
	Property(t, func(t *rapid.T) {
		f := fleet{map[api.MAC]*api.Machine{}, map[string]*profiles.Profile{}}
		for _, name := range []string{"p", "q"} {
			f.profiles[name] = profiles.New(&api.Profile{Meta: api.Meta{Name: name}, Script: "#!ipxe", Loader: loaders.Draw(t, "loader")})
		}
		for _, mac := range rapid.SliceOf(macs).Draw(t, "macs") {
			f.machines[mac] = &api.Machine{Profile: rapid.SampledFrom([]string{"", "p", "q"}).Draw(t, "profile"), Loader: loaders.Draw(t, "loader")}
		}
		mac := macs.Draw(t, "mac")
		d, machine := Decide(f, f, mac, time.Time{}), f.machines[mac]
		var right bool
		switch {
		case machine == nil:
			right = d.Action == api.ActionIgnore && d.Profile == nil && d.Loader == ""
		case machine.Profile == "":
			right = d.Action == api.ActionLocal && d.Profile == nil && d.Loader == machine.Loader
		default:
			right = d.Action == api.ActionLive && d.Profile.Spec().Name == machine.Profile && d.Loader == cmp.Or(machine.Loader, d.Profile.Spec().Loader)
		}
		if !right || d.Machine != machine || len(d.Reasons()) == 0 {
			t.Fatalf("%+v gets %+v", machine, d)
		}
	})
}
