//go:build linux || darwin

package swap

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/firesteel/firesteel/internal/testkit"
)

// filesOf reads as: a=1 b/c=2.
func filesOf(t *testing.T, folder string) string {
	var files []string
	Must(t, fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if Must(t, err); entry.Type().IsRegular() {
			content, err := os.ReadFile(filepath.Join(folder, name))
			Must(t, err)
			files = append(files, name+"="+string(content))
		}
		return nil
	}))
	return strings.Join(files, " ")
}

func lock(t *testing.T, folder string) *Folder {
	f, err := Lock(folder, 0)
	Must(t, err)
	t.Cleanup(f.Close)
	return f
}

// staged has old files, of which those in linked/ are elsewhere, and new ones for their place.
func staged(t *testing.T) (f *Folder, folder, elsewhere string) {
	folder, elsewhere = t.TempDir(), t.TempDir()
	WriteTree(t, folder, map[string]string{"db": "old", "key": "old", "hooks/gone": "old", "other": "old"})
	WriteTree(t, elsewhere, map[string]string{"sub/changed": "old", "same": "same", "stays": "old"})
	Must(t, os.Symlink(elsewhere, filepath.Join(folder, "linked")))
	f = lock(t, folder)
	stage, err := f.Stage()
	Must(t, err)
	WriteTree(t, stage, map[string]string{"db": "new", "key": "new", "hooks/added": "new", "linked/sub/changed": "new", "linked/same": "same", "linked/more/added": "new"})
	return f, folder, elsewhere
}

func TestASwapThatIsKilledAtAnyStepLeavesNoMixAndLosesNothing(t *testing.T) {
	for steps, killed := 0, true; killed; steps++ {
		f, folder, elsewhere := staged(t)
		left := steps
		f.interrupt = func() error {
			if left--; left < 0 {
				panic("killed") // an error would be handled
			}
			return nil
		}
		func() {
			defer func() { killed = recover() != nil }()
			Must(t, f.Commit("kept"))
			_, err := f.Finish()
			Must(t, err)
		}()
		f.Close()
		when := fmt.Sprint("after ", steps, " steps")
		db, _ := os.ReadFile(filepath.Join(folder, "db"))
		key, _ := os.ReadFile(filepath.Join(folder, "key"))
		Equal(t, when+", a mix", db != nil && key != nil && string(db) != string(key), false)
		Equal(t, when+", pending", Pending(folder), killed && steps > 0)

		_, err := lock(t, folder).Finish()
		Must(t, err)
		want := [2]string{
			"db=new hooks/added=new kept/db=old kept/hooks/gone=old kept/key=old kept/linked/sub/changed=old key=new other=old",
			"more/added=new same=same stays=old sub/changed=new",
		}
		if steps == 0 {
			want = [2]string{"db=old hooks/gone=old key=old other=old", "same=same stays=old sub/changed=old"}
		}
		Equal(t, when, [2]string{filesOf(t, folder), filesOf(t, elsewhere)}, want)
	}
}

func TestALinkedFolderThatCannotBeFilledHoldsUpNothingElse(t *testing.T) {
	f, _, elsewhere := staged(t)
	WriteFile(t, filepath.Join(elsewhere, "more"), "a file in the place of a folder")
	Must(t, f.Commit("kept"))
	outcome, err := f.Finish()
	Must(t, err)
	Contains(t, strings.Join(outcome.Warnings, "\n"), "was not filled", "kept/linked.from-backup")
	Contains(t, filesOf(t, outcome.Kept), "db=old", "linked.from-backup/more/added=new")
}

func TestALockIsForOneAtATime(t *testing.T) {
	folder := t.TempDir()
	first := lock(t, folder)
	_, err := Lock(folder, 0)
	Equal(t, "a second is refused", errors.Is(err, ErrLocked), true)
	first.Close()
	lock(t, folder)
}
