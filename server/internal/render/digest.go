package render

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"io/fs"
	"os"
	"sync"
)

// Digests knows the SHA-256 of assets. It reads each file once, however many machines ask. The zero value is ready.
type Digests struct {
	mu    sync.Mutex
	files map[string]*digest
}

type digest struct {
	of    fs.FileInfo
	ready chan struct{}
	hex   string
	err   error
}

// Of returns the digest of the asset called name. If ctx ends first, the reading goes on for the next call.
func (d *Digests) Of(ctx context.Context, site Site, name string) (string, error) {
	file, info, err := site.open(name)
	if err != nil {
		return "", err
	}
	found := d.find(name, file, info)
	select {
	case <-found.ready:
		return found.hex, found.err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// find takes over file.
func (d *Digests) find(name string, file *os.File, info fs.FileInfo) *digest {
	d.mu.Lock()
	defer d.mu.Unlock()
	if known := d.files[name]; known != nil && os.SameFile(known.of, info) && known.of.Size() == info.Size() && known.of.ModTime().Equal(info.ModTime()) {
		file.Close()
		return known
	}
	if d.files == nil {
		d.files = map[string]*digest{}
	}
	fresh := &digest{of: info, ready: make(chan struct{})}
	d.files[name] = fresh
	go func() {
		defer close(fresh.ready)
		defer file.Close()
		hash := sha256.New()
		if _, fresh.err = io.Copy(hash, file); fresh.err != nil {
			d.mu.Lock()
			defer d.mu.Unlock()
			delete(d.files, name)
		}
		fresh.hex = hex.EncodeToString(hash.Sum(nil))
	}()
	return fresh
}
