package server

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/firesteel/firesteel/server/internal/etcd"
)

// StoreConfig is the etcd that several daemons share; see docs/etcd.md. The zero value is bbolt in the data folder.
type StoreConfig struct {
	URL string // --store; each other field is the --store- flag of that name

	CA, Cert, Key      string
	User, PasswordFile string
}

func (c StoreConfig) isShared() bool { return c.URL != "" }

func (c StoreConfig) check() error {
	switch {
	case c == StoreConfig{}:
		return nil
	case !c.isShared():
		return errors.New("the other --store- flags need --store")
	case (c.Cert == "") != (c.Key == ""):
		return errors.New("--store-cert and --store-key go together; give both, or neither")
	case (c.User == "") != (c.PasswordFile == ""):
		return errors.New("--store-user and --store-password-file go together; give both, or neither")
	}
	if _, err := etcd.ParseAddress(c.URL); err != nil {
		return fmt.Errorf("--store: %w", err)
	}
	return nil
}

// connect also returns the site under the prefix, or nil.
func (c StoreConfig) connect(ctx context.Context, log *slog.Logger) (_ *etcd.Cluster, site *etcd.Site, err error) {
	config := etcd.Config{User: c.User, Log: log}
	config.Address, _ = etcd.ParseAddress(c.URL) // it was checked
	config.TLS = config.TLS || c.CA+c.Cert != ""
	if config.Certificates, err = c.certificates(); err != nil {
		return nil, nil, err
	}
	if config.Password, err = c.password(); err != nil {
		return nil, nil, fmt.Errorf("--store-password-file: %w", err)
	}
	cluster, err := etcd.Connect(ctx, config)
	if err == nil {
		if site, err = cluster.Site(ctx); err != nil {
			cluster.Close()
		}
	}
	if err != nil {
		return nil, nil, fmt.Errorf("--store %s: %w", config.Address, err)
	}
	return cluster, site, nil
}

func (c StoreConfig) certificates() (*tls.Config, error) {
	config := new(tls.Config)
	if c.CA != "" {
		text, err := readText(c.CA)
		if config.RootCAs = x509.NewCertPool(); err != nil {
			return nil, fmt.Errorf("--store-ca: %w", err)
		} else if !config.RootCAs.AppendCertsFromPEM([]byte(text)) {
			return nil, fmt.Errorf("--store-ca: %s holds no certificate in PEM; give the file of etcd's CA", c.CA)
		}
	}
	if c.Cert == "" {
		return config, nil
	}
	// The pair is read for each connection, so one that is renewed needs no restart.
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		certificate, certificateErr := readText(c.Cert)
		key, keyErr := readText(c.Key)
		pair, err := tls.X509KeyPair([]byte(certificate), []byte(key))
		if certificateErr != nil || keyErr != nil {
			err = errors.Join(certificateErr, keyErr)
		} else if err != nil && strings.Contains(key, "ENCRYPTED") {
			err = errors.New("the key has a passphrase; `openssl pkey` writes it without")
		}
		if err != nil {
			return nil, fmt.Errorf("cannot use --store-cert %s with --store-key %s: %w", c.Cert, c.Key, err)
		}
		return &pair, nil
	}
	_, err := config.GetClientCertificate(nil)
	return config, err
}

func (c StoreConfig) password() (string, error) {
	if c.PasswordFile == "" {
		return "", nil
	}
	text, err := readText(c.PasswordFile)
	if text = strings.TrimSpace(text); err == nil && (text == "" || strings.ContainsAny(text, "\r\n")) {
		err = fmt.Errorf("%s must hold the password alone, on one line", c.PasswordFile)
	}
	return text, err
}

// readText reads a small file, however an editor has saved it.
func readText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(transform.NewReader(io.LimitReader(file, maxKeySize+1), unicode.BOMOverride(transform.Nop)))
	if len(text) > maxKeySize {
		return "", fmt.Errorf("%s is larger than the limit of 1 MiB", path)
	}
	return string(text), err
}
