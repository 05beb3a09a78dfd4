package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	. "github.com/firesteel/firesteel/internal/testkit"
)

// Made-up bytes seldom pass for a store, so a sound file is cut and edited. Each edit is four bytes: a page,
// a place in it, and a value.
func FuzzAFileIsReadWholeOrLeftAlone(f *testing.F) {
	path := filepath.Join(f.TempDir(), "store")
	recordsOf := func(t testing.TB, s *Store) string {
		var all []byte
		_, err := s.Load(func(r Record) error {
			all = append(fmt.Appendf(all, "\n%s %d ", r.Key, r.Version), r.Data...)
			return nil
		})
		Must(t, err)
		return string(all)
	}
	s, err := Open(path)
	Must(f, err)
	var committed []string // bbolt takes a damaged last commit for one that was cut off
	for version := range uint64(2) {
		var changes []Change
		for i := range 12 {
			changes = append(changes, Change{Key: fmt.Sprint(version, "/", i), Data: bytes.Repeat([]byte{'a'}, i*i*4)})
		}
		Must(f, s.Commit(context.Background(), version, changes))
		committed = append(committed, recordsOf(f, s))
	}
	sound, err := s.Snapshot()
	Must(f, errors.Join(err, s.Close()))
	pageSize := os.Getpagesize()
	f.Add([]byte{}, uint16(0))
	f.Add([]byte{}, uint16(5000))
	f.Add([]byte("9\x00\x16\x01"), uint16(0)) // a key that runs past its page
	for page := range byte(len(sound) / pageSize) {
		f.Add([]byte{page, 0, 10, 1, page, 0, 24, 3}, uint16(0))
	}
	f.Fuzz(func(t *testing.T, edits []byte, cut uint16) {
		data := slices.Clone(sound)
		for ; len(edits) >= 4; edits = edits[4:] {
			data[(int(edits[0])*pageSize+(int(edits[1])<<8|int(edits[2]))%pageSize)%len(data)] = edits[3]
		}
		data = data[:max(0, len(data)-int(cut))]
		// A new file, since some file systems flush one that was emptied and written again.
		Must(t, os.Remove(path))
		Must(t, os.WriteFile(path, data, 0o600))
		s, err := Open(path)
		if err == nil {
			defer s.Close()
			Equal(t, "the records are those of a commit", slices.Contains(committed, recordsOf(t, s)), true)
			return
		}
		Equal(t, "the kind of "+err.Error()+" is known", errors.Is(err, ErrDamaged) || errors.Is(err, ErrNewer), true)
		after, err := os.ReadFile(path)
		Must(t, err)
		Equal(t, "the file is untouched", bytes.Equal(after, data), true)
	})
}
