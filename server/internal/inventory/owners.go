package inventory

import (
	"sync"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/profiles"
)

// OwnerConfigs is what the owner of a machine has it installed with. It never changes, and is stored sealed until the claim ends.
type OwnerConfigs struct {
	Format api.ConfigFormat `json:"format,omitempty"`
	Texts  []string         `json:"texts,omitempty"`

	derived derivedProfiles
}

// profile is base with the configs. Either may be nil.
func (c *OwnerConfigs) profile(base *profiles.Profile) *profiles.Profile {
	if c == nil || base == nil {
		return base
	}
	return c.derived.of(base, func() *profiles.Profile { return base.ForOwner(c.Format, c.Texts) })
}

// derivedProfiles gives the same pointer at each call, since that is what renderings are cached by.
type derivedProfiles struct {
	mu     sync.Mutex
	byBase map[*profiles.Profile]*profiles.Profile
}

const maxDerived = 16

func (d *derivedProfiles) of(base *profiles.Profile, derive func() *profiles.Profile) *profiles.Profile {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.byBase[base] == nil {
		if len(d.byBase)%maxDerived == 0 {
			d.byBase = map[*profiles.Profile]*profiles.Profile{}
		}
		d.byBase[base] = derive()
	}
	return d.byBase[base]
}

// Claimed returns the machine that owner has, or nil.
func (v *View) Claimed(owner string) *api.Machine {
	for machine := range v.group(ownerGroup(owner)) {
		return machine
	}
	return nil
}

func ownerGroup(owner string) string { return "owner " + owner + " " }

// configsOf returns nil for a machine without an owner.
func (v *View) configsOf(machine string) *OwnerConfigs {
	configs, _ := v.configs.Get(nameKey(machine))
	return configs
}

// SetConfigs gives a machine those of its new owner. They go when it loses that.
func (d *Draft) SetConfigs(machine string, configs *OwnerConfigs) {
	if d.newConfigs[configsPrefix+nameKey(machine)] = configs; configs == nil {
		d.configs.Delete(nameKey(machine))
	} else {
		d.configs.Set(nameKey(machine), configs)
	}
}
