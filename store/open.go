package store

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime/debug"
	"strconv"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/firesteel/firesteel/internal/durable"
	"github.com/firesteel/firesteel/internal/storeformat"
)

const format = storeformat.Current

const lockWait = 2 * time.Second

// ErrDamaged marks a file whose content is not a whole store.
var ErrDamaged = errors.New("is damaged")

// ErrNewer marks a file in a format that only a later release reads.
var ErrNewer = errors.New("is from a newer release")

// ErrInUse marks a file that another process has open for writing.
var ErrInUse = errors.New("is in use by another process")

// Open opens the store at path, and creates it if there is no such file. It checks an existing file first,
// and does not write to one that is damaged, in use, or in a newer format. On a read-only disk it opens too, and
// commits fail until that can be written.
func Open(path string) (*Store, error) {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		if err := durable.Create(path, func(file *os.File) error { return initialise(file, nil) }); err != nil {
			return nil, err
		}
	}
	if err := check(path); err != nil {
		return nil, err
	}
	s := &Store{path: path}
	err := s.attach(false)
	if s.awaitsDisk = errors.Is(err, syscall.EROFS); s.awaitsDisk {
		err = s.attach(true)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Store) attach(readOnly bool) error {
	db, err := bolt.Open(s.path, 0o600, &bolt.Options{Timeout: lockWait, FreelistType: bolt.FreelistMapType, ReadOnly: readOnly})
	if err != nil {
		return openError(s.path, err)
	}
	s.db = db
	return nil
}

// ensureWritable opens the file anew if it was on a read-only disk, and no longer is.
func (s *Store) ensureWritable() error {
	s.mu.RLock()
	awaitsDisk := s.awaitsDisk
	if s.mu.RUnlock(); !awaitsDisk {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.awaitsDisk {
		return nil
	}
	file, err := os.OpenFile(s.path, os.O_RDWR, 0)
	if err == nil {
		err = errors.Join(file.Close(), s.db.Close())
	}
	if err != nil {
		return err
	}
	if err := s.attach(false); err != nil {
		return errors.Join(err, s.attach(true))
	}
	s.awaitsDisk = false
	return nil
}

// OpenReadOnly checks and opens an existing store, for Load alone. Until it is closed, Open waits.
func OpenReadOnly(path string) (*Store, error) {
	if err := check(path); err != nil {
		return nil, err
	}
	s := &Store{path: path}
	if err := s.attach(true); err != nil {
		return nil, err
	}
	return s, nil
}

// initialise makes an empty file a store. fill may be nil.
func initialise(file *os.File, fill func(meta, records *bolt.Bucket) error) error {
	db, err := bolt.Open(file.Name(), 0o600, nil)
	if err != nil {
		return err
	}
	defer db.Close()
	return db.Update(func(tx *bolt.Tx) error {
		records, err := tx.CreateBucket(recordsBucket)
		if err != nil {
			return err
		}
		meta, err := tx.CreateBucket(metaBucket)
		if err == nil && fill != nil {
			err = fill(meta, records)
		}
		if err != nil {
			return err
		}
		return meta.Put(formatKey, []byte(strconv.Itoa(format)))
	})
}

func damaged(path string, cause any) error { return fmt.Errorf("%s %w (%v)", path, ErrDamaged, cause) }

func openError(path string, err error) error {
	errno, fromSystem := errors.AsType[syscall.Errno](err)
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return fmt.Errorf("%s %w; stop that one, or use another data folder", path, ErrInUse)
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("cannot open %s: %w; run as the file's owner", path, errno)
	case fromSystem:
		return fmt.Errorf("cannot open %s: %w", path, errno)
	}
	return damaged(path, err)
}

// recoverDamage is deferred. On a damaged page bbolt panics, or reads outside its mapping.
func recoverDamage(path string, err *error) {
	if cause := recover(); cause != nil {
		*err = damaged(path, cause)
	}
}

// Peek fails with ErrNewer or ErrInUse where Open would. It does not read the records, so it may miss damage.
func Peek(path string) error { return inspect(path, func(*bolt.Tx) error { return nil }) }

// check reads the whole file without writing.
func check(path string) error {
	return inspect(path, func(tx *bolt.Tx) error {
		fault := checkRecords(tx)
		if fault == nil {
			for found := range tx.Check() { // to its end, or it would outlive the transaction
				fault = cmp.Or(fault, found)
			}
		}
		return fault
	})
}

// inspect has findDamage look at a file whose pages and format are sound.
func inspect(path string, findDamage func(*bolt.Tx) error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer recoverDamage(path, &err)
	info, err := os.Stat(path)
	if err != nil {
		return openError(path, err)
	}
	if info.Size() == 0 {
		return damaged(path, "it is empty")
	}
	db, err := bolt.Open(path, 0o600, &bolt.Options{Timeout: lockWait, ReadOnly: true})
	if err != nil {
		return openError(path, err)
	}
	defer db.Close()
	return db.View(func(tx *bolt.Tx) error {
		if info.Size() < tx.Size() {
			return damaged(path, "it is cut short")
		}
		if err := checkPages(tx); err != nil {
			return damaged(path, err)
		}
		if err := checkFormat(path, tx); err != nil {
			return err
		}
		if fault := findDamage(tx); fault != nil {
			return damaged(path, fault)
		}
		return nil
	})
}

func checkRecords(tx *bolt.Tx) error {
	var sum uint64
	fault := tx.Bucket(recordsBucket).ForEach(func(key, value []byte) error {
		sum += storedChecksum(value)
		_, err := decodeRecord(key, value)
		return err
	})
	if fault != nil {
		return fault
	}
	if sum != tx.Bucket(metaBucket).Sequence() {
		return errors.New("records are missing")
	}
	return nil
}

func checkFormat(path string, tx *bolt.Tx) error {
	found := 0
	if meta := tx.Bucket(metaBucket); meta != nil {
		found, _ = strconv.Atoi(string(meta.Get(formatKey)))
	}
	switch {
	case found > format:
		return fmt.Errorf("%s %w: it has format %d, and this firesteel reads up to %d; run the release that wrote it", path, ErrNewer, found, format)
	case found < 1 || tx.Bucket(recordsBucket) == nil:
		return damaged(path, "it holds no firesteel store")
	}
	return nil
}
