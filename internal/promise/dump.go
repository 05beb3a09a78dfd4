package promise

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	bolt "go.etcd.io/bbolt"
)

// Dump returns a bbolt file as text, and knows nothing of package store. Its lines, with tabs between the fields, are
//
//	bucket  "NAME"  SEQUENCE
//	"KEY"   HEX     JSON
//
// where a value is the bytes of HEX and then JSON, so that a record can be read behind its binary header.
func Dump(path string) ([]byte, error) {
	db, err := bolt.Open(path, 0o600, &bolt.Options{ReadOnly: true})
	if err != nil {
		return nil, err
	}
	defer db.Close()
	var text bytes.Buffer
	err = db.View(func(tx *bolt.Tx) error {
		return tx.ForEach(func(name []byte, bucket *bolt.Bucket) error {
			fmt.Fprintf(&text, "bucket\t%q\t%d\n", name, bucket.Sequence())
			return bucket.ForEach(func(key, value []byte) error {
				if bucket.Bucket(key) != nil {
					return fmt.Errorf("%s: a dump cannot hold the nested bucket %q", path, key)
				}
				start := startOfJSON(value)
				fmt.Fprintf(&text, "%q\t%x\t%s\n", key, value[:start], value[start:])
				return nil
			})
		})
	})
	return text.Bytes(), err
}

func startOfJSON(value []byte) int {
	for start := range value {
		if rest := value[start:]; rest[0] > ' ' && json.Valid(rest) && !bytes.Contains(rest, []byte("\n")) {
			return start
		}
	}
	return len(value)
}

// Rebuild makes the bbolt file of which dump is the Dump.
func Rebuild(path string, dump []byte) error {
	db, err := bolt.Open(path, 0o600, &bolt.Options{NoSync: true})
	if err != nil {
		return err
	}
	defer db.Close()
	return db.Update(func(tx *bolt.Tx) (err error) {
		var bucket *bolt.Bucket
		for line := range strings.Lines(string(dump)) {
			switch fields := strings.SplitN(strings.TrimSuffix(line, "\n"), "\t", 3); {
			case len(fields) == 3 && fields[0] == "bucket":
				bucket, err = addBucket(tx, fields[1], fields[2])
			case len(fields) == 3 && bucket != nil:
				err = addValue(bucket, fields[0], fields[1], fields[2])
			default:
				err = strconv.ErrSyntax
			}
			if err != nil {
				return fmt.Errorf("the dump's line %.80q: %w", line, err)
			}
		}
		return nil
	})
}

func addBucket(tx *bolt.Tx, quotedName, sequence string) (*bolt.Bucket, error) {
	name, err := strconv.Unquote(quotedName)
	if err != nil {
		return nil, err
	}
	number, err := strconv.ParseUint(sequence, 10, 64)
	if err != nil {
		return nil, err
	}
	bucket, err := tx.CreateBucket([]byte(name))
	if err != nil {
		return nil, err
	}
	return bucket, bucket.SetSequence(number)
}

func addValue(bucket *bolt.Bucket, quotedKey, hexHeader, text string) error {
	key, err := strconv.Unquote(quotedKey)
	if err != nil {
		return err
	}
	header, err := hex.DecodeString(hexHeader)
	if err != nil {
		return err
	}
	return bucket.Put([]byte(key), append(header, text...))
}
