package certs

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/firesteel/firesteel/internal/durable"
)

// pairName is what the names of a pair's two files share.
type pairName string

const (
	caName     pairName = "ca"
	serverName pairName = "server"
	clientName pairName = "client"
)

func (n pairName) cert(folder string) string { return filepath.Join(folder, string(n)+".crt") }
func (n pairName) key(folder string) string  { return filepath.Join(folder, string(n)+".key") }

const startAnew = "use an empty folder to start anew, and give the server and every client their new files"

// survey tells which pairs are in folder. It fails unless there are some to make, that would fit the others.
func survey(folder string) (map[pairName]bool, error) {
	present := map[pairName]bool{}
	for _, name := range []pairName{caName, serverName, clientName} {
		hasCert, certErr := exists(name.cert(folder))
		hasKey, keyErr := exists(name.key(folder))
		if certErr != nil {
			return nil, certErr
		} else if keyErr != nil {
			return nil, keyErr
		}
		if hasCert != hasKey {
			return nil, halfPair(folder, name, hasCert)
		}
		if present[name] = hasCert; hasCert && !present[caName] {
			return nil, fmt.Errorf("%s is there without ca.crt and ca.key, and a new CA would not vouch for it; put them back, or %s", name.cert(folder), startAnew)
		}
	}
	if present[serverName] && present[clientName] {
		return nil, fmt.Errorf("%s has all six files, and none is overwritten; to renew the server's or the client's pair, move its .crt and .key away and run this again", folder)
	}
	return present, nil
}

func halfPair(folder string, name pairName, hasCert bool) error {
	there, missing := name.key(folder), name.cert(folder)
	if hasCert {
		there, missing = missing, there
	}
	otherwise := "move " + filepath.Base(there) + " away to get a new pair"
	if name == caName {
		otherwise = startAnew
	}
	return fmt.Errorf("%s is there without %s; put that back, or %s", there, filepath.Base(missing), otherwise)
}

func exists(path string) (bool, error) {
	_, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

func loadCA(folder string) (*pair, error) {
	path := caName.cert(folder)
	loaded, err := tls.LoadX509KeyPair(path, caName.key(folder))
	var cert *x509.Certificate
	if err == nil {
		cert, err = x509.ParseCertificate(loaded.Certificate[0])
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot sign with %s and ca.key, which must be a pair in PEM form with no passphrase: %w", path, err)
	case !cert.IsCA || (cert.KeyUsage != 0 && cert.KeyUsage&x509.KeyUsageCertSign == 0):
		return nil, fmt.Errorf("%s is not the certificate of a CA; put the right one there, or %s", path, startAnew)
	case time.Now().After(cert.NotAfter):
		return nil, fmt.Errorf("%s expired on %s; %s", path, cert.NotAfter.Format(time.DateOnly), startAnew)
	}
	return &pair{name: caName, cert: cert, key: loaded.PrivateKey}, nil
}

// write leaves both files or, short of a crash, neither.
func (p *pair) write(folder string) error {
	key, err := x509.MarshalPKCS8PrivateKey(p.key)
	if err != nil {
		return err
	}
	if err := create(p.name.key(folder), 0o600, &pem.Block{Type: "PRIVATE KEY", Bytes: key}); err != nil {
		return err
	}
	if err := create(p.name.cert(folder), 0o644, &pem.Block{Type: "CERTIFICATE", Bytes: p.cert.Raw}); err != nil {
		return errors.Join(err, os.Remove(p.name.key(folder)))
	}
	return nil
}

func create(path string, mode fs.FileMode, block *pem.Block) error {
	text := pem.EncodeToMemory(block)
	err := durable.Create(path, func(file *os.File) error {
		_, err := file.Write(text)
		return errors.Join(err, file.Chmod(mode))
	})
	if err != nil {
		return err
	}
	// Create gives way in silence to a file that came first.
	stored, err := os.ReadFile(path)
	if err == nil && !bytes.Equal(stored, text) {
		return fmt.Errorf("something else made %s meanwhile; run this again once that has ended", path)
	}
	return err
}
