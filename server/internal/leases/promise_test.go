package leases

import (
	"encoding/json"
	"log/slog"
	"path/filepath"
	"testing"

	"github.com/firesteel/firesteel/internal/promise"
	. "github.com/firesteel/firesteel/internal/testkit"
	"github.com/firesteel/firesteel/store"
)

// A daemon opens its leases only as a DHCP server, which the tests in compat must not start.
func TestPromisedLeasesOpenWhole(t *testing.T) {
	promise.EachSample(t, "../../../compat/testdata/samples", func(t *testing.T, sample promise.Sample) {
		backend, err := store.Open(filepath.Join(sample.Unpack(t), "leases.db"))
		Must(t, err)
		defer backend.Close()
		file, err := Open(backend, slog.New(slog.DiscardHandler))
		Must(t, err)
		found, err := json.Marshal(file.List())
		Must(t, err)
		for _, loss := range promise.Lost(sample.File("leases.json"), found) {
			t.Error(loss)
		}
	})
}
