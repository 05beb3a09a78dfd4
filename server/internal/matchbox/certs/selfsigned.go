package certs

import (
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// A pin is of the whole certificate, so one that was renewed would break every client.
const selfSignedValidFor = 100 * 365 * 24 * time.Hour

// SelfSigned writes a server's name.crt and name.key into folder, unless the certificate is there. It leaves out any of
// hosts that no certificate can name.
func SelfSigned(folder, name string, hosts []string) error {
	server := newTemplate(pairName(name), x509.KeyUsageDigitalSignature, x509.ExtKeyUsageServerAuth)
	cert, key := server.name.cert(folder), server.name.key(folder)
	hasCert, certErr := exists(cert)
	hasKey, keyErr := exists(key)
	switch err := errors.Join(certErr, keyErr); {
	case err != nil, hasCert && hasKey:
		return err
	case hasCert:
		return fmt.Errorf("%s is there without %s; put that back, or delete %s for a new pair, which clients must pin anew", cert, filepath.Base(key), filepath.Base(cert))
	}
	if err := os.Remove(key); err != nil && !errors.Is(err, fs.ErrNotExist) { // without its certificate it proves nothing
		return err
	}
	for _, host := range hosts {
		_ = addHosts(server.cert, []string{host})
	}
	signed, err := issue(server, nil, selfSignedValidFor)
	if err != nil {
		return err
	}
	return signed.write(folder)
}
