package rpc

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"
)

func loadTLS(config Config) (*tls.Config, error) {
	cert, err := readPEM("server certificate", config.CertFile)
	if err != nil {
		return nil, err
	}
	key, err := readPEM("server key", config.KeyFile)
	if err != nil {
		return nil, err
	}
	bundle, err := readPEM("CA certificate", config.CAFile)
	if err != nil {
		return nil, err
	}
	identity, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return nil, fmt.Errorf("cannot use the gRPC server certificate %s with the key %s: %w", config.CertFile, config.KeyFile, err)
	}
	authorities := x509.NewCertPool()
	if !authorities.AppendCertsFromPEM(bundle) {
		return nil, fmt.Errorf("cannot use the gRPC CA certificate %s: it holds no certificate in PEM form", config.CAFile)
	}
	// This is no reason to refuse to start: machines can boot all the same.
	if leaf := identity.Leaf; leaf != nil && time.Now().After(leaf.NotAfter) {
		config.Log.Warn("the gRPC server certificate has expired, so clients will refuse it; move it and its key away, and run `firesteel matchbox certs`",
			"file", config.CertFile, "expired", leaf.NotAfter)
	}
	return &tls.Config{
		Certificates: []tls.Certificate{identity},
		ClientAuth:   tls.RequireAndVerifyClientCert,
		ClientCAs:    authorities,
		MinVersion:   tls.VersionTLS12,
		CipherSuites: []uint16{ // these bind TLS 1.2 alone
			tls.TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256, tls.TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,
			tls.TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384, tls.TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384,
		},
	}, nil
}

func readPEM(what, path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read the gRPC %s %s: %w; `firesteel matchbox certs` makes one", what, path, errors.Unwrap(err))
	} else if err != nil {
		return nil, fmt.Errorf("cannot read the gRPC %s %s: %w", what, path, errors.Unwrap(err))
	}
	return data, nil
}
