// Package store keeps versioned records in one bbolt file. A commit is atomic, and durable when it returns.
package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	bolt "go.etcd.io/bbolt"
)

// ErrConflict means that the store is no longer at the version that a commit was based on.
var ErrConflict = errors.New("the store has changed since it was read")

// Record is one value. Its Version is that of the commit which last wrote it.
type Record struct {
	Key     string
	Version uint64
	Data    []byte
}

// Change sets the record called Key, or deletes it if Data is nil.
type Change struct {
	Key  string
	Data []byte
}

// Backend is what a user of records needs of a Store.
type Backend interface {
	Load(visit func(Record) error) (version uint64, err error)
	Commit(base uint64, changes []Change) error
}

// Store is an open file of records. It is safe for concurrent use.
type Store struct {
	path       string
	mu         sync.RWMutex // is taken for writing only to replace db, or to close it
	db         *bolt.DB
	awaitsDisk bool // db is read-only, since its disk was
}

var (
	metaBucket    = []byte("meta")    // its sequence number is the sum of the records' checksums, which shows a lost one
	recordsBucket = []byte("records") // its sequence number is the store's version
	formatKey     = []byte("format")
)

// Load calls visit for each record, in the order of their keys, and returns the store's version.
// It does so with an error from visit too. A record's Data is valid only during the call.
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

const largeCommit = 100 // changes

// Commit makes all of the changes or none, if the store is at version base. It is then at base+1.
func (s *Store) Commit(base uint64, changes []Change) error {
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
