package archive

import (
	"archive/tar"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/firesteel/firesteel/internal/unpack"
)

// ErrNotBackup is the error for a file that does not even start as a backup does.
var ErrNotBackup = errors.New("it is not a backup of firesteel; give a file that `firesteel backup` wrote")

// ErrDamaged marks an archive that is not as it was written.
var ErrDamaged = errors.New("the backup is damaged or cut short")

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w (%s)", ErrDamaged, fmt.Sprintf(format, args...))
}

// bareFiles is all of a backup from before there were manifests. Its store has checksums of its own.
var bareFiles = []string{"firesteel.db", "secrets.key", "restored"}

// Recognise reports whether file starts as a backup of any format does.
func Recognise(file io.Reader) bool {
	_, err := begin(file)
	return err == nil
}

// Read checks a whole archive, which may be compressed, and gives visit each entry on the way. An entry passes its
// Check, is the only one of its name, and follows its folder. Its content is to be trusted only if Read succeeds.
func Read(file io.Reader, visit func(Entry, io.Reader) error) (Summary, error) {
	r, err := begin(file)
	if err != nil {
		return Summary{}, err
	}
	if r.summary.Format > format {
		return Summary{}, fmt.Errorf("the backup has format %d, and this firesteel reads up to %d; restore it with the newer release that wrote it, %.40q",
			r.summary.Format, format, r.summary.Version)
	}
	for r.header != nil && r.header.Name != checksumsName {
		if err := r.take(visit); err != nil {
			return Summary{}, err
		}
	}
	if err := r.compare(); err != nil {
		return Summary{}, err
	}
	// A compressed file has its own checksum after tar's end, and a tar program may have padded that.
	const mostPadding = 1 << 20
	if rest, err := io.ReadAll(io.LimitReader(r.plain, mostPadding)); err != nil {
		return Summary{}, damaged("%v", err)
	} else if r.header != nil || slices.ContainsFunc(rest, func(b byte) bool { return b != 0 }) {
		return Summary{}, damaged("something follows its end")
	}
	return r.summary, nil
}

type reader struct {
	plain   io.Reader
	tar     *tar.Reader
	header  *tar.Header // of the entry that is next, or nil at the end
	found   []summed
	modes   map[string]fs.FileMode
	summary Summary
}

// begin reads the manifest, if there is one.
func begin(file io.Reader) (*reader, error) {
	plain, err := unpack.NewReader(file)
	if err != nil {
		return nil, err
	}
	r := &reader{plain: plain, tar: tar.NewReader(plain), modes: map[string]fs.FileMode{".": fs.ModeDir}}
	switch r.header, err = r.tar.Next(); {
	case err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) && !errors.Is(err, tar.ErrHeader):
		return nil, err
	case err == nil && r.header.Name == bareFiles[0]:
		r.summary.Time = r.header.ModTime.UTC()
		return r, nil
	case err != nil || r.header.Name != manifestName || r.header.Size > maxManifestSize:
		return nil, ErrNotBackup
	}
	err = r.take(func(_ Entry, content io.Reader) error {
		if json.NewDecoder(content).Decode(&r.summary.Manifest) != nil || r.summary.Format < 1 {
			return ErrNotBackup
		}
		return nil
	})
	r.summary.Files, r.summary.Bytes = 0, 0
	return r, err
}

func (r *reader) advance() (err error) {
	if r.header, err = r.tar.Next(); err != nil && !errors.Is(err, io.EOF) {
		return damaged("%v", err)
	}
	return nil
}

func entryOf(header *tar.Header) Entry {
	e := Entry{Name: header.Name, Mode: fs.FileMode(header.Mode).Perm(), Modified: header.ModTime}
	switch header.Typeflag {
	case tar.TypeReg:
		e.Size = header.Size
	case tar.TypeDir:
		e.Name, e.Mode = strings.TrimSuffix(e.Name, "/"), e.Mode|fs.ModeDir
	case tar.TypeSymlink:
		e.Link, e.Mode = header.Linkname, e.Mode|fs.ModeSymlink
	default:
		e.Mode |= fs.ModeIrregular
	}
	return e
}

// take reads one entry.
func (r *reader) take(visit func(Entry, io.Reader) error) error {
	e := entryOf(r.header)
	if err := e.Check(); err != nil {
		return damaged("%.200q: %v", e.Name, err)
	}
	if _, repeated := r.modes[e.Name]; repeated || !r.modes[path.Dir(e.Name)].IsDir() {
		return damaged("%.200q comes twice, or is in no folder of the backup", e.Name)
	}
	if len(r.found) >= maxEntries {
		return damaged("it has more than %d files", maxEntries)
	}
	hash := sha256.New()
	content := io.TeeReader(contentReader{r.tar, e.Name}, hash)
	if err := visit(e, content); err != nil {
		return err
	}
	if _, err := io.Copy(io.Discard, content); err != nil {
		return err
	}
	found := summed{Entry: e}
	if found.Modified = (time.Time{}); e.Mode.IsRegular() {
		found.SHA256 = hex.EncodeToString(hash.Sum(nil))
		r.summary.Files, r.summary.Bytes = r.summary.Files+1, r.summary.Bytes+e.Size
	}
	r.modes[e.Name], r.found = e.Mode, append(r.found, found)
	return r.advance()
}

// contentReader tells a fault of the archive from one of the place that a visitor copies it to.
type contentReader struct {
	tar  *tar.Reader
	name string
}

func (c contentReader) Read(buffer []byte) (int, error) {
	n, err := c.tar.Read(buffer)
	if err != nil && err != io.EOF { //nolint:errorlint // a wrapped EOF is no end
		err = damaged("%.200q: %v", c.name, err)
	}
	return n, err
}

// compare holds what was found against the checksums.
func (r *reader) compare() error {
	if r.summary.Format == 0 && slices.EqualFunc(r.found, bareFiles, func(e summed, name string) bool { return e.Name == name }) {
		return nil
	}
	if r.header == nil {
		return damaged("it ends before its checksums")
	}
	var sums checksums
	if err := json.NewDecoder(io.LimitReader(r.tar, maxChecksumsSize)).Decode(&sums); err != nil {
		return damaged("%s: %v", checksumsName, err)
	}
	for i, listed := range sums.Entries {
		if i >= len(r.found) || r.found[i] != listed {
			return damaged("%.200q is missing, or fails its checksum", listed.Name)
		}
	}
	if len(r.found) > len(sums.Entries) {
		return damaged("%.200q has no checksum", r.found[len(sums.Entries)].Name)
	}
	r.summary.Skipped = sums.Skipped
	return r.advance()
}
