//go:build !linux

package folder

import "log/slog"

// watcher has no events to go by here, so every look-up reads all files.
type watcher struct{}

func newWatcher(*slog.Logger) *watcher { return &watcher{} }

func (*watcher) close()                         {}
func (*watcher) reset(string)                   {}
func (*watcher) extend(string)                  {}
func (*watcher) followLink(string)              {}
func (*watcher) drain() (map[string]bool, bool) { return nil, true }
