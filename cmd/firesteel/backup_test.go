package main

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/firesteel/firesteel/internal/archive"
	. "github.com/firesteel/firesteel/internal/testkit"
)

func TestADownloadThatIsCutOffReplacesNoBackup(t *testing.T) {
	var whole bytes.Buffer
	w, err := archive.NewWriter(&whole, "v1", time.Now())
	Must(t, err)
	Must(t, w.AddBytes("firesteel.db", make([]byte, 8192)))
	betweenFiles := whole.Len() // where tar itself sees no fault
	Must(t, w.Finish())
	folder := t.TempDir()
	path := filepath.Join(folder, "saved.tar")
	for _, size := range []int{whole.Len(), 0, 5000, betweenFiles} {
		// Like some proxies, it ends a reply that was cut off as if that were whole.
		proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(whole.Bytes()[:size]) }))
		t.Cleanup(proxy.Close)
		t.Setenv("FIRESTEEL_SERVER", proxy.URL)
		t.Setenv("FIRESTEEL_TOKEN", "token")
		root := newRootCommand()
		root.SetArgs([]string{"backup", path})
		root.SetOut(io.Discard)
		if err := root.ExecuteContext(t.Context()); size == whole.Len() {
			Must(t, err)
		} else {
			Fails(t, err, "saved.tar was not written")
		}
		saved, err := os.ReadFile(path)
		Must(t, err)
		Equal(t, "the whole backup is there", bytes.Equal(saved, whole.Bytes()), true)
		files, err := os.ReadDir(folder)
		Must(t, err)
		Equal(t, "files", len(files), 1)
	}
}
