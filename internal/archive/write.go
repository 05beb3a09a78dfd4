package archive

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"
)

// Writer makes an archive, which is whole only after Finish.
type Writer struct {
	tar  *tar.Writer
	now  time.Time
	sums checksums
}

// NewWriter starts an archive in the name of that version of the program.
func NewWriter(out io.Writer, version string, now time.Time) (*Writer, error) {
	w := &Writer{tar: tar.NewWriter(out), now: now.UTC().Truncate(time.Second)}
	manifest, _ := json.Marshal(Manifest{Format: format, Version: version, Time: w.now}) // it holds nothing that JSON cannot
	return w, w.AddBytes(manifestName, append(manifest, '\n'))
}

// AddBytes adds a file that only its owner may read.
func (w *Writer) AddBytes(name string, content []byte) error {
	return w.Add(Entry{Name: name, Mode: 0o600, Size: int64(len(content)), Modified: w.now}, bytes.NewReader(content))
}

// Add adds an entry that passes its Check, after its folder. Only a file has content.
func (w *Writer) Add(e Entry, content io.Reader) error {
	if len(w.sums.Entries) >= maxEntries {
		return fmt.Errorf("a backup holds at most %d files; leave out the assets", maxEntries)
	}
	e.Mode &= fs.ModeType | fs.ModePerm
	header := &tar.Header{Typeflag: tar.TypeReg, Name: e.Name, Mode: int64(e.Mode.Perm()), Size: e.Size, ModTime: e.Modified.Truncate(time.Second)}
	switch e.Mode.Type() {
	case fs.ModeDir:
		header.Typeflag, header.Name = tar.TypeDir, e.Name+"/"
	case fs.ModeSymlink:
		header.Typeflag, header.Linkname = tar.TypeSymlink, e.Link
	}
	if err := w.tar.WriteHeader(header); err != nil {
		return err
	}
	added := summed{Entry: e}
	if e.Mode.IsRegular() {
		hash := sha256.New()
		if _, err := io.CopyN(io.MultiWriter(w.tar, hash), content, e.Size); errors.Is(err, io.EOF) {
			return fmt.Errorf("%s shrank while it was read; try again", e.Name)
		} else if err != nil {
			return err
		}
		added.SHA256 = hex.EncodeToString(hash.Sum(nil))
	}
	w.sums.Entries = append(w.sums.Entries, added)
	return nil
}

// Skip notes what is left out although it was wanted, for whoever reads the archive.
func (w *Writer) Skip(name string, why error) {
	const mostNamed = 100
	if count := len(w.sums.Skipped); count < mostNamed {
		w.sums.Skipped = append(w.sums.Skipped, fmt.Sprintf("%q: %v", name, why))
	} else if count == mostNamed {
		w.sums.Skipped = append(w.sums.Skipped, "further files")
	}
}

// Finish ends the archive.
func (w *Writer) Finish() error {
	sums, _ := json.Marshal(w.sums) // it holds nothing that JSON cannot
	if len(sums) > maxChecksumsSize {
		return errors.New("the list of the backup's files is too long; leave out the assets")
	}
	if err := w.tar.WriteHeader(&tar.Header{Name: checksumsName, Mode: 0o600, Size: int64(len(sums)), ModTime: w.now}); err != nil {
		return err
	}
	if _, err := w.tar.Write(sums); err != nil {
		return err
	}
	return w.tar.Close()
}
