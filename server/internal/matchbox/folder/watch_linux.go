package folder

import (
	"encoding/binary"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// watcher uses inotify directly. The kernel queues an event before the change's own system call returns, so
// a look-up that empties the queue sees every change made before it. A library's goroutine would be late.
type watcher struct {
	log        *slog.Logger
	descriptor int // -1 if there is none
	groups     int // the watch on groups/
	// ways holds each name that is passed on the way to groups/, or to a file that a link there leads to.
	ways   map[step]bool
	known  map[string]int // the watch on each folder of ways
	buffer [16 << 10]byte
	warned bool
}

type step struct {
	watch int
	name  string
}

const (
	entryEvents   = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVED_FROM | unix.IN_MOVED_TO | unix.IN_MASK_ADD
	contentEvents = entryEvents | unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_ATTRIB
	maxLinks      = 40
)

func newWatcher(log *slog.Logger) *watcher {
	w := &watcher{log: log}
	var err error
	if w.descriptor, err = unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC); err != nil {
		w.descriptor = -1
		w.warn(err)
	}
	return w
}

func (w *watcher) warn(err error) {
	if !w.warned {
		w.log.Warn("cannot watch the Matchbox folder, so a change to a group may take "+rescanEvery.String()+" to show; see the limits in /proc/sys/fs/inotify", "error", err)
	}
	w.warned = true
}

func (w *watcher) close() {
	if w.descriptor >= 0 {
		unix.Close(w.descriptor)
	}
	w.descriptor = -1
}

// reset forgets all ways, and watches the folder at path and the way to it.
func (w *watcher) reset(path string) {
	for _, watch := range w.known {
		_, _ = unix.InotifyRmWatch(w.descriptor, uint32(watch)) // it may have gone with its folder
	}
	w.ways, w.known = map[step]bool{}, map[string]int{}
	w.extend(path)
}

// extend watches the folder that is now at path too.
func (w *watcher) extend(path string) {
	w.follow(path, entryEvents)
	w.groups = w.watch(path, contentEvents)
}

// followLink watches the file that a link leads to, and the way there.
func (w *watcher) followLink(path string) { w.follow(path, contentEvents) }

func (w *watcher) watch(folder string, events uint32) int {
	if w.descriptor < 0 {
		return -1
	}
	watch, err := unix.InotifyAddWatch(w.descriptor, folder, events|unix.IN_ONLYDIR)
	if errors.Is(err, unix.ENOSPC) {
		w.warn(errors.New("there are too many watches"))
	} else if err == nil {
		w.known[folder] = watch
	}
	return watch
}

// follow resolves path as the kernel does, and notes each name on the way. The last is watched for the given events.
func (w *watcher) follow(path string, last uint32) {
	folder, rest := "/", strings.Split(path, "/")
	for links := 0; len(rest) > 0 && links < maxLinks; {
		name := rest[0]
		if rest = rest[1:]; name == "" || name == "." || name == ".." {
			folder = filepath.Join(folder, name)
			continue
		}
		events := uint32(entryEvents)
		if len(rest) == 0 {
			events = last
		}
		w.ways[step{w.watch(folder, events), name}] = true
		target, err := os.Readlink(filepath.Join(folder, name))
		if err != nil {
			folder = filepath.Join(folder, name)
			continue
		}
		if links, rest = links+1, append(strings.Split(target, "/"), rest...); filepath.IsAbs(target) {
			folder = "/"
		}
	}
}

// drain returns the names in groups/ that have changed, and whether any may have.
func (w *watcher) drain() (names map[string]bool, all bool) {
	for w.descriptor >= 0 {
		n, err := unix.Read(w.descriptor, w.buffer[:])
		if errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil {
			break
		}
		for events := w.buffer[:n]; len(events) > 0; {
			watch, mask := int(int32(binary.NativeEndian.Uint32(events))), binary.NativeEndian.Uint32(events[4:])
			end := unix.SizeofInotifyEvent + int(binary.NativeEndian.Uint32(events[12:]))
			name := strings.TrimRight(string(events[unix.SizeofInotifyEvent:end]), "\x00")
			all = all || mask&unix.IN_Q_OVERFLOW != 0 || w.ways[step{watch, name}]
			if events = events[end:]; watch == w.groups {
				if names == nil {
					names = map[string]bool{}
				}
				names[name] = true
			}
		}
		if n < len(w.buffer)-unix.SizeofInotifyEvent-unix.NAME_MAX-1 { // it had room for more, so all that came before is read
			break
		}
	}
	return names, all
}
