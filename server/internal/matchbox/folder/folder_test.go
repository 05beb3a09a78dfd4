package folder

import (
	"cmp"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	. "github.com/firesteel/firesteel/internal/testkit"
)

func open(t *testing.T, path string) *Folder {
	t.Helper()
	f, err := Open(path, slog.New(slog.DiscardHandler))
	Must(t, err)
	t.Cleanup(f.Close)
	return f
}

// put writes a default group with an old time stamp, as rsync and Kubernetes may.
func put(t *testing.T, path, profile string) {
	t.Helper()
	WriteFile(t, path, `{"profile": "`+profile+`"}`)
	Must(t, os.Chtimes(path, time.Unix(1e9, 0), time.Unix(1e9, 0)))
}

func (f *Folder) gives(t *testing.T, after, want string) {
	t.Helper()
	Equal(t, "after "+after, cmp.Or(f.Select(Labels{}), &Entry{}).Profile, want)
}

func relink(t *testing.T, target, link string) {
	t.Helper()
	Must(t, os.Symlink(target, link+".new"))
	Must(t, os.Rename(link+".new", link))
}

func TestEachEditShowsAtTheVeryNextLookUp(t *testing.T) {
	t.Chdir(t.TempDir())
	f := open(t, ".")
	f.gives(t, "nothing", "")
	for i := range 200 {
		put(t, "groups/b.json", fmt.Sprint(i%10))
		f.gives(t, "an edit in place", fmt.Sprint(i%10))
	}
	put(t, "groups/.a.json.Xy12", "a")
	f.gives(t, "rsync's temporary file", "9")
	Must(t, os.Rename("groups/.a.json.Xy12", "groups/a.json"))
	f.gives(t, "its rename", "a")
	WriteFile(t, "groups/a.json", `{"profile": `)
	f.gives(t, "half a file", "9")
	Must(t, syscall.Mkfifo("groups/0.json", 0o644))
	Must(t, os.Rename("groups/b.json", "groups/b.json.off"))
	f.gives(t, "a rename away", "")
	put(t, "next/c.json", "c")
	Must(t, os.Rename("groups", "old"))
	Must(t, os.Rename("next", "groups"))
	f.gives(t, "a swap of the folder", "c")
	put(t, "groups/c.json", "d")
	f.gives(t, "an edit in the new folder", "d")
	Must(t, os.RemoveAll("groups"))
	f.gives(t, "its removal", "")
}

func TestASwappedLinkShowsAtTheVeryNextLookUp(t *testing.T) {
	for name, c := range map[string]struct {
		links     [][2]string
		swap, dir string
	}{
		"a ConfigMap as groups":   {[][2]string{{"..data/a.json", "data/groups/a.json"}}, "data/groups/..data", "."},
		"a ConfigMap as the data": {[][2]string{{"..data/groups", "data/groups"}}, "data/..data", "groups"},
		"a checkout":              {[][2]string{{"current/matchbox", "data"}}, "current", "matchbox/groups"},
		"a file from elsewhere":   {[][2]string{{"../../site/now/a.json", "data/groups/a.json"}}, "site/now", "."},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			publish := func(version string) string {
				file := filepath.Join(filepath.Dir(c.swap), ".."+version, c.dir, "a.json")
				put(t, file, version)
				relink(t, ".."+version, c.swap)
				return file
			}
			publish("1")
			for _, link := range c.links {
				Must(t, os.MkdirAll(filepath.Dir(link[1]), 0o755))
				Must(t, os.Symlink(link[0], link[1]))
			}
			f := open(t, "data")
			f.gives(t, "the start", "1")
			for _, version := range []string{"2", "3"} {
				file := publish(version)
				f.gives(t, "a swap", version)
				put(t, file, "x")
				f.gives(t, "an edit behind the link", "x")
			}
		})
	}
}

func TestAChangeWithoutAnEventShowsAfterARescan(t *testing.T) {
	t.Chdir(t.TempDir())
	put(t, "groups/b.json", "b")
	put(t, "groups/c.json", "c")
	f := open(t, ".")
	f.watcher.close()
	Must(t, os.Remove("groups/b.json"))
	WriteFile(t, "groups/c.json", `{"profile": "d"}`)
	f.rescan()
	f.gives(t, "a rescan", "d")
	Must(t, f.PutGroup(Group{ID: "a", Profile: "a"}))
	f.gives(t, "a write of our own", "a")
}

func TestMoreChangesThanTheKernelQueuesAreAllSeen(t *testing.T) {
	t.Chdir(t.TempDir())
	put(t, "groups/z.json", "z")
	f := open(t, ".")
	const count = 7000 // with three events each
	for i := range count {
		WriteFile(t, fmt.Sprintf("groups/n%d.json", i), fmt.Sprintf(`{"selector": {"n": "%d"}}`, i))
	}
	entries, _ := f.Groups()
	Equal(t, "groups", len(entries), count+1)
}

func TestDHCPsQuestionWaitsForNoDisk(t *testing.T) {
	const mac = "52:54:00:aa:00:01"
	f := open(t, t.TempDir())
	Must(t, f.PutGroup(Group{ID: "a", Profile: "p", Selector: Labels{"mac": "52-54-00-AA-00-01"}}))
	f.mu.Lock() // as a read that hangs does
	Equal(t, "while the folder is being read", f.Names(mac), true)
	f.mu.Unlock()
	Must(t, f.DeleteGroup("a"))
	Equal(t, "after a delete", f.Names(mac), false)
}

func TestALookUpNeverSeesAGroupGoneThatIsOnlyReplaced(t *testing.T) {
	f := open(t, t.TempDir())
	Must(t, f.PutGroup(Group{ID: "a", Profile: "p"}))
	var writers sync.WaitGroup
	done := make(chan struct{})
	for range 4 {
		writers.Go(func() {
			for range 25 {
				Equal(t, "the error", f.PutGroup(Group{ID: "a", Profile: "p"}), nil)
			}
		})
	}
	go func() { writers.Wait(); close(done) }()
	for {
		select {
		case <-done:
			return
		default:
			f.rescan()
			f.gives(t, "a write", "p")
		}
	}
}

// winnerByTheBook tries every group, in the order of their files.
func winnerByTheBook(selectors map[string]Labels, labels Labels) (winner string) {
	best, bestText := -1, ""
	for _, name := range []string{"a-b", "a", "b", "c", "d"} {
		selector, exists := selectors[name]
		var pairs []string
		for key, value := range selector {
			pairs, exists = append(pairs, key+"="+value), exists && labels[key] == value
		}
		slices.Sort(pairs)
		if text := strings.Join(pairs, ","); exists && (len(pairs) > best || (len(pairs) == best && text > bestText)) {
			winner, best, bestText = name, len(pairs), text
		}
	}
	return winner
}

func TestTheIndexAgreesWithTryingEveryGroup(t *testing.T) {
	folder := t.TempDir()
	f, selectors := open(t, folder), map[string]Labels{}
	labels := rapid.MapOfN(rapid.SampledFrom([]string{"a", "a-", "A", "b", "a=1,b"}), rapid.SampledFrom([]string{"", "1", "1:1"}), 0, 3)
	Must(t, os.Mkdir(folder+"/groups", 0o755))
	Property(t, func(r *rapid.T) {
		for range 10 {
			name := rapid.SampledFrom([]string{"a-b", "a", "b", "c", "d"}).Draw(r, "file")
			if delete(selectors, name); rapid.IntRange(0, 3).Draw(r, "delete") == 0 {
				os.Remove(f.groupPath(name + extension))
			} else {
				selectors[name] = labels.Draw(r, "selector")
				WriteFile(t, f.groupPath(name+extension), string(encode(Group{Selector: selectors[name]})))
			}
			asked := labels.Draw(r, "labels")
			if got, want := cmp.Or(f.Select(asked), &Entry{}).File, winnerByTheBook(selectors, asked); got != want {
				r.Fatalf("%v gets %q, and should get %q, of %v", asked, got, want, selectors)
			}
		}
	})
}

func TestAGroupIsReadAsSavedOrSkippedWithItsFault(t *testing.T) {
	const good = "{\r\n\"Profile\": \"p\", \"other\": 1,\r\n\"selector\": {\"MAC\": \"5254.00AA.0001\"}}"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(good)
	Must(t, err)
	for text, want := range map[string]string{
		good: "{MAC=52:54:00:aa:00:01}", "\ufeff" + good: "{MAC=52:54:00:aa:00:01}", wide: "{MAC=52:54:00:aa:00:01}",
		"": "line 1: not JSON", "[]": "must be an object", `{"metadata": [1]}`: "metadata must be a JSON object",
		"{\n\"selector\": {\"rack\": 1}}":      "line 2: selector must be text in quotes, and is a JSON number",
		`{"selector": {"mac": "52:54:00:aa"}}`: "is not a MAC address",
	} {
		folder := t.TempDir()
		WriteFile(t, folder+"/groups/a.json", text)
		entries, broken := open(t, folder).Groups()
		got := fmt.Sprint(broken)
		if len(entries) > 0 {
			got = entries[0].SelectorText()
		}
		Contains(t, got, want)
	}
}

func FuzzAGroupIsStoredAsItIsRead(f *testing.F) {
	f.Add([]byte(`{"id": "a", "selector": {"mac": "52-54-00-aa-00-01"}, "metadata": {"a": ["<", 1e3]}}`))
	f.Add([]byte(`{"id": "p", "ignition_id": "t", "boot": {"kernel": "k", "initrd": ["i"], "args": ["a=<"]}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if profile, err := decode[Profile](data); err == nil {
			again, err := decode[Profile](encode(*profile))
			Must(t, err)
			Equal(t, "the profile", string(encode(*again)), string(encode(*profile)))
		}
		group, err := parseGroup(data)
		if err != nil {
			return
		}
		again, err := parseGroup(encode(*group))
		Must(t, err)
		before, _ := json.Marshal(group)
		after, _ := json.Marshal(again)
		Equal(t, "the group", string(after), string(before))
	})
}
