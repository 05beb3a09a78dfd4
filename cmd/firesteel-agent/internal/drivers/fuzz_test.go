package drivers

import (
	"io"
	"log"
	"testing"
	"testing/fstest"

	. "github.com/firesteel/firesteel/internal/testkit"
)

func FuzzOnlyListedModulesAreLoadedAndEachOnce(f *testing.F) {
	for _, id := range []string{"pci:v10ECd02", "scsi:t-0x00", "dmi:bd01/02/2020:pnBox:", "crc-t10"} {
		f.Add(string(modules["modules.dep"].Data), string(modules["modules.alias"].Data), string(modules["modules.softdep"].Data), id)
	}
	f.Fuzz(func(t *testing.T, dependencies, aliases, soft, id string) {
		loaded := map[string]bool{}
		index := fstest.MapFS{"modules.dep": file(dependencies), "modules.alias": file(aliases), "modules.softdep": file(soft)}
		loader, err := New(fstest.MapFS{}, index, func(name, _ string) error {
			Contains(t, "\n"+dependencies, "\n"+name+":")
			Equal(t, name+" was loaded before", loaded[name], false)
			loaded[name] = true
			return nil
		}, log.New(io.Discard, "", 0))
		Must(t, err)
		loader.Load(id)
		loader.Load(id)
	})
}
