package apitls

import (
	"crypto/sha256"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firesteel/firesteel/api"
	. "github.com/firesteel/firesteel/internal/testkit"
	"github.com/firesteel/firesteel/server/internal/matchbox/certs"
)

const day = 24 * time.Hour

func filesIn(folder string) Files {
	return Files{Cert: filepath.Join(folder, "server.crt"), Key: filepath.Join(folder, "server.key")}
}

func issue(t *testing.T, validFor time.Duration) (Files, api.Fingerprint) {
	folder := t.TempDir()
	_, err := certs.Make(folder, []string{"localhost"}, validFor)
	Must(t, err)
	pair, err := filesIn(folder).Read()
	Must(t, err)
	return filesIn(folder), pair.Fingerprint()
}

// follow returns what is served after some time has passed, and the log.
func follow(t *testing.T, files Files) (after func(time.Duration) api.Fingerprint, log *LogBuffer) {
	log = new(LogBuffer)
	identity, err := Open(files, slog.New(slog.NewTextHandler(log, nil)))
	Must(t, err)
	told := make(chan api.Fingerprint, 10)
	go identity.Follow(t.Context(), func(pin api.Fingerprint) { told <- pin })
	last := identity.Fingerprint()
	return func(wait time.Duration) api.Fingerprint {
		time.Sleep(wait)
		synctest.Wait()
		for len(told) > 0 {
			last = <-told
		}
		served, err := identity.Config().GetCertificate(nil)
		Must(t, err)
		Equal(t, "what was told", last, sha256.Sum256(served.Certificate[0]))
		return last
	}, log
}

func TestAPairIsTakenUpOnceBothFilesHaveChanged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		files, old := issue(t, 90*day)
		next, renewed := issue(t, 90*day)
		after, log := follow(t, files)
		Must(t, os.Rename(next.Cert, files.Cert))
		Equal(t, "between the two", after(lookInterval), old)
		Must(t, os.Rename(next.Key, files.Key))
		Equal(t, "after both", after(lookInterval), renewed)
		Contains(t, log.String(), renewed.String())
		Lacks(t, log.String(), "WARN")
	})
}

func TestASwapOfLinksIsSeen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first, _ := issue(t, 90*day)
		next, renewed := issue(t, 90*day)
		link := filepath.Join(t.TempDir(), "..data")
		Must(t, os.Symlink(filepath.Dir(first.Cert), link))
		after, _ := follow(t, filesIn(link))
		Must(t, os.Symlink(filepath.Dir(next.Cert), link+".new"))
		Must(t, os.Rename(link+".new", link))
		Equal(t, "served", after(lookInterval), renewed)
	})
}

func TestABadPairLeavesTheOldOneAndIsLoggedOnce(t *testing.T) {
	for why, spoil := range map[string]func(files, other Files) error{
		"does not match":            func(files, other Files) error { return os.Rename(other.Key, files.Key) },
		"cannot read the API's key": func(files, _ Files) error { return os.Remove(files.Key) },
		"failed to find any PEM":    func(files, _ Files) error { return os.Truncate(files.Cert, 200) },
		"expired at": func(files, other Files) error {
			time.Sleep(2 * time.Minute)
			_ = os.Rename(other.Key, files.Key)
			return os.Rename(other.Cert, files.Cert)
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			files, old := issue(t, 90*day)
			other, _ := issue(t, time.Minute)
			after, log := follow(t, files)
			Must(t, spoil(files, other))
			Equal(t, "served", after(time.Minute), old)
			Contains(t, log.String(), "keeps its old certificate", why)
			Equal(t, "lines", strings.Count(log.String(), "\n"), 1)
		})
	}
}

func TestAnEndThatIsNearIsLoggedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		files, _ := issue(t, 20*day)
		time.Sleep(17 * day)
		_, log := follow(t, files)
		Equal(t, "the log with three days left", log.String(), "")
	})
	synctest.Test(t, func(t *testing.T) {
		files, _ := issue(t, 20*day)
		time.Sleep(19 * day)
		after, log := follow(t, files)
		after(time.Minute)
		Equal(t, "warnings with one day left", strings.Count(log.String(), "expires at"), 1)
	})
}
