//go:build unix

package agent

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/cmd/firesteel-agent/internal/drive"
	"github.com/firesteel/firesteel/cmd/firesteel-agent/internal/drivetest"
	"github.com/firesteel/firesteel/cmd/firesteel-agent/internal/report"
	"github.com/firesteel/firesteel/internal/agentwire"
	. "github.com/firesteel/firesteel/internal/testkit"
)

const (
	ticket   = "0f1e2d3c4b5a6978"
	imageURL = "http://user:image-password@images.test/disk?signature=image-signature"

	target, other, stick = "/dev/sda", "/dev/sdb", "/dev/sdc"
)

// bench is a machine with disks in memory, a daemon and an image server, with no socket between them.
type bench struct {
	job      agentwire.Job
	image    []byte // nil is a 404
	disks    map[string]*drivetest.Disk
	starting []string
	inUse    string
	// status is the daemon's answer. It is called with mu held.
	status func(path agentwire.Path, body string) int

	mu       sync.Mutex
	messages map[agentwire.Path][]string
	opened   []string
	console  strings.Builder
}

// newBench has an install job for a target of 12 MiB.
func newBench(t testing.TB, image []byte) *bench {
	return benchWith(image, map[string]*drivetest.Disk{
		target: drivetest.New(t, drivetest.Used(12)), other: drivetest.New(t, drivetest.Used(1)), stick: drivetest.New(t, drivetest.Used(1)),
	})
}

func benchWith(image []byte, disks map[string]*drivetest.Disk) *bench {
	return &bench{
		job: agentwire.Job{
			Task: agentwire.Install, Disk: api.DiskRule{Serial: "sda"}, Image: imageURL, SHA256: fmt.Sprintf("%x", sha256.Sum256(image)),
		},
		image:    image,
		disks:    disks,
		status:   func(agentwire.Path, string) int { return http.StatusOK },
		messages: map[agentwire.Path][]string{},
	}
}

func (b *bench) Describe() api.Hardware { return api.Hardware{Disks: b.Disks()} }
func (b *bench) Unready() []string      { return b.starting }

func (b *bench) Disks() (disks []api.Disk) {
	for _, name := range slices.Sorted(maps.Keys(b.disks)) {
		disks = append(disks, api.Disk{Path: name, SizeBytes: uint64(len(b.disks[name].Data)), Serial: path.Base(name), Removable: name == stick})
	}
	return disks
}

func (b *bench) open(path string) (drive.Drive, error) {
	if path == b.inUse {
		return nil, fmt.Errorf("%s is in use", path)
	}
	b.opened = append(b.opened, path)
	return b.disks[path], nil
}

func (b *bench) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	switch {
	case r.Method == http.MethodPost:
		b.receive(w, r)
	case b.image == nil:
		http.NotFound(w, r)
	default:
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(b.image))
	}
	return w.Result(), nil
}

func (b *bench) receive(w http.ResponseWriter, r *http.Request) {
	b.mu.Lock()
	defer b.mu.Unlock()
	body, _ := io.ReadAll(r.Body) // it is in memory
	path := agentwire.Path(path.Base(r.URL.Path))
	if status := b.status(path, string(body)); status != http.StatusOK {
		http.Error(w, "no, to "+r.URL.String(), status)
		return
	}
	if len(body) > 0 {
		b.messages[path] = append(b.messages[path], string(body))
	}
	if path == agentwire.PathStart {
		_ = json.NewEncoder(w).Encode(b.job) // likewise
	}
}

func (b *bench) said(path agentwire.Path) string { return strings.Join(b.messages[path], "\n") }

func (b *bench) run(t testing.TB) Outcome {
	t.Helper()
	daemon, err := report.New("http://daemon.test/report/"+ticket, b, log.New(&b.console, "", 0))
	Must(t, err)
	outcome := Agent{Daemon: daemon, Hardware: b, OpenDisk: b.open, Transport: b}.Run(context.Background())
	Lacks(t, b.console.String()+fmt.Sprint(b.messages), ticket, "image-password", "image-signature")
	for _, path := range b.opened {
		Equal(t, path+" is closed", b.disks[path].Closed, true)
	}
	return outcome
}

// runInFakeTime lets pauses pass at once.
func (b *bench) runInFakeTime(t *testing.T) (outcome Outcome) {
	synctest.Test(t, func(t *testing.T) { outcome = b.run(t) })
	return outcome
}

// changed lists the disks that are no longer as newBench made them.
func (b *bench) changed() string {
	var paths []string
	for _, path := range slices.Sorted(maps.Keys(b.disks)) {
		if data := b.disks[path].Data; !bytes.Equal(data, drivetest.Used(len(data)>>20)) {
			paths = append(paths, path)
		}
	}
	return strings.Join(paths, " ")
}

// makeImage has a GPT or an MBR ("dos"), and a partition labelled OEM from 1 to 3 MiB.
func makeImage(t testing.TB, label string, mebibytes int) []byte {
	return drivetest.Make(t, bytes.Repeat([]byte("new data"), mebibytes<<17),
		drivetest.Sfdisk("label: "+label, "1M,2M")+"; mkfs.ext2 -qF -L OEM -E offset=1048576,nodiscard disk 2M")
}

func packed(t testing.TB, image []byte, command string) []byte {
	return drivetest.Make(t, image, command+" <disk >packed; mv packed disk")
}
