package inventory

import (
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/catalogue"
	"github.com/firesteel/firesteel/profiles"
	"github.com/firesteel/firesteel/server/internal/lifecycle"
	"github.com/firesteel/firesteel/server/internal/pki"
	"github.com/firesteel/firesteel/store"
)

// record is a resource as it is stored, under the key KIND/name. A change to it, or to the JSON of a
// resource, that older data does not fit needs a new store format.
type record struct {
	Revision uint64          `json:"revision"`
	Time     time.Time       `json:"time,omitzero"` // of a profile's revision
	Spec     json.RawMessage `json:"spec,omitempty"`
	Sealed   []byte          `json:"sealed,omitempty"`   // a Secret's spec, in AES-256-GCM, bound to its key
	Password []byte          `json:"password,omitempty"` // a BMC's, likewise
}

// Beside the resources, the store holds a lifecycle.State under State/name, the earlier revisions of a
// profile under Retired/name/VERSION, a cluster's sealed keys under Keys/name, the sealed configs of a
// machine's owner under Configs/name, and the view's tables.
const (
	statePrefix   = "State/"
	retiredPrefix = "Retired/"
	keysPrefix    = "Keys/"
	configsPrefix = "Configs/"
)

func retiredKey(pin lifecycle.Pin) string {
	return fmt.Sprintf("%s%s/%020d", retiredPrefix, nameKey(pin.Name), pin.Version)
}

func recordKey(meta *api.Meta) string { return string(meta.Kind) + "/" + nameKey(meta.Name) }

// ErrWrongKey means that the stored Secrets and passwords were sealed with another key.
var ErrWrongKey = errors.New("is not the key that the stored Secrets were encrypted with")

// Sealer returns the cipher for a key of 32 bytes in hex.
func Sealer(key string) (cipher.AEAD, error) {
	raw, err := hex.DecodeString(key)
	if err != nil || len(raw) != 32 {
		return nil, errors.New("does not hold 64 hex digits")
	}
	block, err := aes.NewCipher(raw)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// HasSecrets reports whether any record needs the key.
func HasSecrets(backend store.Backend) (found bool, err error) {
	_, err = backend.Load(func(r store.Record) error {
		var stored record
		found = found || (json.Unmarshal(r.Data, &stored) == nil && len(stored.Sealed)+len(stored.Password) > 0)
		return nil
	})
	return found, err
}

// records is what the plan changes in the store.
func (p *plan) records(sealer cipher.AEAD) (changes []store.Change, err error) {
	add := func(key string, entry *Entry) {
		change := store.Change{Key: key}
		if entry != nil && err == nil {
			change.Data, err = encode(key, entry, sealer)
		}
		changes = append(changes, change)
	}
	for _, e := range p.edits {
		add(recordKey(cmp.Or(e.after, e.before).Resource.Metadata()), e.after)
	}
	for key, entry := range p.retirements {
		add(key, entry)
	}
	for _, m := range p.draft.moves { // of two for one key, the store keeps the later
		change := store.Change{Key: statePrefix + nameKey(m.machine.Name)}
		if m.State != lifecycle.New && err == nil {
			change.Data, err = json.Marshal(m.State)
		}
		changes = append(changes, change)
	}
	for key, data := range p.draft.rows {
		changes = append(changes, store.Change{Key: key, Data: data})
	}
	for key, keys := range p.draft.newKeys {
		changes = append(changes, store.Change{Key: key, Data: seal(key, keys, sealer)})
	}
	for key, configs := range p.draft.newConfigs {
		changes = append(changes, store.Change{Key: key, Data: seal(key, configs, sealer)})
	}
	return changes, err
}

// seal gives nil for nil.
func seal[T any](key string, value *T, sealer cipher.AEAD) []byte {
	if value == nil {
		return nil
	}
	plain, _ := json.Marshal(value) // neither holds anything that JSON cannot
	data, _ := json.Marshal(record{Sealed: sealer.Seal(nil, nil, plain, []byte(key))})
	return data
}

func unseal[T any](r store.Record, sealer cipher.AEAD) (value *T, err error) {
	var stored record
	if json.Unmarshal(r.Data, &stored) == nil {
		if stored.Spec, err = sealer.Open(nil, nil, stored.Sealed, []byte(r.Key)); err != nil {
			return nil, ErrWrongKey
		}
	}
	if json.Unmarshal(stored.Spec, &value) != nil {
		return nil, fmt.Errorf("cannot read the record %q", r.Key)
	}
	return value, nil
}

func encode(key string, entry *Entry, sealer cipher.AEAD) ([]byte, error) {
	stored, resource := record{Revision: entry.Revision, Time: entry.time}, entry.Resource
	if password := passwordOf(machineIn(entry)); password != "" {
		stored.Password, resource = sealer.Seal(nil, nil, []byte(password), []byte(key)), WithPassword(machineIn(entry), "")
	}
	var err error
	if stored.Spec, err = json.Marshal(resource); err != nil {
		return nil, err
	}
	if resource.Metadata().Kind == api.KindSecret {
		stored.Spec, stored.Sealed = nil, sealer.Seal(nil, nil, stored.Spec, []byte(key))
	}
	return json.Marshal(stored)
}

// restore adds a stored record to a view that is being loaded.
func (v *View) restore(r store.Record, config Config) error {
	if name, ok := strings.CutPrefix(r.Key, statePrefix); ok {
		var state lifecycle.State
		if err := json.Unmarshal(r.Data, &state); err != nil {
			return fmt.Errorf("cannot read the record %q: %w", r.Key, err)
		}
		v.setState(name, state)
		return nil
	}
	if name, ok := strings.CutPrefix(r.Key, keysPrefix); ok {
		keys, err := unseal[pki.Keys](r, config.Sealer)
		v.keys.Set(name, keys)
		return err
	}
	if name, ok := strings.CutPrefix(r.Key, configsPrefix); ok {
		configs, err := unseal[OwnerConfigs](r, config.Sealer)
		v.configs.Set(name, configs)
		return err
	}
	for _, restore := range []func(string, []byte) (bool, error){v.pools.restore, v.clusters.restore, v.recipes.restore} {
		if ours, err := restore(r.Key, r.Data); err != nil {
			return fmt.Errorf("cannot read the record %q: %w", r.Key, err)
		} else if ours {
			return nil
		}
	}
	kind, _, _ := strings.Cut(r.Key, "/")
	if kind+"/" == retiredPrefix {
		// The record's own version is that of the commit which retired it.
		r.Version, _ = strconv.ParseUint(path.Base(r.Key), 10, 64)
		entry, err := decode(api.KindProfile, r, config)
		v.retired.Set(r.Key, entry)
		return err
	}
	entry, err := decode(api.Kind(kind), r, config)
	if err == nil {
		v.put(entry)
	}
	return err
}

func decode(kind api.Kind, r store.Record, config Config) (*Entry, error) {
	entry, sealer := &Entry{Resource: kind.New(), Version: r.Version}, config.Sealer
	var stored record
	if err := json.Unmarshal(r.Data, &stored); err != nil || entry.Resource == nil {
		return nil, fmt.Errorf("cannot read the record %q", r.Key)
	}
	if stored.Sealed != nil {
		var err error
		if stored.Spec, err = sealer.Open(nil, nil, stored.Sealed, []byte(r.Key)); err != nil {
			return nil, ErrWrongKey
		}
	}
	if err := json.Unmarshal(stored.Spec, entry.Resource); err != nil {
		return nil, fmt.Errorf("cannot read the record %q: %w", r.Key, err)
	}
	if machine := machineIn(entry); stored.Password != nil && machine != nil && machine.BMC != nil {
		password, err := sealer.Open(nil, nil, stored.Password, []byte(r.Key))
		if err != nil {
			return nil, ErrWrongKey
		}
		machine.BMC.Password = string(password)
	}
	entry.Revision = stored.Revision
	if profile, ok := entry.Resource.(*api.Profile); ok {
		entry.setProfile(profiles.NewIn(catalogue.HandleOf(config.Catalogue), profile), stored.Time)
	}
	return entry, nil
}
