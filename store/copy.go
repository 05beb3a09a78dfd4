package store

import (
	"os"

	bolt "go.etcd.io/bbolt"

	"github.com/firesteel/firesteel/internal/durable"
)

// Copy makes a store at path, in the place of any file there, with the records and the versions of from.
func Copy(path string, from Backend) error {
	return durable.Replace(path, func(file *os.File) error {
		return initialise(file, func(meta, records *bolt.Bucket) error {
			var sum uint64
			records.FillPercent = 1 // the keys come in order
			version, err := from.Load(func(r Record) error {
				value := encodeRecord([]byte(r.Key), r.Version, r.Data)
				sum += storedChecksum(value)
				return records.Put([]byte(r.Key), value)
			})
			if err != nil {
				return err
			}
			if err := meta.SetSequence(sum); err != nil {
				return err
			}
			return records.SetSequence(version)
		})
	})
}
