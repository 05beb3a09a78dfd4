// Package loaderset says which loaders a host has and what is wrong with them, and unpacks the iPXE project's.
package loaderset

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/ipxe"
)

// maxWalked bounds the search of loaders/, where someone may have unpacked a whole tree.
const maxWalked = 1000

var firmwares = []api.Firmware{api.BIOS, api.UEFI, api.UEFIARM64}

// List describes each firmware's default, the loaders in named, the other files in loaders/, and after each shim its
// second stage. They are in the order of their firmware. As for --loader, a name may be written FIRMWARE=PATH.
func List(l *ipxe.Loaders, named []string) []api.Loader {
	var list []api.Loader
	listedFor := map[string][]api.Firmware{}
	push := func(loader api.Loader) api.Firmware {
		loader = describe(l, loader)
		list, listedFor[loader.Name] = append(list, loader), append(listedFor[loader.Name], loader.Firmware)
		return loader.Firmware
	}
	add := func(name string, firmware api.Firmware, use api.LoaderUse) {
		if listedFor[name] != nil && (firmware == "" || slices.Contains(listedFor[name], firmware)) {
			return
		}
		firmware = push(api.Loader{Name: name, Firmware: firmware, Use: use})
		if second := ipxe.SecondStage(name); second != "" {
			push(api.Loader{Name: second, Firmware: firmware, Use: use, Shim: name})
		}
	}
	for _, firmware := range firmwares {
		add(l.Default(firmware), firmware, api.LoaderDefault)
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(named))) {
		if firmware, path, ok := strings.Cut(name, "="); ok {
			add(path, api.Firmware(firmware), api.LoaderNamed)
		} else if name != "" {
			add(name, "", api.LoaderNamed)
		}
	}
	others := walk(l.Folder())
	for _, shims := range []bool{true, false} { // so that a second stage is listed as one
		for _, name := range others {
			if (ipxe.SecondStage(name) != "") == shims {
				add(name, "", api.LoaderUnused)
			}
		}
	}
	slices.SortStableFunc(list, func(a, b api.Loader) int { // what has no firmware goes last
		return cmp.Compare(uint(slices.Index(firmwares, a.Firmware)), uint(slices.Index(firmwares, b.Firmware)))
	})
	return list
}

// Problem says what List would find wrong with file itself once it is in loaders/, or is "".
func Problem(l *ipxe.Loaders, file File) string {
	loader := api.Loader{Name: file.Name}
	for _, firmware := range firmwares {
		if l.Default(firmware) == file.Name {
			loader.Firmware = firmware
		}
	}
	judge(&loader, io.NewSectionReader(bytes.NewReader(file.Content), 0, int64(len(file.Content))))
	return loader.Problem
}

// Unfit says what is wrong with the content of the loader called name, or of its second stage, or is "".
func Unfit(l *ipxe.Loaders, name string) string {
	stages := []api.Loader{{Name: name}}
	if second := ipxe.SecondStage(name); second != "" {
		stages = append(stages, api.Loader{Name: second, Shim: name})
	}
	for _, stage := range stages {
		if stage = describe(l, stage); stage.Source != api.LoaderMissing && stage.Problem != "" {
			return stage.Problem
		}
	}
	return ""
}

func describe(l *ipxe.Loaders, loader api.Loader) api.Loader {
	open, checked := l.Open, loader.Name
	if loader.Shim != "" {
		open, checked = l.OpenSecondStage, loader.Shim
	}
	file, err := open(checked)
	var info fs.FileInfo
	if err == nil {
		defer file.Close()
		info, err = file.Stat()
	}
	if err != nil {
		loader.Source, loader.Firmware = api.LoaderMissing, cmp.Or(loader.Firmware, firmwareByName(loader.Name))
		loader.Problem = absence(l, loader, err)
		return loader
	}
	loader.Source, loader.Path = api.LoaderPackaged, filepath.Clean(file.Name())
	if loader.Path == filepath.Join(l.Folder(), loader.Name) {
		loader.Source = api.LoaderInFolder
	}
	judge(&loader, io.NewSectionReader(file, 0, info.Size()))
	loader.Problem = cmp.Or(loader.Problem, l.Caveat(loader.Name))
	return loader
}

func absence(l *ipxe.Loaders, loader api.Loader, err error) string {
	if !errors.Is(err, fs.ErrNotExist) {
		return fmt.Sprintf("%s cannot be read: %v; put a copy that the daemon's user can read in %s", loader.Name, err, l.Folder())
	}
	if loader.Shim == "" {
		return cmp.Or(l.Check(loader.Name), err).Error()
	}
	if shim, err := l.Open(loader.Shim); err == nil {
		shim.Close()
		return cmp.Or(l.Check(loader.Shim), fs.ErrNotExist).Error()
	}
	return fmt.Sprintf("%s is missing too: it comes from the same maker as %s, and goes beside it", loader.Name, loader.Shim)
}

// walk names the files in folder, without the hidden ones, which include uploads under way.
func walk(folder string) (names []string) {
	walked := 0
	// A folder that cannot be read is passed over, as it is not served either.
	_ = fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, _ error) error {
		if walked++; walked > maxWalked || entry == nil {
			return fs.SkipAll
		}
		hidden := name != "." && strings.HasPrefix(entry.Name(), ".")
		if hidden && entry.IsDir() {
			return fs.SkipDir
		}
		if !hidden && isFileOrBrokenLink(filepath.Join(folder, name)) {
			names = append(names, name)
		}
		return nil
	})
	return names
}

func isFileOrBrokenLink(path string) bool {
	info, err := os.Stat(path)
	return err != nil || info.Mode().IsRegular()
}
