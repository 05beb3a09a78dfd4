package compat_test

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/tools/txtar"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/promise"
	. "github.com/firesteel/firesteel/internal/testkit"
	"github.com/firesteel/firesteel/store"
)

var keepSample = flag.Bool("sample", false, "add a sample of the data that this code writes")

const sampleComment = `A data folder as firesteel wrote it, and what every later release must find in it. Never edit this file.
Its keys, tokens and passwords were made for this test, and open nothing else.
`

// Without -sample the result is checked and thrown away, so that the writer still works when it is next needed.
func TestWriteSample(t *testing.T) {
	for name, story := range map[string]func(*sampleWriter){"site": (*sampleWriter).site, "restored": (*sampleWriter).restored} {
		t.Run(name, func(t *testing.T) {
			now, sample := time.Now().UTC(), promise.Sample{Archive: &txtar.Archive{Comment: []byte(sampleComment)}}
			promise.At(t, now.Truncate(time.Hour), func(t *testing.T) {
				w := &sampleWriter{Sample: sample, t: t, folder: t.TempDir()}
				story(w)
				w.finish()
				checkSample(t, sample)
			})
			if *keepSample && !t.Failed() {
				keep(t, sample, now.Format(time.DateOnly)+"-"+name)
			}
		})
	}
}

// keep never writes over a sample.
func keep(t *testing.T, sample promise.Sample, name string) {
	name = fmt.Sprintf("format-%d-%s.txtar", formatIn(t, sample.File("data/firesteel.db")), name)
	file, err := os.OpenFile(filepath.Join(samplesFolder, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	Must(t, err)
	_, err = file.Write(txtar.Format(sample.Archive))
	Must(t, err)
	Must(t, file.Close())
}

type sampleWriter struct {
	*daemon
	promise.Sample
	t        *testing.T
	folder   string
	probes   []probe
	listings []string // the paths under /api/v1/ whose replies the sample keeps
}

func (w *sampleWriter) add(name string, data []byte) {
	w.Files = append(w.Files, txtar.File{Name: name, Data: data})
}

// later starts the daemon anew, so that the clock moves and the stored times differ.
func (w *sampleWriter) later() {
	if w.daemon != nil {
		w.stop()
	}
	time.Sleep(time.Minute)
	w.daemon = start(w.t, w.folder)
}

// finish keeps the data folder, and then what a daemon that starts on it says.
func (w *sampleWriter) finish() {
	w.stop()
	time.Sleep(time.Minute)
	w.writeLeases()
	w.add("time", []byte(time.Now().UTC().Format(time.RFC3339)+"\n"))
	var probes bytes.Buffer
	for _, p := range w.probes {
		probes.Write(w.line(p))
	}
	w.add("probes", probes.Bytes())
	Must(w.t, fs.WalkDir(os.DirFS(w.folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !isKept(name, entry) {
			return err
		}
		read := os.ReadFile
		if filepath.Ext(name) == ".db" {
			read = promise.Dump
		}
		data, err := read(filepath.Join(w.folder, name))
		w.add("data/"+name, data)
		return err
	}))
	w.daemon = start(w.t, w.folder)
	for _, path := range w.listings {
		w.addReply("GET /api/v1/" + path)
	}
	w.stop()
}

func isKept(name string, entry fs.DirEntry) bool {
	return entry.Type().IsRegular() && (strings.HasPrefix(name, "assets/") || slices.Contains([]string{".db", ".key", ".token"}, filepath.Ext(name)))
}

// addReply keeps a reply with each item on its own line, and without sentences that are worked out at each call.
func (w *sampleWriter) addReply(request string) {
	var reply object
	Must(w.t, json.Unmarshal([]byte(w.must(request, "")), &reply))
	items, isList := reply["items"].([]any)
	if !isList {
		w.add(request, w.line(withoutProse(reply)))
		return
	}
	var lines []string
	for _, item := range items {
		if !strings.Contains(request, "/events") { // whose messages are stored
			item = withoutProse(item)
		}
		lines = append(lines, strings.TrimSpace(string(w.line(item))))
	}
	w.add(request, []byte("{\"items\": [\n"+strings.Join(lines, ",\n")+"\n]}\n"))
}

func withoutProse(value any) any {
	for _, item := range listIn(value) {
		withoutProse(item)
	}
	fields := objectIn(value)
	delete(fields, "message")
	delete(fields, "messages")
	for _, field := range fields {
		withoutProse(field)
	}
	return value
}

func (w *sampleWriter) line(value any) []byte {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	Must(w.t, encoder.Encode(value))
	return line.Bytes()
}

// writeLeases stores what package leases would, since only a DHCP server gives them.
func (w *sampleWriter) writeLeases() {
	expires := time.Now().UTC().Add(time.Hour).Truncate(time.Second)
	leases := []api.Lease{
		{Address: netip.MustParseAddr("192.0.2.21"), State: api.LeaseActive, Expires: expires, Hostname: "full", Machine: "full", Reserved: true},
		{Address: netip.MustParseAddr("192.0.2.22"), State: api.LeaseDeclined, Expires: expires},
	}
	var changes []store.Change
	for i := range leases {
		Must(w.t, leases[i].MAC.UnmarshalText([]byte(mac(i+1))))
		changes = append(changes, store.Change{Key: leases[i].Address.String(), Data: bytes.TrimSpace(w.line(leases[i]))})
	}
	file, err := store.Open(filepath.Join(w.folder, "leases.db"))
	Must(w.t, err)
	Must(w.t, file.Commit(context.Background(), 0, changes))
	Must(w.t, file.Close())
	w.add("leases.json", w.line(leases))
}
