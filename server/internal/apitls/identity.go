// Package apitls holds the certificate that the API shows, and follows its files as they change.
package apitls

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/firesteel/firesteel/api"
)

const (
	// The files are read, not watched: that sees a swap of links at any depth, and works on any file system.
	lookInterval  = 2 * time.Second
	longestNotice = 14 * 24 * time.Hour
)

// Files is a certificate, with any chain after it, and its key, in PEM. They may be one file.
type Files struct{ Cert, Key string }

// Read loads the pair. Its errors never quote the key.
func (f Files) Read() (*Pair, error) {
	cert, err := readFile("certificate", f.Cert)
	if err != nil {
		return nil, err
	}
	key, err := readFile("key", f.Key)
	if err != nil {
		return nil, err
	}
	loaded, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return nil, fmt.Errorf("cannot use the API's certificate %s with the key %s: %w; they must be a pair in PEM, with no passphrase", f.Cert, f.Key, err)
	}
	return &Pair{loaded, f.Cert}, nil
}

func readFile(what, path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the API's %s %s: %w; check the path, and that the daemon's user may read it", what, path, errors.Unwrap(err))
	}
	return data, nil
}

// Pair is a certificate with its key.
type Pair struct {
	loaded tls.Certificate
	path   string
}

// Fingerprint is what a client pins.
func (p *Pair) Fingerprint() api.Fingerprint { return sha256.Sum256(p.loaded.Certificate[0]) }

// Lapse says why a client that checks dates would refuse the certificate now, or is nil.
func (p *Pair) Lapse() error {
	switch leaf, now := p.loaded.Leaf, time.Now(); {
	case now.After(leaf.NotAfter):
		return fmt.Errorf("the API's certificate %s expired at %s; renew it", p.path, leaf.NotAfter.Format(time.RFC3339))
	case now.Before(leaf.NotBefore):
		return fmt.Errorf("the API's certificate %s is not valid before %s; check this host's clock", p.path, leaf.NotBefore.Format(time.RFC3339))
	}
	return nil
}

// Doubt is Lapse, and also tells of an end that is near. What is near depends on the lifetime, which may be hours.
func (p *Pair) Doubt() error {
	leaf := p.loaded.Leaf
	if err := p.Lapse(); err != nil || time.Until(leaf.NotAfter) > min(longestNotice, leaf.NotAfter.Sub(leaf.NotBefore)/10) {
		return err
	}
	return fmt.Errorf("the API's certificate %s expires at %s; renew it", p.path, leaf.NotAfter.Format(time.RFC3339))
}

// Identity is the pair that is served.
type Identity struct {
	files   Files
	log     *slog.Logger
	current atomic.Pointer[Pair]

	fault     string // of the last look
	faultSeen int    // at how many looks in a row
	doubted   time.Time
}

// Open reads files. A certificate that has lapsed is no reason to refuse a start: machines can boot all the same.
func Open(files Files, log *slog.Logger) (*Identity, error) {
	pair, err := files.Read()
	if err != nil {
		return nil, err
	}
	i := &Identity{files: files, log: log}
	i.current.Store(pair)
	i.warnOfDates()
	return i, nil
}

// Fingerprint is that of the certificate that is served now.
func (i *Identity) Fingerprint() api.Fingerprint { return i.current.Load().Fingerprint() }

// Expires is when the certificate that is served now does.
func (i *Identity) Expires() time.Time { return i.current.Load().loaded.Leaf.NotAfter }

// Config serves the latest pair. It offers only HTTP/1.1, which the console's WebSocket needs.
func (i *Identity) Config() *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS12, NextProtos: []string{"http/1.1"},
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return &i.current.Load().loaded, nil },
	}
}

// Follow takes up each new pair until ctx ends, and tells changing of it just before.
func (i *Identity) Follow(ctx context.Context, changing func(api.Fingerprint)) {
	for ticks := time.Tick(lookInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			i.noteFault(i.look(changing))
			i.warnOfDates()
		}
	}
}

func (i *Identity) look(changing func(api.Fingerprint)) error {
	old := i.current.Load()
	pair, err := i.files.Read()
	if err != nil || slices.EqualFunc(pair.loaded.Certificate, old.loaded.Certificate, slices.Equal) {
		return err
	}
	if err := pair.Lapse(); err != nil && old.Lapse() == nil {
		return err
	}
	changing(pair.Fingerprint())
	i.current.Store(pair)
	i.doubted = time.Time{}
	i.log.Info("the API has a new certificate", "fingerprint", pair.Fingerprint(), "expires", pair.loaded.Leaf.NotAfter)
	return nil
}

// noteFault logs a fault once, at its second look: at the first, one file of two may just have been replaced.
func (i *Identity) noteFault(err error) {
	if err == nil {
		i.fault = ""
		return
	}
	if err.Error() != i.fault {
		i.fault, i.faultSeen = err.Error(), 0
	}
	if i.faultSeen++; i.faultSeen == 2 {
		i.log.Warn("the API keeps its old certificate", "error", err)
	}
}

func (i *Identity) warnOfDates() {
	if err := i.current.Load().Doubt(); err != nil && time.Since(i.doubted) >= 24*time.Hour {
		i.doubted = time.Now()
		i.log.Warn(err.Error())
	}
}
