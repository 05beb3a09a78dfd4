package manifest

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxFolderDepth also ends a loop of symbolic links.
const maxFolderDepth = 16

// ReadPaths reads files, and in folders and their subfolders the .yaml, .yml, .json, .csv and .tsv files and each .txt
// file that is a sheet, in the order of their names. In a folder it passes over names that start with a dot, and Excel's
// lock files. The path - stands for stdin, where that is not nil.
func ReadPaths(paths []string, stdin io.Reader) ([]File, error) {
	c := collector{room: MaxBytes}
	for _, path := range paths {
		var err error
		if path == "-" && stdin != nil {
			err = c.add("stdin", stdin)
		} else {
			err = c.addPath(path, 0)
		}
		if err != nil {
			return nil, err
		}
	}
	return c.files, nil
}

type collector struct {
	files []File
	room  int
}

func (c *collector) addPath(path string, depth int) error {
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		return c.addFolder(path, depth)
	}
	if depth > 0 && !hasExtension(path, slices.Concat(yamlExtensions, sheetExtensions)...) && !isTextSheet(path) {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return c.add(path, file)
}

// isTextSheet tells what Excel saves as "Text" from notes. A README may show a sheet, and is none.
func isTextSheet(path string) bool {
	if !hasExtension(path, ".txt") || strings.EqualFold(filepath.Base(path), "README.txt") {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return true // so that it is reported
	}
	defer file.Close()
	head, err := io.ReadAll(io.LimitReader(file, 1<<20))
	return err != nil || File{Data: head}.IsSheet()
}

func (c *collector) addFolder(path string, depth int) error {
	if depth > maxFolderDepth {
		return fmt.Errorf("%s: folders are nested more than %d deep", path, maxFolderDepth)
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") || strings.HasPrefix(entry.Name(), "~$") {
			continue
		}
		if err := c.addPath(filepath.Join(path, entry.Name()), depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (c *collector) add(name string, content io.Reader) error {
	data, err := io.ReadAll(io.LimitReader(content, int64(c.room)+1))
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if c.room -= len(data); c.room < 0 {
		return fmt.Errorf("%s: too large: the limit for one apply is %d MiB", name, MaxBytes>>20)
	}
	c.files = append(c.files, File{Name: name, Data: data})
	return nil
}
