package lifecycle

import (
	"cmp"

	"github.com/firesteel/firesteel/api"
)

// planInstall fills in w, and says what it will do.
func (w *Work) planInstall(o Order, s State) (erased string) {
	install := o.Profile.Spec().Install
	w.Timeout, w.FirstBoot = cmp.Or(install.Timeout, defaultTimeout), o.Profile.ReportsFirstBoot(o.Machine)
	w.Rule = *cmp.Or(o.Machine.Disk, install.Disk, &api.DiskRule{})
	w.Disk = w.Rule
	// With the system's disk dead, or another added, the same rule could now pick one that holds data.
	if same := sameDisk(s.Installed); same != nil && w.Rule == s.InstalledBy && !namesOneDisk(&w.Rule) {
		w.Disk = *same
	}
	spec := o.Profile.Spec()
	w.Vendor, w.OwnBoot = o.Profile.UsesInstaller(), spec.Script != "" || install.Answers != "" || (spec.Boot != nil && (spec.Boot.Kernel != "" || len(spec.Boot.Initrd) > 0))
	erased = w.Disk.String()
	switch {
	case !w.Agent:
		erased = "whatever its installer picks"
		if !o.Profile.Mentions(o.Machine, "ReportURL") { // a second boot may well follow a good install
			w.MaxTries = 1
		}
	case install.WipeOtherDisks:
		erased += ", and all its other disks"
	}
	w.MaxTries = cmp.Or(install.Tries, w.MaxTries)
	return erased
}

func namesOneDisk(rule *api.DiskRule) bool { return rule != nil && rule.Serial+rule.WWN != "" }

// sameDisk is a rule for the very disk that was installed on, or nil if that cannot be told from others.
func sameDisk(installed *api.Installation) *api.DiskRule {
	if installed == nil || installed.Disk == nil || installed.Disk.Serial+installed.Disk.WWN == "" {
		return nil
	}
	return &api.DiskRule{Serial: installed.Disk.Serial, WWN: installed.Disk.WWN}
}

// planWipe prefers the disk that was installed on to a rule, which may have changed, or may now pick another.
func (w *Work) planWipe(o Order, installed *api.Installation) (erased string) {
	rule := o.Machine.Disk
	if rule == nil && o.Profile != nil && o.Profile.Spec().Install != nil {
		rule = o.Profile.Spec().Install.Disk
	}
	if !namesOneDisk(o.Machine.Disk) {
		rule = cmp.Or(sameDisk(installed), rule)
	}
	if w.AllDisks = o.AllDisks; w.AllDisks {
		return "all its disks"
	}
	w.Disk = *cmp.Or(rule, &api.DiskRule{})
	return w.Disk.String()
}
