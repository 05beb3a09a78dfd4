package folder

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Kind is a subfolder.
type Kind string

// The subfolders of templates.
const (
	Ignition Kind = "ignition"
	Cloud    Kind = "cloud"
	Generic  Kind = "generic"
)

const (
	groups   Kind = "groups"
	profiles Kind = "profiles"

	maxFileBytes = 16 << 20
)

// clean returns name as a path within its subfolder.
func clean(kind Kind, name string) (string, error) {
	cleaned := strings.TrimPrefix(path.Clean("/"+name), "/")
	if cleaned == "" || slices.Contains(strings.Split(name, "/"), "..") || strings.HasSuffix(name, "/") || !filepath.IsLocal(cleaned) {
		return "", fmt.Errorf("%.200q is not the name of a file within %s/", name, kind)
	}
	return cleaned, nil
}

// describe names the file by its place in the folder, since the error may go to the boot network.
func describe(kind Kind, name string, err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = errno
	}
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s/%.200s: %w", kind, name, err)
}

// Read returns a file as it is now. It follows symbolic links, as Matchbox does.
func (f *Folder) Read(kind Kind, name string) ([]byte, error) {
	name, err := clean(kind, name)
	if err != nil {
		return nil, err
	}
	data, _, err := readFile(filepath.Join(f.path, string(kind), name))
	return data, describe(kind, name, err)
}

var errNotRegular = errors.New("is not a regular file")

// readFile returns the file's details, as they were before the reading, with most errors too.
func readFile(path string) ([]byte, fs.FileInfo, error) {
	// Without O_NONBLOCK, opening a named pipe would wait for a writer.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, nil, err
	case !info.Mode().IsRegular():
		return nil, info, errNotRegular
	case info.Size() > maxFileBytes:
		return nil, info, fmt.Errorf("is larger than %d MiB", maxFileBytes>>20)
	}
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes))
	return data, info, err
}

// Write makes or replaces a file. A reader sees it whole or not at all, and it is on disk when Write returns.
func (f *Folder) Write(kind Kind, name string, data []byte) error {
	name, err := clean(kind, name)
	if err != nil {
		return err
	}
	if len(data) > maxFileBytes {
		return describe(kind, name, fmt.Errorf("would be larger than %d MiB", maxFileBytes>>20))
	}
	if err := os.MkdirAll(filepath.Join(f.path, string(kind)), 0o755); err != nil {
		return describe(kind, name, err)
	}
	return f.change(kind, name, func(root *os.Root) error {
		if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
			return err
		}
		return replace(root, name, data)
	})
}

func replace(root *os.Root, name string, data []byte) error {
	temporary := path.Join(path.Dir(name), temporaryPrefix+rand.Text())
	mode := fs.FileMode(0o644)
	old, statErr := root.Stat(name)
	if statErr == nil { // someone may have hidden its secrets
		mode = old.Mode().Perm()
	}
	file, err := root.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	defer func() { _ = root.Remove(temporary) }() // it is gone after a success
	if statErr == nil {
		err = file.Chmod(mode) // whatever the umask
	}
	if err == nil {
		_, err = file.Write(data)
	}
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return root.Rename(temporary, name)
}

const temporaryPrefix = ".firesteel-"

// Delete deletes a file. That there is none is no error, so that a destroy that was cut short can be run again.
func (f *Folder) Delete(kind Kind, name string) error {
	name, err := clean(kind, name)
	if err != nil {
		return err
	}
	if err := f.change(kind, name, func(root *os.Root) error { return root.Remove(name) }); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// change confines edit to the subfolder, even against a symbolic link, and then syncs each folder on the way to name.
func (f *Folder) change(kind Kind, name string, edit func(*os.Root) error) error {
	root, err := os.OpenRoot(filepath.Join(f.path, string(kind)))
	if err != nil {
		return describe(kind, name, err)
	}
	defer root.Close()
	err = edit(root)
	for at := path.Join(string(kind), name); err == nil && at != "."; {
		at = path.Dir(at)
		err = syncFolder(filepath.Join(f.path, at))
	}
	if err == nil && kind == groups { // the file system may send no event
		f.mu.Lock()
		defer f.mu.Unlock()
		f.load(name)
	}
	return describe(kind, name, err)
}

func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}
