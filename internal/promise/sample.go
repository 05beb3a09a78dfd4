package promise

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/tools/txtar"

	. "github.com/firesteel/firesteel/internal/testkit"
)

// Sample is a data folder as a release wrote it, under data/, and what a later one must find in it.
type Sample struct{ *txtar.Archive }

// EachSample runs test on each sample in folder, At the time when that was written.
func EachSample(t *testing.T, folder string, test func(*testing.T, Sample)) {
	paths, err := filepath.Glob(filepath.Join(folder, "*.txtar"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("%s holds no sample", folder)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			archive, err := txtar.ParseFile(path)
			Must(t, err)
			sample := Sample{archive}
			written, err := time.Parse(time.RFC3339, strings.TrimSpace(string(sample.File("time"))))
			Must(t, err)
			At(t, written, func(t *testing.T) { test(t, sample) })
		})
	}
}

// At runs test with the clock at now, so that no token, lease or deadline runs out. While anything listens on
// a socket the clock stands still, and no timer fires.
func At(t *testing.T, now time.Time, test func(*testing.T)) {
	watchdog := time.AfterFunc(3*time.Minute, func() { panic(t.Name() + " hangs: a reply may wait for a timer, and its clock stands still") })
	defer watchdog.Stop()
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(now))
		test(t)
	})
}

// File returns nil for one that the sample lacks.
func (s Sample) File(name string) []byte {
	for _, file := range s.Files {
		if file.Name == name {
			return file.Data
		}
	}
	return nil
}

// Unpack returns a new data folder.
func (s Sample) Unpack(t testing.TB) string {
	t.Helper()
	folder := t.TempDir()
	for _, file := range s.Files {
		name, isData := strings.CutPrefix(file.Name, "data/")
		if !isData {
			continue
		}
		path := filepath.Join(folder, name)
		Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if filepath.Ext(name) == ".db" {
			Must(t, Rebuild(path, file.Data))
		} else {
			Must(t, os.WriteFile(path, file.Data, 0o600))
		}
	}
	return folder
}

// Lost names each value of the JSON want that got lacks. An object of got may have more.
func Lost(want, got []byte) []string {
	var wanted, found any
	if json.Unmarshal(want, &wanted) != nil || json.Unmarshal(got, &found) != nil {
		return []string{fmt.Sprintf("want the JSON %.200q, and got %.200q", want, got)}
	}
	return lost("", wanted, found)
}

func lost(path string, want, got any) (all []string) {
	switch want := want.(type) {
	case map[string]any:
		object, _ := got.(map[string]any)
		for key, value := range want {
			all = append(all, lost(path+"."+key, value, object[key])...)
		}
	case []any:
		list, _ := got.([]any)
		if len(list) != len(want) {
			return []string{fmt.Sprintf("%s had %d items, and has %d", path, len(want), len(list))}
		}
		for i, value := range want {
			all = append(all, lost(fmt.Sprintf("%s[%d]", path, i), value, list[i])...)
		}
	default:
		if want != got {
			return []string{fmt.Sprintf("%s was %#v, and is %#v", path, want, got)}
		}
	}
	return all
}
