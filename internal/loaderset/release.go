package loaderset

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
)

// The iPXE project's release that is pinned.
const (
	Release       = "v2.0.0"
	ReleaseURL    = "https://github.com/ipxe/ipxe/releases/download/" + Release + "/ipxeboot.tar.gz"
	ReleaseSHA256 = "01a526d4cc791fc30362259c609d6c506cc64a7bdff51b9a5eb788354e17eee1"
)

// MaxBytes bounds an archive, and a single loader. The pinned release has 12 MB.
const MaxBytes = 64 << 20

const (
	maxUnpacked = 128 << 20
	maxEntries  = 1000
	maxLinks    = 8
)

// taken has the name in loaders/ and the path in the archive of each file that is installed. A shim follows its
// second stage, so that it never lacks that.
//
// The signed builds also run without Secure Boot, so they serve as the defaults. They lie at the top because on some
// firmware the shim cannot learn its own name, and then asks for ipxe.efi there.
var taken = [][2]string{
	{"undionly.kpxe", "x86_64/undionly.kpxe"},
	{"ipxe.pxe", "x86_64/ipxe.pxe"},
	{"snponly.efi", "x86_64-sb/snponly.efi"},
	{"ipxe.efi", "x86_64-sb/ipxe.efi"},
	{"snponly-shim.efi", "x86_64-sb/snponly-shim.efi"},
	{"ipxe-shim.efi", "x86_64-sb/ipxe-shim.efi"},
	{"snponly-arm64.efi", "arm64-sb/snponly.efi"},
	{"ipxe-arm64.efi", "arm64-sb/ipxe.efi"},
	{"snponly-arm64-shim.efi", "arm64-sb/snponly-shim.efi"},
	{"ipxe-arm64-shim.efi", "arm64-sb/ipxe-shim.efi"},
}

// File is a loader that is yet to be stored.
type File struct {
	Name    string // in loaders/
	Content []byte
}

// Unpack returns the loaders of an ipxeboot.tar.gz, in the order in which to store them. No name in the archive
// becomes one on a disk: its links are followed in memory.
func Unpack(archive []byte) ([]File, error) {
	entries, err := readArchive(archive)
	if err != nil {
		return nil, err
	}
	var files []File
	for _, names := range taken {
		content, err := entries.content("ipxeboot/" + names[1])
		if err != nil {
			return nil, err
		}
		files = append(files, File{Name: names[0], Content: content})
	}
	return files, nil
}

type entries struct {
	files map[string][]byte
	links map[string]string // to a path from the archive's top
}

func readArchive(archive []byte) (entries, error) {
	e := entries{files: map[string][]byte{}, links: map[string]string{}}
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return e, errors.New("it is not compressed with gzip")
	}
	bounded := &io.LimitedReader{R: unzipped, N: maxUnpacked}
	reader, room := tar.NewReader(bounded), int64(maxUnpacked)
	for range maxEntries + 1 {
		header, err := reader.Next()
		if err == nil {
			room -= header.Size // which for a sparse file is more than is read
		}
		switch {
		case room < 0, bounded.N == 0:
			return e, fmt.Errorf("it unpacks to more than %d MiB", maxUnpacked>>20)
		case errors.Is(err, io.EOF):
			return e, nil
		case err != nil:
			return e, fmt.Errorf("it is not a whole tar archive: %w", err)
		}
		if err := e.add(header, reader); err != nil {
			return e, err
		}
	}
	return e, fmt.Errorf("it has more than %d entries", maxEntries)
}

func (e entries) add(header *tar.Header, content io.Reader) (err error) {
	name, target := path.Clean(header.Name), path.Clean(header.Linkname)
	if header.Typeflag == tar.TypeSymlink && !strings.HasPrefix(target, "/") {
		target = path.Join(path.Dir(name), target)
	}
	if !fs.ValidPath(name) || !fs.ValidPath(target) {
		return fmt.Errorf("its entry %.200q leads outside it", header.Name)
	}
	switch header.Typeflag {
	case tar.TypeSymlink, tar.TypeLink:
		e.links[name] = target
	case tar.TypeReg:
		if e.files[name], err = io.ReadAll(content); err != nil {
			return fmt.Errorf("it is not a whole tar archive: %w", err)
		}
	}
	return nil
}

func (e entries) content(name string) ([]byte, error) {
	for at, links := name, 0; at != "" && links <= maxLinks; at, links = e.links[at], links+1 {
		if content, ok := e.files[at]; ok {
			return content, nil
		}
	}
	return nil, fmt.Errorf("it has no file %s", name)
}
