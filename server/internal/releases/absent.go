package releases

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/firesteel/firesteel/internal/catalogue"
	"github.com/firesteel/firesteel/server/internal/inventory"
)

// Absent describes each pinned release that the cache in folder has for no architecture. It needs no open cache.
func Absent(view *inventory.View, folder string) (absent []string) {
	for release, users := range usersOf(view) {
		if release.Version == "" {
			continue
		}
		if found, _ := fs.Glob(os.DirFS(folder), path.Join(release.Name, release.Channel, "*", release.Version, catalogue.ManifestName)); len(found) == 0 {
			absent = append(absent, fmt.Sprintf("%s %s %s, for %s, is not in the cache; run `firesteel os fetch` while its publisher still has it",
				release.Name, release.Channel, release.Version, strings.Join(users, ", ")))
		}
	}
	slices.Sort(absent)
	return absent
}
