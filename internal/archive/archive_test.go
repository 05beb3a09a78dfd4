package archive

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/firesteel/firesteel/internal/testkit"
)

const sampleText = `key -rw------- "" secret;assets drwxr-xr-x "" ;assets/hook -rwxr-x--- "" text;assets/link Lrwxrwxrwx "hook" ;`

func sample(t testing.TB) []byte {
	var out bytes.Buffer
	w, err := NewWriter(&out, "v1.2.3", time.Unix(1e9, 0))
	Must(t, errors.Join(err, w.AddBytes("key", []byte("secret")), w.Add(Entry{Name: "assets", Mode: fs.ModeDir | 0o755}, nil),
		w.Add(Entry{Name: "assets/hook", Mode: fs.ModeSetuid | 0o750, Size: 4}, strings.NewReader("text that was added meanwhile")),
		w.Add(Entry{Name: "assets/link", Mode: fs.ModeSymlink | 0o777, Link: "hook"}, nil), w.Finish()))
	return out.Bytes()
}

func read(data []byte) (text string, summary Summary, err error) {
	summary, err = Read(bytes.NewReader(data), func(e Entry, content io.Reader) error {
		data, err := io.ReadAll(content)
		text += fmt.Sprintf("%s %s %q %s;", e.Name, e.Mode, e.Link, data)
		return err
	})
	return text, summary, err
}

func TestAnArchiveReadsAsItWasWrittenHoweverItIsCompressed(t *testing.T) {
	for _, program := range []string{"cat", "gzip", "zstd", "xz"} {
		_, data := RunOnDisk(t, sample(t), program+" <disk >packed; mv packed disk")
		text, summary, err := read(data)
		Must(t, err)
		Equal(t, program, text, sampleText)
		Equal(t, "its summary", fmt.Sprint(summary), "{{1 v1.2.3 2001-09-09 01:46:40 +0000 UTC} 2 10 []}")
		if program != "cat" {
			_, _, err = read(data[:len(data)-1])
			Fails(t, err, "cut short")
		}
	}
	listing, _ := RunOnDisk(t, sample(t), "tar -tf disk")
	Equal(t, "tar's listing", listing, "manifest.json\nkey\nassets/\nassets/hook\nassets/link\nchecksums.json\n")
}

func TestNoCutAndNoChangedByteGoesUnnoticed(t *testing.T) {
	whole := sample(t)
	for at := 0; at < len(bytes.TrimRight(whole, "\x00")); at += 4 { // which meets the start of each file and header
		_, _, err := read(whole[:at])
		Equal(t, fmt.Sprint("a cut at ", at, " is refused"), err != nil, true)
		changed := bytes.Clone(whole)
		changed[at] ^= 1
		text, summary, err := read(changed)
		Equal(t, fmt.Sprint("a change at ", at, " is refused, or is in padding"), err != nil || (text == sampleText && summary.Version == "v1.2.3"), true)
	}
	_, _, err := read(slices.Concat(whole, whole))
	Fails(t, err, "something follows its end")
}

func TestAnEntryWithNoPlaceInTheFolderIsNeverVisited(t *testing.T) {
	start, _, _ := bytes.Cut(sample(t), []byte(checksumsName))
	for _, header := range []tar.Header{
		{Name: "../up"}, {Name: "/root"}, {Name: "assets/../../up"}, {Name: "assets/link/through"}, {Name: "nowhere/file"}, {Name: "key"},
		{Name: "assets/" + strings.Repeat("a", maxName)}, {Name: "assets/huge", Size: maxFile + 1},
		{Name: "assets/pipe", Typeflag: tar.TypeFifo}, {Name: "assets/hard", Typeflag: tar.TypeLink, Linkname: "key"},
		{Name: "assets/up", Typeflag: tar.TypeSymlink, Linkname: "../key"}, {Name: "assets/root", Typeflag: tar.TypeSymlink, Linkname: "/assets"},
		{Name: "hooks", Typeflag: tar.TypeSymlink, Linkname: "assets"},
	} {
		out := bytes.NewBuffer(bytes.Clone(start))
		Must(t, tar.NewWriter(out).WriteHeader(&header))
		text, _, err := read(out.Bytes())
		Fails(t, err, "damaged", header.Name[:min(len(header.Name), 50)])
		Equal(t, "what was visited", text, sampleText)
	}
}

func TestAFileThatShrinksFailsTheArchive(t *testing.T) {
	w, err := NewWriter(io.Discard, "", time.Now())
	Must(t, err)
	Fails(t, w.Add(Entry{Name: "file", Size: 5}, strings.NewReader("four")), "file shrank")
}

func FuzzReadVisitsOnlyLocalNames(f *testing.F) {
	f.Add(sample(f))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = Read(bytes.NewReader(data), func(e Entry, _ io.Reader) error {
			Equal(t, e.Name+" is local", filepath.IsLocal(e.Name) && filepath.IsLocal(filepath.Join(filepath.Dir(e.Name), e.Link)), true)
			if e.Size > 1<<20 {
				return errors.New("too slow to fuzz")
			}
			return nil
		})
	})
}
