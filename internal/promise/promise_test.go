package promise

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/firesteel/firesteel/internal/testkit"
)

func TestOnlyAnAdditionIsRecorded(t *testing.T) {
	const baseline = "a\tsize=1\n"
	for name, c := range map[string]struct {
		present       Facts
		record        bool
		failure, file string
	}{
		"the same":              {Facts{"a": {"size": "1", "empty": ""}}, false, "", baseline},
		"an addition":           {Facts{"a": {"size": "1"}, "b": nil}, false, recordCommand, baseline},
		"an addition, recorded": {Facts{"a": {"size": "1"}, "b": nil}, true, "", baseline + "b\n"},
		"a removal":             {Facts{"b": nil}, false, "a: removed", baseline},
		"a change, recorded":    {Facts{"a": {"size": "2"}}, true, "a: size was 1, and is 2", baseline},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "baseline.txt")
			WriteFile(t, path, baseline)
			breaks := func(baseline string) []string {
				return c.present.Breaks(baseline, func(Change, Facts) bool { return true })
			}
			if err := hold(path, c.present.String(), breaks, c.record); c.failure == "" {
				Must(t, err)
			} else {
				Fails(t, err, c.failure)
			}
			file, err := os.ReadFile(path)
			Must(t, err)
			Equal(t, "the baseline", string(file), c.file)
		})
	}
}

func TestADumpIsOfTheSameBytes(t *testing.T) {
	const dump = "bucket\t\"b\"\t18446744073709551615\n\"\\x00\"\t00ff\t\n\"k\"\t7b0020\t{\"a\":\"\\t\"}\n\"n\"\t\t1\n"
	path := filepath.Join(t.TempDir(), "a.db")
	Must(t, Rebuild(path, []byte(dump)))
	again, err := Dump(path)
	Must(t, err)
	Equal(t, "the dump", string(again), dump)
	Fails(t, Rebuild(path, []byte("\"k\"\t\t1\n")), "the dump's line")
}

func TestLost(t *testing.T) {
	for got, want := range map[string]string{
		`{"a": [{"b": 1, "new": 2}], "new": 3}`: "",
		`{"a": [{"renamed": 1}]}`:               ".a[0].b was 1, and is <nil>",
		`{"a": [{"b": "1"}]}`:                   `.a[0].b was 1, and is "1"`,
		`{"a": [{"b": {}}]}`:                    ".a[0].b was 1, and is map[string]interface {}{}",
		`{}`:                                    ".a had 1 items, and has 0",
	} {
		Equal(t, got, strings.Join(Lost([]byte(`{"a": [{"b": 1}]}`), []byte(got)), "\n"), want)
	}
}
