package compat_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/promise"
	. "github.com/firesteel/firesteel/internal/testkit"
	"github.com/firesteel/firesteel/store"
)

const (
	samplesFolder = "testdata/samples"
	sampleCommand = "go test ./compat -run WriteSample -sample"
)

// probe is a request that shows what no listing does, with parts of its reply. They are sent in order.
type probe struct {
	request
	Status int      `json:"status"`
	Has    []string `json:"has,omitempty"`
}

func TestPromisedSamplesOpenWhole(t *testing.T) {
	promise.EachSample(t, samplesFolder, checkSample)
}

func checkSample(t *testing.T, sample promise.Sample) {
	d := start(t, sample.Unpack(t))
	for _, file := range sample.Files {
		if strings.HasPrefix(file.Name, "GET ") {
			for _, loss := range promise.Lost(file.Data, []byte(d.must(file.Name, ""))) {
				t.Errorf("%s: %s", file.Name, loss)
			}
		}
	}

	// Only this shows that a BMC's password and each value of a Secret are still the same.
	var result api.Result
	Must(t, json.Unmarshal([]byte(d.must("POST /api/v1/apply?dryRun=true", string(sample.File("applied.yaml")))), &result))
	for _, change := range result.Changes {
		Equal(t, fmt.Sprintf("applying the %s %s again\n%s", change.Kind, change.Name, change.Diff), change.Outcome, api.Unchanged)
	}

	for line := range bytes.Lines(sample.File("probes")) {
		var p probe
		Must(t, json.Unmarshal(line, &p))
		status, body := d.send(p.request)
		Equal(t, fmt.Sprintf("the status of %s, with %.300q", p.Line, body), status, p.Status)
		for _, part := range p.Has {
			if !strings.Contains(body, part) {
				t.Errorf("%s: want %q in:\n%.1000s", p.Line, part, body)
			}
		}
	}
}

func TestPromisedFormatHasASample(t *testing.T) {
	formats := map[int]bool{}
	promise.EachSample(t, samplesFolder, func(t *testing.T, sample promise.Sample) {
		formats[formatIn(t, sample.File("data/firesteel.db"))] = true
	})
	for format := presentFormat(t); format > 0; format-- {
		if !formats[format] {
			t.Errorf("the store's format %d has no sample in %s; the code that writes that format adds one with `%s`", format, samplesFolder, sampleCommand)
		}
	}
}

func presentFormat(t *testing.T) int {
	path := filepath.Join(t.TempDir(), "new.db")
	file, err := store.Open(path)
	Must(t, err)
	Must(t, file.Close())
	dump, err := promise.Dump(path)
	Must(t, err)
	return formatIn(t, dump)
}

var formatPattern = regexp.MustCompile(`(?m)^"format"\t\t(\d+)$`)

func formatIn(t *testing.T, dump []byte) int {
	match := formatPattern.FindSubmatch(dump)
	if match == nil {
		t.Fatal("the store does not say its format")
	}
	format, err := strconv.Atoi(string(match[1]))
	Must(t, err)
	return format
}
