// Package archive is the format of a backup: a tar file that starts with a manifest and ends with the checksums of
// all before it. Both ends work as a stream, and one that is cut off anywhere is told from a whole one.
package archive

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"time"
)

// format is raised when an earlier release could not restore what this one writes.
const format = 1

const (
	manifestName  = "manifest.json"
	checksumsName = "checksums.json"

	maxEntries       = 100_000
	maxName          = 1024
	maxFile          = 1 << 40
	maxManifestSize  = 64 << 10
	maxChecksumsSize = 128 << 20
)

// Manifest says what a backup is.
type Manifest struct {
	Format  int       `json:"format"` // 0 for an archive from before there were manifests
	Version string    `json:"version"`
	Time    time.Time `json:"time"`
}

// Entry is a file, a folder or a symbolic link.
type Entry struct {
	Name     string      `json:"name"`
	Mode     fs.FileMode `json:"mode"` // its type and permissions
	Size     int64       `json:"size,omitempty"`
	Link     string      `json:"link,omitempty"`
	Modified time.Time   `json:"-"`
}

// checksums is the archive's last file.
type checksums struct {
	Entries []summed `json:"entries"`
	Skipped []string `json:"skipped,omitempty"`
}

type summed struct {
	Entry
	SHA256 string `json:"sha256,omitempty"`
}

// Summary describes an archive that is whole.
type Summary struct {
	Manifest
	Files   int
	Bytes   int64
	Skipped []string // what could not be backed up, each with the reason
}

// Check says why an archive cannot hold e.
func (e Entry) Check() error {
	top, _, nested := strings.Cut(e.Name, "/")
	switch {
	case len(e.Name) > maxName || len(e.Link) > maxName:
		return fmt.Errorf("its name or link is longer than %d bytes", maxName)
	case !fs.ValidPath(e.Name) || e.Name == "." || strings.ToValidUTF8(e.Link, "") != e.Link:
		return errors.New("its name leads outside the folder, or is not UTF-8")
	case e.Size > maxFile:
		return errors.New("it is larger than 1 TiB")
	case e.Mode.Type() == fs.ModeSymlink:
		if target := path.Join(path.Dir(e.Name), e.Link); !nested || e.Link == "" || path.IsAbs(e.Link) || !strings.HasPrefix(target+"/", top+"/") {
			return errors.New("it is a link that is absolute, or leads outside its folder")
		}
	case !e.Mode.IsRegular() && e.Mode.Type() != fs.ModeDir:
		return errors.New("it is no file, folder or symbolic link")
	}
	return nil
}
