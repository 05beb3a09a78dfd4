package inventory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/manifest"
	. "github.com/firesteel/firesteel/internal/testkit"
	"github.com/firesteel/firesteel/ipxe"
	"github.com/firesteel/firesteel/server/internal/lifecycle"
	"github.com/firesteel/firesteel/server/internal/render"
	"github.com/firesteel/firesteel/store"
)

// disk is a real store whose commits a test can watch or spoil.
type disk struct {
	*store.Store
	commit func(commit func() error, changes []store.Change) error
}

func (d *disk) Commit(ctx context.Context, base uint64, changes []store.Change) error {
	commit := func() error { return d.Store.Commit(ctx, base, changes) }
	if d.commit == nil {
		return commit()
	}
	return d.commit(commit, changes)
}

type blind struct{}

func (blind) Freed(api.MAC)                        {}
func (blind) Edited(string, *api.Machine)          {}
func (blind) Moved(*api.Machine, lifecycle.Change) {}
func (blind) Found(api.MAC) *api.Hardware          { return nil }

type fixture struct {
	*Inventory
	t    *testing.T
	disk *disk
}

func newFixture(t *testing.T) fixture {
	folder := t.TempDir()
	file, err := store.Open(filepath.Join(folder, "db"))
	Must(t, err)
	t.Cleanup(func() { file.Close() })
	sealer, err := Sealer(strings.Repeat("ab", 32))
	Must(t, err)
	f := fixture{t: t, disk: &disk{Store: file}}
	f.Inventory, err = Open(Config{Backend: f.disk, Sealer: sealer, Observer: blind{},
		Site: render.Site{Assets: folder, Loaders: ipxe.NewLoaders(folder, nil), URL: func() string { return "http://s" }}})
	Must(t, err)
	return f
}

func (f fixture) apply(text string) (api.Result, error) {
	documents, faults := manifest.Parse(manifest.File{Name: "f.yaml", Data: []byte(text)})
	if len(faults) > 0 {
		return api.Result{}, Invalid(faults)
	}
	result, _, err := f.Write(f.t.Context(), Write{Apply: documents})
	return result, err
}

func (f fixture) mustApply(text string) api.Result {
	f.t.Helper()
	result, err := f.apply(text)
	Must(f.t, err)
	return result
}

func (f fixture) delete(kind api.Kind, name string) error {
	_, _, err := f.Write(f.t.Context(), Write{Delete: &api.Meta{Kind: kind, Name: name}})
	return err
}

func machine(name string, mac int, more string) string {
	return fmt.Sprintf("---\nkind: Machine\nname: %s\nmacs: [0200%08x]\n%s\n", name, mac, more)
}

// profile has line as the seventh of its document.
func profile(name, line string) string {
	return "---\nkind: Profile\nname: " + name + "\nexposeSecrets: true\nscript: |\n  #!ipxe\n  " + line + "\n"
}

func TestClashesNameBothRecords(t *testing.T) {
	f := newFixture(t)
	f.mustApply("kind: Machine\nname: node2\nmacs: [52:54:00:AB:CD:EF]\n")
	for text, want := range map[string]string{
		"kind: Machine\nname: node7\nmacs: [5254.00ab.cdef]\n":         `f.yaml:3: machine "node7": macs[0]: 52:54:00:ab:cd:ef already belongs to machine "node2"`,
		machine("a", 1, "") + machine("b", 1, ""):                      `machine "b": macs[0]: 02:00:00:00:00:01 already belongs to machine "a"`,
		machine("a", 1, "") + machine("A", 2, ""):                      `f.yaml:8: machine "A": name: machine "a" is already defined at f.yaml:2`,
		machine("Node2", 1, ""):                                        `machine "Node2": name: differs only in case from machine "node2"`,
		profile("worker", "boot") + machine("a", 1, "profile: wroker"): `profile: there is no profile "wroker"; did you mean "worker"?`,
	} {
		_, err := f.apply(text)
		Fails(t, err, want)
	}
	Equal(t, "resources", f.View().Count(api.KindMachine)+f.View().Count(api.KindProfile), 1)
}

func TestOfWritesThatRaceForAMACOneWins(t *testing.T) {
	f := newFixture(t)
	f.mustApply(profile("p", "echo {{ .Name }}"))
	var won atomic.Int32
	var writers sync.WaitGroup
	for i := range 16 {
		writers.Go(func() {
			if _, err := f.apply(machine(fmt.Sprint("rival", i), 1, "profile: p")); err == nil {
				won.Add(1)
			}
			if _, err := f.apply(machine(fmt.Sprint("other", i), 100+i, "profile: p")); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	Equal(t, "winners", won.Load(), 1)
	Equal(t, "machines", f.View().Count(api.KindMachine), 17)
}

func TestAWriteIsCheckedAgainstOneThatCameBetween(t *testing.T) {
	f := newFixture(t)
	f.mustApply(profile("p", "boot"))
	documents, _ := manifest.Parse(manifest.File{Data: []byte(machine("n1", 1, "profile: p"))})
	between := sync.OnceFunc(func() { f.mustApply(profile("p", "echo {{ .Vars.needed }}")) })
	_, _, err := f.Write(t.Context(), Write{Apply: documents, Require: func(*View) error { between(); return nil }})
	Fails(t, err, `for machine "n1"`, ".Vars.needed is not set")
}

func TestAChangeThatWouldBreakAMachineIsRefused(t *testing.T) {
	f := newFixture(t)
	const secret = "---\nkind: Secret\nname: s\n"
	f.mustApply(profile("p", `echo {{ .Labels.rack }} {{ secret "s" "k" }}`) + secret + "data: {k: v, other: v}\n" +
		machine("n1", 1, "profile: p\nlabels: {rack: r1, row: a}") + machine("n2", 2, "profile: p\nlabels: {rack: r2}"))
	before := f.View()
	for text, want := range map[string]string{
		profile("p", "echo {{ .Labels.row }}"):      `f.yaml:7: profile "p": script: for machine "n2": .Labels.row is not set`,
		profile("p", "echo {{ .Labels.nope }}"):     `for machine "n1": .Labels.nope is not set (if it is optional, write get .Labels "nope") (also for n2)`,
		profile("unused", "echo {{ .Name"):          `f.yaml:7: profile "unused": script: unclosed action`,
		"\n\n" + machine("n1", 1, "profile: p"):     `f.yaml:4: profile "p": script: for machine "n1": line 2 of the stored text: .Labels.rack is not set`,
		machine("n3", 3, "snippets: ['{{ end }}']"): `f.yaml:5: machine "n3": snippets[0]: unexpected {{end}}`,
		machine("n3", 3, "profile: p\nlabels: {rack: r}\nsnippets:\n- |\n  variant: fcos\n  version: 1.0.0\n  storage: {files: [{path: x}]}"): `f.yaml:11: machine "n3": snippets[0]: storage.files.0.path: path not absolute`,
		secret + "removeKeys: [k]\n":          `f.yaml:2: profile "p": script: for machine "n1": line 2 of the stored text: the Secret "s" has no key "k"`,
		secret + "data: {k: \"a\\nshell\"}\n": `for machine "n1"`,
	} {
		_, err := f.apply(text + machine("valid", 9, ""))
		Fails(t, err, want, "nothing was changed")
	}
	Fails(t, f.delete(api.KindProfile, "p"), "in use by n1, n2")
	Fails(t, f.delete(api.KindSecret, "s"), `for machine "n1"`, `secret "s" is in use`)
	Equal(t, "the view", f.View(), before)
}

func TestOnlyTouchedMachinesAreRendered(t *testing.T) {
	f := newFixture(t)
	all := profile("p", `echo {{ secret "s" "k" }}`) + profile("q", "boot") + "---\nkind: Secret\nname: s\ndata: {k: v}\n" +
		machine("a", 1, "profile: p") + machine("b", 2, "profile: q") + machine("c", 3, "profile: q")
	Equal(t, "at first", f.mustApply(all).Rendered, 3)
	before := f.View()
	Equal(t, "with no change", f.mustApply(all).Rendered, 0)
	Equal(t, "the view after no change", f.View(), before)
	Equal(t, "for a Secret", f.mustApply("kind: Secret\nname: s\ndata: {k: w}\n").Rendered, 1)
	edited := f.mustApply(profile("q", "exit"))
	Equal(t, "for a profile", edited.Rendered, 2)
	Equal(t, "its change", edited.Changes[0], api.Change{Kind: api.KindProfile, Name: "q", Outcome: api.Updated, Revision: 2})
}

func TestAProfileLosesAnArchitectureOnlyOnPurpose(t *testing.T) {
	f := newFixture(t)
	on := func(arch, action string) string {
		return profile("p", `{{ if eq .Arch "`+arch+`" }}{{ `+action+` }}{{ end }}`)
	}
	_, err := f.apply(on("amd64", ".Vars.typo") + machine("a", 1, "profile: p"))
	Fails(t, err, ".Vars.typo is not set")
	Contains(t, fmt.Sprint(f.mustApply(on("arm64", ".Vars.later")+machine("a", 1, "profile: p")).Warnings), "cannot boot on arm64")
	Equal(t, "warnings for both", len(f.mustApply(on("arm64", "$_ := 1")).Warnings), 0)
	_, err = f.apply(on("arm64", ".Vars.typo"))
	Fails(t, err, "cannot boot on arm64", "call fail")
	Contains(t, fmt.Sprint(f.mustApply(on("amd64", `fail "arm64 only"`)).Warnings), "cannot boot on amd64: arm64 only")
}

func TestAMistypedMaximumIsRefusedForAProfileInUse(t *testing.T) {
	_, err := newFixture(t).apply(profile("p", "boot") + "maxIgnitionVersion: 3.3.O\n" + machine("a", 1, "profile: p"))
	Fails(t, err, "f.yaml:8", "not a stable Ignition spec")
}

func TestASecretIsNeverAFileNameOrInAMessage(t *testing.T) {
	f := newFixture(t)
	f.mustApply("kind: Secret\nname: s\ndata: {k: hunter2}\n")
	withBoot := func(boot string) string {
		return "kind: Profile\nname: p\nexposeSecrets: true\nboot: " + strings.ReplaceAll(boot, "SECRET", `{{ secret "s" "k" }}`) + "\n" + machine("a", 1, "profile: p")
	}
	for _, text := range []string{
		withBoot("{kernel: '/assets/SECRET'}"), withBoot("{kernel: /assets/k, args: ['initrd=SECRET']}"), withBoot("{kernel: 'SECRET'}"),
		profile("p", `kernel /assets/{{ secret "s" "k" }}`) + machine("a", 1, "profile: p"),
	} {
		_, err := f.apply(text)
		Fails(t, err, `profile "p"`)
		Lacks(t, err.Error(), "hunter2")
	}
	Lacks(t, fmt.Sprint(f.mustApply(withBoot("{kernel: 'https://mirror.test/k?token=SECRET', args: ['token=SECRET']}"))), "hunter2")
}

func TestAFailedCommitIsNeitherAcknowledgedNorServed(t *testing.T) {
	f := newFixture(t)
	f.disk.commit = func(func() error, []store.Change) error { return errors.New("no space left on device") }
	_, err := f.apply(machine("a", 1, ""))
	Fails(t, err, "cannot store the change: no space left")
	Equal(t, "machines", f.View().Count(api.KindMachine), 0)

	f.disk.commit = func(commit func() error, _ []store.Change) error {
		return errors.Join(commit(), errors.New("fsync failed"))
	}
	_, err = f.apply(machine("b", 2, ""))
	Fails(t, err, "fsync failed")
	f.disk.commit = nil
	_, err = f.apply(machine("c", 2, ""))
	Fails(t, err, `already belongs to machine "b"`)
}

func TestATransitionIsToldOnlyIfItWasStored(t *testing.T) {
	f, told := newFixture(t), ""
	f.config.Transitioned = func(t Transition) { told += fmt.Sprintf("%s>%s ", t.Before.Phase, t.Phase) }
	f.mustApply(machine("a", 1, ""))
	enter := func(phase api.Phase) error {
		return f.Move(t.Context(), "a", func(lifecycle.State) (lifecycle.Change, error) {
			return lifecycle.Change{State: lifecycle.State{Phase: phase}}, nil
		})
	}
	f.disk.commit = func(func() error, []store.Change) error { return errors.New("no space left") }
	Fails(t, enter(api.PhaseProvisioned), "no space left")
	f.disk.commit = func(commit func() error, _ []store.Change) error {
		return errors.Join(commit(), errors.New("fsync failed"))
	}
	Fails(t, enter(api.PhaseFailed), "fsync failed")
	f.disk.commit = nil
	_, _, err := f.Write(t.Context(), Write{Delete: &api.Meta{Kind: api.KindMachine, Name: "a"}, Force: true})
	Must(t, err)
	Equal(t, "what was told", told, ">available available>failed failed> ")
}

func TestALargeInventory(t *testing.T) {
	f := newFixture(t)
	var fleet strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&fleet, "---\nkind: Machine\nname: n%d\nprofile: p\nmacs:\n", i)
		for port := range 12 {
			fmt.Fprintf(&fleet, "- 0200%06x%02x\n", i, port)
		}
	}
	f.mustApply(profile("p", "echo {{ .Name }}") + fleet.String())
	lastPort := api.MAC{2, 0, 0, 0x0b, 0xb7, 11}

	f.disk.commit = func(commit func() error, changes []store.Change) error {
		Equal(t, "records written, with the revision before", len(changes) <= 2, true)
		Equal(t, "a look-up in the middle of a write", f.View().Owner(lastPort).Name, "n2999")
		return commit()
	}
	Equal(t, "rendered for a profile", f.mustApply(profile("p", "echo {{ .MAC }}")).Rendered, 3000)

	// Allocations stand in for time: work that grew with the fleet would show in them.
	next := 0
	addOne := func(f fixture) float64 {
		return testing.AllocsPerRun(10, func() { next++; f.mustApply(machine(fmt.Sprint("x", next), 1<<30+next, "profile: p")) })
	}
	small := newFixture(t)
	small.mustApply(profile("p", "echo {{ .MAC }}"))
	inSmall, inLarge := addOne(small), addOne(f)
	Equal(t, fmt.Sprint("allocations to add a machine: ", inSmall, " and ", inLarge), inLarge < 2*inSmall, true)
}

func TestTheIndexAndTheDiskFollowEveryWrite(t *testing.T) {
	f := newFixture(t)
	owners := map[int]string{}
	names := rapid.SampledFrom([]string{"a", "b", "c", "d"})
	Property(t, func(t *rapid.T) {
		batch := rapid.MapOfN(names, rapid.IntRange(1, 5), 1, 3).Draw(t, "machines")
		want, text, clash := maps.Clone(owners), "", false
		maps.DeleteFunc(want, func(_ int, name string) bool { return batch[name] != 0 })
		for name, mac := range batch {
			clash = clash || want[mac] != ""
			want[mac], text = name, text+machine(name, mac, "")
		}
		if _, err := f.apply(text); (err != nil) != clash {
			t.Fatalf("a clash: %v; the error: %v", clash, err)
		} else if !clash {
			owners = want
		}
		if gone := names.Draw(t, "gone"); rapid.Bool().Draw(t, "delete") && f.delete(api.KindMachine, gone) == nil {
			maps.DeleteFunc(owners, func(_ int, name string) bool { return name == gone })
		}
		reopened, err := Open(f.config)
		if err != nil {
			t.Fatal(err)
		}
		for _, view := range []*View{f.View(), reopened.View()} {
			for mac := 1; mac <= 5; mac++ {
				if owner := cmp.Or(view.Owner(api.MAC{2, 0, 0, 0, 0, byte(mac)}), &api.Machine{}); owner.Name != owners[mac] {
					t.Fatalf("MAC %d belongs to %q, want %q", mac, owner.Name, owners[mac])
				}
			}
		}
	})
}
