// Package drivers loads the kernel's modules for a machine's hardware, and waits for its disks.
package drivers

import (
	"io/fs"
	"log"
	"slices"
	"strings"
	"time"
)

const (
	pollInterval = 250 * time.Millisecond
	quietPeriod  = 3 * time.Second // without a new device, before the list counts as whole
	settleLimit  = 3 * time.Minute
)

// Loader loads each module once.
type Loader struct {
	sys     fs.FS
	index   *index
	insert  func(file, parameters string) error
	console *log.Logger

	tried map[string]bool // modules
	seen  map[string]bool // files in sys
}

// New takes /sys, a kernel's folder under /lib/modules, and the way to load a file from that.
func New(sys, modules fs.FS, insert func(file, parameters string) error, console *log.Logger) (*Loader, error) {
	index, err := readIndex(modules)
	return &Loader{sys, index, insert, console, map[string]bool{}, map[string]bool{}}, err
}

// Load loads the modules for a name or a hardware ID.
func (l *Loader) Load(id string) {
	for _, name := range l.index.resolve(id) {
		m := l.index.modules[name]
		if m == nil || l.tried[name] {
			continue
		}
		l.tried[name] = true
		for _, other := range slices.Concat(m.before, m.needs) {
			l.Load(other)
		}
		parameters := ""
		if name == "scsi_mod" {
			parameters = "scan=sync" // so that loading a controller's driver takes until its drives are found
		}
		if err := l.insert(m.file, parameters); err != nil {
			l.console.Printf("cannot load the driver %s: %v", name, err)
		}
		for _, other := range m.after {
			l.Load(other)
		}
	}
}

// Scan loads drivers for the devices that are new, and says whether there were any.
func (l *Loader) Scan() (changed bool) {
	for _, pattern := range []string{"bus/*/devices/*/modalias", "block/*/size"} {
		files, _ := fs.Glob(l.sys, pattern) // the patterns are sound
		for _, file := range files {
			if l.seen[file] {
				continue
			}
			l.seen[file], changed = true, true
			if !strings.HasSuffix(file, "modalias") {
				continue
			}
			if id, err := fs.ReadFile(l.sys, file); err == nil {
				l.Load(strings.TrimSpace(string(id)))
			}
		}
	}
	return changed
}

// Settle scans until no device has appeared for a while, and starting names none.
func (l *Loader) Settle(starting func() []string) {
	began, changed, told := time.Now(), time.Now(), false
	for {
		found, slow := l.Scan(), starting()
		overdue := time.Since(began) > settleLimit
		if found || len(slow) > 0 && !overdue {
			changed = time.Now()
		}
		// Slow drivers can use up the limit by themselves, so that alone ends no wait for new devices.
		if time.Since(changed) >= quietPeriod || time.Since(began) > 3*settleLimit {
			return
		}
		if len(slow) > 0 && !told && time.Since(began) > 5*quietPeriod {
			told = true
			l.console.Printf("waiting for %s", strings.Join(slow, ", "))
		}
		time.Sleep(pollInterval)
	}
}
