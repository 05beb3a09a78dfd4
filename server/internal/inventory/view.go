package inventory

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"net/netip"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/btree"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/suggest"
	"github.com/firesteel/firesteel/profiles"
	"github.com/firesteel/firesteel/server/internal/lifecycle"
	"github.com/firesteel/firesteel/server/internal/pki"
)

// Entry is a stored resource. Nothing in it changes once it is in a view.
type Entry struct {
	// Resource has no revision, and only a profile a status. A Secret has its values, and a BMC its password.
	Resource api.Resource
	Revision uint64
	// Version is that of the commit which wrote it. Unlike Revision, it does not start again after a delete.
	Version uint64

	// The rest is for a profile.
	profile *profiles.Profile
	time    time.Time
	digest  [sha256.Size]byte // tells whether two revisions are alike

	clusterKeys func() (*pki.Keys, error) // reads a Secret as an existing cluster's
}

func (e *Entry) setProfile(profile *profiles.Profile, written time.Time) {
	text, _ := json.Marshal(profile.Spec()) // it holds nothing that JSON cannot
	e.Resource, e.profile, e.time, e.digest = profile.Spec(), profile, written, sha256.Sum256(text)
}

// View is the inventory at one moment. It never changes, and is read without a lock.
type View struct {
	version        uint64
	secretsVersion uint64
	byName         map[api.Kind]*btree.Map[string, *Entry] // in lower case
	byMAC          *btree.Map[uint64, *api.Machine]
	byAddress      *btree.Map[uint32, *api.Machine]
	byBMC          *btree.Map[string, *api.Machine]
	states         *btree.Map[string, lifecycle.State] // of the machines that have had any other than lifecycle.New
	retired        *btree.Map[string, *Entry]          // by record key: the earlier revisions of profiles
	groups         *btree.Map[string, string]          // machines' names, by pool, by cluster and by owner
	pools          table[lifecycle.PoolState]
	clusters       table[lifecycle.ClusterState]
	recipes        table[*recipe]                    // by ID
	keys           *btree.Map[string, *pki.Keys]     // by cluster
	configs        *btree.Map[string, *OwnerConfigs] // by machine

	copying sync.Mutex // a tree's Copy writes to it, though to nothing that readers use
}

func newView() *View {
	v := &View{
		byName: map[api.Kind]*btree.Map[string, *Entry]{}, byMAC: btree.NewMap[uint64, *api.Machine](0),
		byAddress: btree.NewMap[uint32, *api.Machine](0),
		byBMC:     btree.NewMap[string, *api.Machine](0), states: btree.NewMap[string, lifecycle.State](0), retired: btree.NewMap[string, *Entry](0),
		groups: btree.NewMap[string, string](0), keys: btree.NewMap[string, *pki.Keys](0), configs: btree.NewMap[string, *OwnerConfigs](0),
		pools: newTable[lifecycle.PoolState]("PoolState/"), clusters: newTable[lifecycle.ClusterState]("ClusterState/"), recipes: newTable[*recipe]("Recipe/"),
	}
	for _, kind := range api.Kinds() {
		v.byName[kind] = btree.NewMap[string, *Entry](0)
	}
	return v
}

// draft returns the next view, to be changed before it is published. The two share all that stays the
// same, so that a write does not slow down with the size of the fleet.
func (v *View) draft() *View {
	v.copying.Lock()
	defer v.copying.Unlock()
	next := &View{
		version: v.version + 1, secretsVersion: v.secretsVersion, byName: maps.Clone(v.byName), byMAC: v.byMAC.Copy(),
		byAddress: v.byAddress.Copy(), byBMC: v.byBMC.Copy(), states: v.states.Copy(), retired: v.retired.Copy(),
		groups: v.groups.Copy(), keys: v.keys.Copy(), configs: v.configs.Copy(), pools: v.pools.copy(), clusters: v.clusters.copy(), recipes: v.recipes.copy(),
	}
	for kind, tree := range v.byName {
		next.byName[kind] = tree.Copy()
	}
	return next
}

func nameKey(name string) string { return strings.ToLower(name) }

func macKey(mac api.MAC) uint64 {
	return uint64(binary.BigEndian.Uint16(mac[:]))<<32 | uint64(binary.BigEndian.Uint32(mac[2:]))
}

func addressKey(address netip.Addr) uint32 { return binary.BigEndian.Uint32(address.AsSlice()) }

// Get returns the resource of that kind and name, or nil.
func (v *View) Get(kind api.Kind, name string) *Entry {
	entry, _ := v.byName[kind].Get(nameKey(name))
	return entry
}

// NotFound says that there is no such resource, and which one may have been meant.
func (v *View) NotFound(kind api.Kind, name string) string {
	names := func(yield func(string) bool) {
		for entry := range v.After(kind, "") {
			if !yield(entry.Resource.Metadata().Name) {
				return
			}
		}
	}
	return fmt.Sprintf("there is no %s %.253q%s", kind.Singular(), name, suggest.Hint(name, names))
}

// After yields the resources of a kind whose names come after name, in order.
func (v *View) After(kind api.Kind, name string) iter.Seq[*Entry] {
	return func(yield func(*Entry) bool) {
		v.byName[kind].Ascend(nameKey(name)+"\x00", func(_ string, entry *Entry) bool { return yield(entry) })
	}
}

// Machines yields every machine, in the order of their names.
func (v *View) Machines() iter.Seq[*api.Machine] { return each[*api.Machine](v, api.KindMachine) }

// Profiles yields every profile, in the order of their names.
func (v *View) Profiles() iter.Seq[*profiles.Profile] {
	return func(yield func(*profiles.Profile) bool) {
		v.byName[api.KindProfile].Scan(func(_ string, entry *Entry) bool { return yield(entry.profile) })
	}
}

func (v *View) usersOf(profile string) (names []string) {
	for machine := range v.Machines() {
		if strings.EqualFold(v.ProfileName(machine), profile) {
			names = append(names, machine.Name)
		}
	}
	return names
}

// OtherOwner returns a machine, other than the one of that name, that has a port of hardware, or nil. The hardware
// is then that machine, or one of the two has a mistyped MAC.
func (v *View) OtherOwner(name string, hardware *api.Hardware) (*api.Machine, api.MAC) {
	for _, nic := range cmp.Or(hardware, &api.Hardware{}).NICs {
		if owner := v.Owner(nic.MAC); owner != nil && owner.Name != name {
			return owner, nic.MAC
		}
	}
	return nil, api.MAC{}
}

// Count is how many resources of a kind there are.
func (v *View) Count(kind api.Kind) int { return v.byName[kind].Len() }

// Owner returns the machine that has mac, or nil.
func (v *View) Owner(mac api.MAC) *api.Machine {
	machine, _ := v.byMAC.Get(macKey(mac))
	return machine
}

// ReservedFor returns the machine that has address as its reservation, or nil.
func (v *View) ReservedFor(address netip.Addr) *api.Machine {
	if !address.Is4() {
		return nil
	}
	machine, _ := v.byAddress.Get(addressKey(address))
	return machine
}

// FindMachine returns the machine of that name or, failing that, of that MAC, or nil.
func (v *View) FindMachine(nameOrMAC string) *api.Machine {
	if entry := v.Get(api.KindMachine, nameOrMAC); entry != nil {
		return entry.Resource.(*api.Machine)
	}
	if mac, err := api.ParseMAC(nameOrMAC); err == nil {
		return v.Owner(mac)
	}
	return nil
}

// Profile returns the profile of that name, or nil.
func (v *View) Profile(name string) *profiles.Profile {
	if entry := v.Get(api.KindProfile, name); entry != nil {
		return entry.profile
	}
	return nil
}

// Secret returns one value of a Secret.
func (v *View) Secret(name, key string) (string, error) {
	entry := v.Get(api.KindSecret, name)
	if entry == nil {
		return "", fmt.Errorf("there is no Secret %.60q", name)
	}
	data := entry.Resource.(*api.Secret).Data
	value, ok := data[key]
	if !ok {
		return "", fmt.Errorf("the Secret %q has no key %.60q%s", name, key, suggest.Hint(key, maps.Keys(data)))
	}
	return value, nil
}

// SecretsVersion changes whenever any Secret does.
func (v *View) SecretsVersion() uint64 { return v.secretsVersion }

// put adds an entry to a draft, in the place of none.
func (v *View) put(entry *Entry) {
	meta := entry.Resource.Metadata()
	v.byName[meta.Kind].Set(nameKey(meta.Name), entry)
	switch resource := entry.Resource.(type) {
	case *api.Machine:
		for _, mac := range resource.MACs {
			v.byMAC.Set(macKey(mac), resource)
		}
		if resource.Address.Is4() {
			v.byAddress.Set(addressKey(resource.Address), resource)
		}
		if controller, system := bmcKey(resource); controller != "" {
			v.byBMC.Set(controller+system, resource)
		}
	case *api.Secret:
		v.secretsVersion = max(v.secretsVersion, entry.Version)
		entry.clusterKeys = sync.OnceValues(func() (*pki.Keys, error) { return pki.FromSecret(resource.Data) })
	}
}

// remove takes an entry out of a draft.
func (v *View) remove(entry *Entry) {
	meta := entry.Resource.Metadata()
	v.byName[meta.Kind].Delete(nameKey(meta.Name))
	switch resource := entry.Resource.(type) {
	case *api.Machine:
		for _, mac := range resource.MACs {
			v.byMAC.Delete(macKey(mac))
		}
		if resource.Address.Is4() {
			v.byAddress.Delete(addressKey(resource.Address))
		}
		controller, system := bmcKey(resource)
		v.byBMC.Delete(controller + system)
	case *api.Secret:
		v.secretsVersion = v.version
	}
}
