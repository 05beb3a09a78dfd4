package driver

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/bmc"
	"github.com/firesteel/firesteel/internal/manifest"
	. "github.com/firesteel/firesteel/internal/testkit"
	"github.com/firesteel/firesteel/internal/wait"
	"github.com/firesteel/firesteel/server/internal/inventory"
	"github.com/firesteel/firesteel/server/internal/lifecycle"
	"github.com/firesteel/firesteel/server/internal/timeline"
	"github.com/firesteel/firesteel/store"
)

// rack is a driver with BMCs that act as their passwords say, and a store that keeps nothing.
type rack struct {
	driver *Driver
	t      *testing.T
	log    LogBuffer
	BMCs

	mu         sync.Mutex
	reads      []string
	open, peak int
}

func (*rack) Freed(api.MAC)                              {}
func (*rack) Moved(*api.Machine, lifecycle.Change)       {}
func (*rack) Found(api.MAC) *api.Hardware                { return nil }
func (r *rack) Edited(name string, machine *api.Machine) { r.driver.Edited(name, machine) }

func (r *rack) Power(ctx context.Context, target bmc.Target) (api.PowerState, error) {
	r.mu.Lock()
	r.reads, r.open, r.peak = append(r.reads, target.Machine), r.open+1, max(r.peak, r.open+1)
	r.mu.Unlock()
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.open--
	}()
	switch password := target.BMC.Password; {
	case password == "wrong":
		return api.PowerUnknown, bmc.ErrLogin
	case password == "silent":
		<-ctx.Done()
		return api.PowerUnknown, bmc.ErrTemporary
	case !wait.For(ctx, time.Second):
		return api.PowerUnknown, ctx.Err()
	}
	return api.PowerOn, nil
}

func (r *rack) SetPower(_ context.Context, target bmc.Target, _ api.PowerChange) (api.PowerState, error) {
	if target.BMC.Password == "wrong" {
		return api.PowerUnknown, bmc.ErrLogin
	}
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.open > 0 {
		return api.PowerUnknown, errors.New("a read still has the BMC's turn")
	}
	return api.PowerOff, nil
}

func withRack(t *testing.T, resources string, test func(*testing.T, *rack)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rack{t: t}
		sealer, err := inventory.Sealer(strings.Repeat("ab", 32))
		Must(t, err)
		file, err := store.Open(filepath.Join(t.TempDir(), "store"))
		Must(t, err)
		defer file.Close()
		machines, err := inventory.Open(inventory.Config{Backend: file, Sealer: sealer, Observer: r})
		Must(t, err)
		r.driver = New(Config{Inventory: machines, Timeline: timeline.New(), BMCs: r, Log: slog.New(slog.NewTextHandler(&r.log, nil))})
		r.apply(resources)
		go func() { _ = r.driver.Run(t.Context()) }()
		synctest.Wait()
		test(t, r)
		Equal(t, "the log", r.log.String(), "")
	})
}

func machine(number int, bmc string) string {
	return fmt.Sprintf("---\n{kind: Machine, name: n%04d, macs: ['02:00:00:00:%02x:%02x'], bmc: %s}\n", number, number>>8, number&255, bmc)
}

func ipmi(number int, login string) string {
	return machine(number, fmt.Sprintf("{url: 'ipmi://bmc%d.example.test', username: admin, %s}", number, login))
}

func (r *rack) apply(text string) {
	documents, faults := manifest.Parse(manifest.File{Name: "rack.yaml", Data: []byte(text)})
	Equal(r.t, "the faults", fmt.Sprint(faults), "[]")
	_, _, err := r.driver.Inventory.Write(r.t.Context(), inventory.Write{Apply: documents})
	Must(r.t, err)
}

func (r *rack) find(name string) *api.Machine { return r.driver.Inventory.View().FindMachine(name) }

// watch asks as a page does, and returns how often each machine was read meanwhile.
func (r *rack) watch(length time.Duration) map[string]int {
	machines := slices.Collect(r.driver.Inventory.View().Machines())
	for end := time.Now().Add(length); time.Now().Before(end); time.Sleep(5 * time.Second) {
		r.driver.RefreshPower(machines)
	}
	return r.takeReads()
}

func (r *rack) takeReads() map[string]int {
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	counts := map[string]int{}
	for _, name := range r.reads {
		counts[name]++
	}
	r.reads = nil
	return counts
}

func TestEachKindOfBMCIsReadAtItsOwnPace(t *testing.T) {
	machines := ipmi(1, "password: good") + ipmi(2, "password: silent") + ipmi(3, "password: wrong") + machine(4, "{url: 'wol://'}") + machine(5, "null")
	withRack(t, machines, func(t *testing.T, r *rack) {
		Equal(t, "the reads of an hour", fmt.Sprint(r.watch(time.Hour)), "map[n0001:56 n0002:4 n0003:1]")
		Equal(t, "the first", r.driver.LastPower("N0001").State, api.PowerOn)
		Equal(t, "the second", *r.driver.LastPower("n0002"), api.PowerReading{Time: r.driver.LastPower("n0002").Time, Error: bmc.ErrTemporary.Error()})
		Equal(t, "the fourth", r.driver.LastPower("n0004"), nil)
		Equal(t, "the events", len(r.driver.Timeline.Recent(0)), 0)
	})
}

func TestARefusedLoginIsTriedAgainOnlyByHandOrOnceItChanges(t *testing.T) {
	secret := func(password string) string {
		return "---\n{kind: Secret, name: s, data: {password: " + password + "}}\n"
	}
	withRack(t, secret("wrong")+ipmi(1, "password: wrong")+ipmi(2, "passwordFrom: s"), func(t *testing.T, r *rack) {
		_, err := r.driver.SetPower(t.Context(), r.find("n0001"), api.SwitchOn)
		Fails(t, err, "refused")
		Equal(t, "after a change was refused", fmt.Sprint(r.watch(time.Hour)), "map[n0002:1]")
		_, err = r.driver.Power(t.Context(), r.find("n0001"))
		Fails(t, err, "refused")
		r.apply(strings.Replace(ipmi(1, "password: wrong"), "macs", "labels: {rack: r1}, macs", 1))
		Equal(t, "after a try by hand and a new label", fmt.Sprint(r.watch(time.Hour)), "map[n0001:1]")

		r.apply(secret("good") + ipmi(1, "password: good"))
		Equal(t, "the reading of an edited bmc", r.driver.LastPower("n0001"), nil)
		Equal(t, "with new passwords", fmt.Sprint(r.watch(90*time.Second)), "map[n0001:2 n0002:2]")
		_, _, err = r.driver.Inventory.Write(t.Context(), inventory.Write{Delete: &api.Meta{Kind: api.KindMachine, Name: "n0001"}})
		Must(t, err)
		Equal(t, "the reading of a deleted machine", r.driver.LastPower("n0001"), nil)
	})
}

func TestAReadGivesWayToWorkAtTheSameBMC(t *testing.T) {
	blade := func(number int) string {
		return machine(number, fmt.Sprintf("{url: 'redfish://chassis.example.test/redfish/v1/Systems/%d', username: admin, password: silent}", number))
	}
	withRack(t, blade(1)+blade(2), func(t *testing.T, r *rack) {
		Equal(t, "the reads in one chassis", fmt.Sprint(r.watch(5*time.Second)), "map[n0001:1]")
		_, err := r.driver.SetPower(t.Context(), r.find("n0002"), api.SwitchOff)
		Must(t, err)
		Equal(t, "what the change showed", r.driver.LastPower("n0002").State, api.PowerOff)
		Equal(t, "the read that was cut short", r.driver.LastPower("n0001"), nil)
	})
}

func TestAReadingOfAnEarlierBMCIsDropped(t *testing.T) {
	withRack(t, ipmi(1, "password: silent"), func(t *testing.T, r *rack) {
		r.watch(5 * time.Second)
		r.apply(ipmi(1, "password: good"))
		time.Sleep(time.Minute)
		Equal(t, "the reading", r.driver.LastPower("n0001"), nil)
	})
}

func TestALargeFleetIsReadAFewAtATimeToItsEndAndOnlyWhileAsked(t *testing.T) {
	const size = 1000 // twice what can be read in a minute
	var machines strings.Builder
	for i := range size {
		machines.WriteString(ipmi(i, "password: good"))
	}
	withRack(t, machines.String(), func(t *testing.T, r *rack) {
		first := r.watch(5 * time.Second)
		for i := range len(first) {
			Equal(t, "the reads of one of the first", first[fmt.Sprintf("n%04d", i)], 1)
		}
		reads := r.watch(5 * time.Minute)
		Equal(t, "the machines that were read", len(reads), size)
		Equal(t, "the further reads of the first", reads["n0000"], 4)
		time.Sleep(wantedFor)
		r.takeReads()
		time.Sleep(time.Hour)
		Equal(t, "the reads with nobody asking", len(r.takeReads()), 0)
		Equal(t, "the most at once", r.peak, maxPollers)
	})
}
