package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	bolt "go.etcd.io/bbolt"

	. "github.com/firesteel/firesteel/internal/testkit"
)

func open(t *testing.T, path string) *Store {
	t.Helper()
	s, err := Open(path)
	Must(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

func contents(t *testing.T, s *Store) string {
	t.Helper()
	var text strings.Builder
	version, err := s.Load(func(r Record) error {
		fmt.Fprintf(&text, "%s=%s@%d ", r.Key, r.Data, r.Version)
		return nil
	})
	Must(t, err)
	return fmt.Sprintf("%sversion %d", &text, version)
}

func TestCommitsAreWholeConditionalAndKept(t *testing.T) {
	path := filepath.Join(t.TempDir(), "db")
	s := open(t, path)
	Must(t, s.Commit(context.Background(), 0, []Change{{"b", []byte("1")}, {"a", []byte("2")}, {"c", []byte("3")}}))
	Must(t, s.Commit(context.Background(), 1, []Change{{"b", nil}, {"c", []byte("4")}}))
	Equal(t, "a stale commit", s.Commit(context.Background(), 1, []Change{{"a", nil}}), ErrConflict)
	Fails(t, s.Commit(context.Background(), 2, []Change{{"a", nil}, {strings.Repeat("z", 1<<16), []byte("x")}}), "key too large")
	Must(t, s.Close())
	Equal(t, "after opening again", contents(t, open(t, path)), "a=2@1 c=4@2 version 2")

	info, err := os.Stat(path)
	Must(t, err)
	Equal(t, "mode", info.Mode(), 0o600)
}

func TestASecondProcessIsTold(t *testing.T) {
	path := filepath.Join(t.TempDir(), "db")
	open(t, path)
	_, err := Open(path)
	Fails(t, err, path, "in use by another process")
}

func TestASnapshotOfAnOpenStoreOpens(t *testing.T) {
	s := open(t, filepath.Join(t.TempDir(), "db"))
	Must(t, s.Commit(context.Background(), 0, []Change{{"a", []byte("1")}}))
	snapshot, err := s.Snapshot()
	Must(t, err)
	path := filepath.Join(t.TempDir(), "copy")
	WriteFile(t, path, string(snapshot))
	Equal(t, "the copy", contents(t, open(t, path)), "a=1@1 version 1")
}

func filledFile(t *testing.T) (data []byte, want string) {
	t.Helper()
	s := open(t, filepath.Join(t.TempDir(), "db"))
	var changes []Change
	for i := range 300 {
		changes = append(changes, Change{fmt.Sprint("key", i), fmt.Appendf(nil, "value%0100d", i)})
	}
	Must(t, s.Commit(context.Background(), 0, changes))
	data, err := s.Snapshot()
	Must(t, err)
	return data, contents(t, s)
}

// openDamaged returns the store's contents or the error, and checks that a refused file was left alone.
func openDamaged(t *testing.T, data []byte) (string, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "db")
	WriteFile(t, path, string(data))
	s, err := Open(path)
	if err == nil {
		defer s.Close()
		return contents(t, s), nil
	}
	after, _ := os.ReadFile(path)
	Equal(t, "the file is untouched", bytes.Equal(after, data), true)
	return "", err
}

func TestADamagedFileIsRefusedUntouched(t *testing.T) {
	whole, want := filledFile(t)
	for name, data := range map[string][]byte{
		"empty":         {},
		"not a store":   bytes.Repeat([]byte("text\n"), 9000),
		"cut short":     whole[:len(whole)/2],
		"a changed bit": bytes.Replace(whole, []byte("value00000"), []byte("value00001"), 1),
	} {
		_, err := openDamaged(t, data)
		Equal(t, name+": "+fmt.Sprint(err), errors.Is(err, ErrDamaged), true)
	}
	page, refused := os.Getpagesize(), 0
	for start := 2 * page; start < len(whole); start += page {
		for _, filler := range []byte{0, 0xa5} {
			data := bytes.Clone(whole)
			copy(data[start:], bytes.Repeat([]byte{filler}, page))
			if got, err := openDamaged(t, data); errors.Is(err, ErrDamaged) {
				refused++
			} else { // the page was free
				Equal(t, fmt.Sprint("with page ", start/page, " lost: ", err), got == want, true)
			}
		}
	}
	Equal(t, "any lost page was noticed", refused > 0, true)
}

func TestADamagedPageHeaderIsRefusedOrHarmless(t *testing.T) {
	whole, want := filledFile(t)
	for start := 2 * os.Getpagesize(); start < len(whole); start += os.Getpagesize() {
		for name, damage := range map[string]func(page []byte){
			"fewer items":     func(page []byte) { order.PutUint16(page[10:], order.Uint16(page[10:])/2) },
			"too many items":  func(page []byte) { order.PutUint16(page[10:], 0xffff) },
			"a huge overflow": func(page []byte) { order.PutUint32(page[12:], 0x7f000000) },
			"its own child":   func(page []byte) { copy(page[24:32], page[:8]) },
		} {
			data := bytes.Clone(whole)
			damage(data[start:])
			got, err := openDamaged(t, data)
			Equal(t, fmt.Sprint(name, " at ", start, ": ", err), errors.Is(err, ErrDamaged) || got == want, true)
		}
	}
}

func TestAHugeEntryInASmallBucketIsRefusedUnread(t *testing.T) {
	whole, _ := filledFile(t)
	// The sizes of the key and of the value come just before the key.
	sizes := func(key, value uint32) []byte {
		return append(order.AppendUint32(order.AppendUint32(nil, key), value), formatKey...)
	}
	for _, damaged := range [][]byte{sizes(1<<30, 1), sizes(6, 1<<30)} {
		_, err := openDamaged(t, bytes.ReplaceAll(whole, sizes(6, 1), damaged))
		Fails(t, err, "is damaged", "runs past its end")
	}
}

func TestAFileThatCannotBeOpenedIsNotCalledDamaged(t *testing.T) {
	path := filepath.Join(t.TempDir(), "db")
	Must(t, os.Symlink("on-a-disk-that-is-not-mounted", path))
	_, err := Open(path)
	Fails(t, err, "cannot open")
	Equal(t, "damaged", errors.Is(err, ErrDamaged), false)
	_, err = os.Stat(path)
	Equal(t, "no new store took its place", os.IsNotExist(err), true)
}

func TestANewerFormatIsRefusedUntouched(t *testing.T) {
	s := open(t, filepath.Join(t.TempDir(), "db"))
	Must(t, s.db.Update(func(tx *bolt.Tx) error {
		Equal(t, "this format", string(tx.Bucket(metaBucket).Get(formatKey)), "1")
		return tx.Bucket(metaBucket).Put(formatKey, []byte("2"))
	}))
	data, err := s.Snapshot()
	Must(t, err)
	_, err = openDamaged(t, data)
	Fails(t, err, "has format 2", "newer release")
}

func TestASnapshotOfADamagedFileFails(t *testing.T) {
	path := filepath.Join(t.TempDir(), "db")
	s, err := Open(path)
	Must(t, err)
	defer s.Close()
	Must(t, s.Commit(context.Background(), 0, []Change{{Key: "a", Data: []byte("marker")}}))
	sound, err := s.Snapshot()
	Must(t, err)
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	Must(t, err)
	defer file.Close()
	_, err = file.WriteAt([]byte("X"), int64(bytes.Index(sound, []byte("marker"))))
	Must(t, err)
	_, err = s.Snapshot()
	Fails(t, err, "is damaged", "fails its checksum")
}
