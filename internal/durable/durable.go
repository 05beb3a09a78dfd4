// Package durable makes files that, after a crash, are either whole or absent.
package durable

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Create has fill write an empty file of mode 0600, and then names it path, unless that exists by then.
func Create(path string, fill func(*os.File) error) error {
	return write(path, fill, func(temporary, path string) error {
		if err := os.Link(temporary, path); !errors.Is(err, fs.ErrExist) {
			return err
		}
		return nil
	})
}

// Replace is like Create, but takes the place of an existing file.
func Replace(path string, fill func(*os.File) error) error { return write(path, fill, os.Rename) }

func write(path string, fill func(*os.File) error, publish func(temporary, path string) error) error {
	file, err := os.CreateTemp(filepath.Dir(path), temporaryPrefix(path)+"*")
	if err != nil {
		return fmt.Errorf("cannot create %s: %w", path, errors.Unwrap(err))
	}
	defer os.Remove(file.Name())
	defer file.Close()
	if err = fill(file); err == nil {
		err = file.Sync()
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok && failure.Path == file.Name() {
		return fmt.Errorf("cannot create %s: %w", path, failure.Err)
	} else if err != nil {
		return err
	}
	if err := publish(file.Name(), path); err != nil {
		return err
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}

func temporaryPrefix(path string) string { return "." + filepath.Base(path) + "-" }

// Sweep removes what a crash has left of the writes to these names in folder. None may be under way.
func Sweep(folder string, names ...string) {
	entries, _ := os.ReadDir(folder) // what stays does no harm
	for _, entry := range entries {
		for _, name := range names {
			if random, ours := strings.CutPrefix(entry.Name(), temporaryPrefix(name)); ours && random != "" && strings.Trim(random, "0123456789") == "" {
				_ = os.Remove(filepath.Join(folder, entry.Name()))
			}
		}
	}
}

// Key returns the text in the file at path. Where there is none, it first stores 32 random bytes there, in hex.
func Key(path string) (string, error) {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		key := make([]byte, 32)
		rand.Read(key)
		err := Create(path, func(file *os.File) error {
			_, err := file.WriteString(hex.EncodeToString(key) + "\n")
			return err
		})
		if err != nil {
			return "", err
		}
	}
	text, err := os.ReadFile(path)
	return strings.TrimSpace(string(text)), err
}
