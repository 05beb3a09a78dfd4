package decision

import (
	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/server/internal/grub"
	"github.com/firesteel/firesteel/server/internal/matchbox/folder"
)

// Groups is a *folder.Folder.
type Groups interface {
	Names(mac string) bool
	Select(folder.Labels) *folder.Entry
	SelectsBy(keys ...string) string
}

// Matchbox is a further source for the machines that the inventory has no work for. The zero value is none.
type Matchbox struct {
	Groups Groups
	// AnswerAll has DHCP answer a MAC although neither a group nor a machine names it.
	AnswerAll bool
	// Discover is set where unknown machines are let in to be read.
	Discover bool
}

// ForFirmware extends d, the inventory's decision on mac, for DHCP. Which group wins is not known until iPXE
// sends its labels.
func (m Matchbox) ForFirmware(d Decision, mac api.MAC) Decision {
	switch {
	case m.Groups == nil:
	case d.Holds():
		d.because("that wins over the Matchbox folder")
	case d.Machine == nil && !m.AnswerAll && !m.Groups.Names(mac.String()):
		d.because("no Matchbox group names this MAC either; --matchbox-answer-all would answer it")
	default:
		d = d.handOver(mac)
	}
	return d
}

// ForRequest extends d for a request by HTTP. Like Matchbox, it answers whoever some other DHCP server has sent.
func (m Matchbox) ForRequest(d Decision, mac api.MAC, labels folder.Labels) Decision {
	if m.Groups == nil || d.Holds() {
		return m.ForFirmware(d, mac)
	}
	// A machine that was let in only to be read must not, at its next boot, meet a group that takes all comers.
	if m.Discover && mac != (api.MAC{}) {
		if invited := m.ForFirmware(d, mac); !invited.Matchbox {
			return invited
		}
	}
	group := m.Groups.Select(labels)
	if group == nil && d.Machine != nil {
		d.because("no Matchbox group matches it either")
		return d
	}
	if d = d.handOver(mac); group == nil {
		d.Action = api.ActionIgnore
		d.because("no group matches its labels")
	} else if key := m.unknownToGRUB(group, labels); key != "" {
		d.Action, d.Withheld = api.ActionIgnore, true
		d.because("GRUB cannot send the label %s, by which a group may mean to keep this machine from the group %q; "+
			"name its MAC in a group, or boot it by iPXE", key, group.File)
	} else {
		d.Group = group
		d.because("the group %q wins with the selector %s, and is served at every network boot", group.File, group.SelectorText())
	}
	return d
}

// unknownToGRUB names a label of Matchbox's iPXE script that our first config for GRUB lacks, where that could have
// picked another group than one that takes all comers.
func (m Matchbox) unknownToGRUB(group *folder.Entry, labels folder.Labels) string {
	if "by="+labels["by"] != grub.Mark || group.Wants["mac"] != "" {
		return ""
	}
	return m.Groups.SelectsBy("uuid", "hostname", "domain", "serial")
}

// Holds reports whether the inventory keeps the machine to itself. A group may install at every boot, so that
// goes for any machine that is, or may be, in use.
func (d *Decision) Holds() bool {
	return d.Machine != nil && (d.Machine.Profile != "" || d.Machine.Protected || d.State.IsMember() ||
		d.State.Phase != api.PhaseAvailable || d.State.Released || d.State.Work != nil)
}

// Uninvited adds that DHCP would not answer a MAC which the folder takes.
func (d *Decision) Uninvited() {
	d.because("no group or machine names this MAC, so only another DHCP server would send it here")
}

// Takes returns a group that would be served to one of macs, going by the MAC alone, where d is the inventory's decision.
func (m Matchbox) Takes(d Decision, macs []api.MAC) *folder.Entry {
	for _, mac := range macs {
		if group := m.ForRequest(d, mac, folder.Labels{"mac": mac.String()}).Group; group != nil {
			return group
		}
	}
	return nil
}

func (d *Decision) handOver(mac api.MAC) Decision {
	handed := Decision{Action: api.ActionLive, Machine: d.Machine, State: d.State, Loader: d.Loader, Matchbox: true}
	if d.Machine == nil {
		handed.because("no machine has the MAC %s, so the Matchbox folder decides", mac)
	} else {
		handed.because("%s belongs to machine %q, which has no profile, so the Matchbox folder decides", mac, d.Machine.Name)
	}
	return handed
}
