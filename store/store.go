// Package store says what a backend of versioned records does, and has the one in a bbolt file.
// A commit is atomic, and durable when it returns.
package store

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	bolt "go.etcd.io/bbolt"
)

// Store is an open file of records. It is safe for concurrent use.
type Store struct {
	path       string
	mu         sync.RWMutex // is taken for writing only to replace db, or to close it
	db         *bolt.DB
	awaitsDisk bool // db is read-only, since its disk was

	watching  sync.Mutex
	committed chan struct{} // closed at the next commit; nil if nobody waits
}

var (
	metaBucket    = []byte("meta")    // its sequence number is the sum of the records' checksums, which shows a lost one
	recordsBucket = []byte("records") // its sequence number is the store's version
	formatKey     = []byte("format")
)

// Load implements Backend.
func (s *Store) Load(visit func(Record) error) (version uint64, err error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	err = s.db.View(func(tx *bolt.Tx) error {
		defer release(tx)
		records := tx.Bucket(recordsBucket)
		version = records.Sequence()
		return records.ForEach(func(key, value []byte) error {
			record, err := decodeRecord(key, value)
			if err != nil {
				return err
			}
			return visit(record)
		})
	})
	return version, err
}

// Version implements Backend.
func (s *Store) Version(context.Context) (version uint64, err error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	err = s.db.View(func(tx *bolt.Tx) error {
		version = tx.Bucket(recordsBucket).Sequence()
		return nil
	})
	return version, err
}

// Watch implements Backend. A file keeps no history.
func (s *Store) Watch(ctx context.Context, after uint64) ([]Commit, error) {
	for {
		s.watching.Lock()
		if s.committed == nil {
			s.committed = make(chan struct{})
		}
		committed := s.committed
		s.watching.Unlock()
		if version, err := s.Version(ctx); err != nil || version > after {
			return nil, cmp.Or(err, ErrNoHistory)
		}
		select {
		case <-committed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (s *Store) wakeWatchers() {
	s.watching.Lock()
	defer s.watching.Unlock()
	if s.committed != nil {
		close(s.committed)
		s.committed = nil
	}
}

const largeCommit = 100 // changes

// Commit implements Backend. It waits for the disk even if ctx ends.
func (s *Store) Commit(_ context.Context, base uint64, changes []Change) error {
	defer s.wakeWatchers()
	if err := s.ensureWritable(); err != nil {
		return err
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.db.Update(func(tx *bolt.Tx) error {
		records := tx.Bucket(recordsBucket)
		if records.Sequence() != base {
			return ErrConflict
		}
		if len(changes) >= largeCommit {
			defer release(tx)
		}
		meta := tx.Bucket(metaBucket)
		sum := meta.Sequence()
		for _, change := range sortedByKey(changes) {
			key := []byte(change.Key)
			sum -= storedChecksum(records.Get(key))
			var err error
			if change.Data == nil {
				err = records.Delete(key)
			} else {
				value := encodeRecord(key, base+1, change.Data)
				sum += storedChecksum(value)
				err = records.Put(key, value)
			}
			if err != nil {
				return err
			}
		}
		if err := meta.SetSequence(sum); err != nil {
			return err
		}
		return records.SetSequence(base + 1)
	})
}

// sortedByKey matters to a large commit: bbolt splits pages only at its end, so that inserts in any other
// order take quadratic time.
func sortedByKey(changes []Change) []Change {
	return slices.SortedStableFunc(slices.Values(changes), func(a, b Change) int { return strings.Compare(a.Key, b.Key) })
}

// Snapshot returns a consistent copy of the file, unless its records were damaged since it was opened.
func (s *Store) Snapshot() (_ []byte, err error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer recoverDamage(s.path, &err)
	var snapshot bytes.Buffer
	err = s.db.View(func(tx *bolt.Tx) error {
		defer release(tx)
		if err := checkRecords(tx); err != nil {
			return damaged(s.path, err)
		}
		snapshot.Grow(int(tx.Size()))
		_, err := tx.WriteTo(&snapshot)
		return err
	})
	return snapshot.Bytes(), err
}

// Close releases the file.
func (s *Store) Close() error {
	defer s.wakeWatchers()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.awaitsDisk = false
	return s.db.Close()
}

// A stored value is a checksum, a version and the data. bbolt itself checks only its two meta pages.
const (
	checksumSize = 4
	headerSize   = checksumSize + 8
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(key, value []byte) uint32 {
	return crc32.Update(crc32.Checksum(key, castagnoli), castagnoli, value[checksumSize:])
}

func storedChecksum(value []byte) uint64 {
	if len(value) < checksumSize {
		return 0
	}
	return uint64(binary.BigEndian.Uint32(value))
}

func encodeRecord(key []byte, version uint64, data []byte) []byte {
	value := make([]byte, checksumSize, headerSize+len(data))
	value = append(binary.BigEndian.AppendUint64(value, version), data...)
	binary.BigEndian.PutUint32(value, checksum(key, value))
	return value
}

func decodeRecord(key, value []byte) (Record, error) {
	if len(value) < headerSize || binary.BigEndian.Uint32(value) != checksum(key, value) {
		return Record{}, fmt.Errorf("the record %.80q fails its checksum", key)
	}
	return Record{Key: string(key), Version: binary.BigEndian.Uint64(value[checksumSize:]), Data: value[headerSize:]}, nil
}
