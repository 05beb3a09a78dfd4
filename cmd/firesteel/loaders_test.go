package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/firesteel/firesteel/internal/loadersim"
	. "github.com/firesteel/firesteel/internal/testkit"
)

// mirrorLoaders writes an iPXE release and a distribution's shim and GRUBs. $MIRROR serves the release, whose digest
// is $DIGEST, by way of a redirect.
func mirrorLoaders(ts *testscript.TestScript, _ bool, _ []string) {
	archive := loadersim.Archive(loadersim.Release())
	for name, content := range map[string]string{
		"ipxeboot.tar.gz":       string(archive),
		"shimx64.efi.signed":    loadersim.EFI{Signed: true, Shim: "debian"}.String(),
		"grubx64.efi.signed":    loadersim.EFI{Signed: true, Modules: []string{"luks"}}.String(),
		"grubnetx64.efi.signed": loadersim.EFI{Signed: true, Modules: []string{"tftp"}}.String(),
		"own.efi":               loadersim.EFI{}.String(),
	} {
		ts.Check(os.WriteFile(ts.MkAbs(name), []byte(content), 0o644))
	}
	routes := http.NewServeMux()
	routes.Handle("/ipxeboot.tar.gz", http.RedirectHandler("/object", http.StatusFound))
	routes.HandleFunc("/object", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip") // as some servers say of any .gz
		_, _ = w.Write(archive)
	})
	routes.HandleFunc("/cut", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", fmt.Sprint(len(archive)))
		_, _ = w.Write(archive[:100])
	})
	mirror := httptest.NewServer(routes)
	ts.Defer(mirror.Close)
	ts.Setenv("MIRROR", mirror.URL)
	ts.Setenv("DIGEST", fmt.Sprintf("%x", sha256.Sum256(archive)))
}

// slowMirror sends a byte after each of its pauses.
type slowMirror []time.Duration

func (m slowMirror) RoundTrip(request *http.Request) (*http.Response, error) {
	body, pipe := io.Pipe()
	go func() {
		for _, pause := range m {
			select {
			case <-time.After(pause):
				_, _ = pipe.Write([]byte("x"))
			case <-request.Context().Done():
				pipe.CloseWithError(context.Cause(request.Context()))
				return
			}
		}
		pipe.Close()
	}()
	return &http.Response{StatusCode: http.StatusOK, Body: body}, nil
}

func TestADownloadMayBeSlowButNotStandStill(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const almost = downloadStallLimit - time.Second
		get := func(pauses ...time.Duration) ([]byte, error) {
			return download(t.Context(), &http.Client{Transport: slowMirror(pauses)}, "http://mirror.test/", newMeter(io.Discard))
		}
		data, err := get(almost, almost, almost)
		Must(t, err)
		Equal(t, "data", string(data), "xxx")
		_, err = get(almost, downloadStallLimit+time.Second)
		Fails(t, err, "nothing came for 60 s")
	})
}
