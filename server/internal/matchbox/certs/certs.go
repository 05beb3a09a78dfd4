// Package certs makes the files for the mutual TLS of Matchbox's gRPC API, and the REST API's own pair.
package certs

import (
	"errors"
	"fmt"
	"os"
	"time"
)

// Make writes ca, server and client .crt and .key into folder, which it makes if need be, and returns the paths that it wrote.
// It overwrites nothing: with a CA that is there it signs the pairs that are not.
// The server's certificate is for hosts. Neither it nor the client's lasts longer than validFor, or than the CA.
func Make(folder string, hosts []string, validFor time.Duration) ([]string, error) {
	server, err := serverTemplate(hosts)
	if err != nil {
		return nil, err
	}
	if validFor <= 0 {
		return nil, fmt.Errorf("a certificate cannot be valid for %s; give a time above zero", validFor)
	}
	if folder == "" {
		return nil, errors.New("name a folder for the certificates")
	}
	present, err := survey(folder)
	if err != nil {
		return nil, err
	}
	var ca *pair
	var made []*pair
	if present[caName] {
		ca, err = loadCA(folder)
	} else {
		ca, err = newCA(max(validFor, caValidFor))
		made = append(made, ca)
	}
	if err != nil {
		return nil, err
	}
	for _, leaf := range []template{server, clientTemplate()} {
		if present[leaf.name] {
			continue
		}
		signed, err := issue(leaf, ca, validFor)
		if err != nil {
			return nil, err
		}
		made = append(made, signed)
	}
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return nil, err
	}
	var written []string
	for _, p := range made {
		if err := p.write(folder); err != nil {
			return written, err
		}
		written = append(written, p.name.cert(folder), p.name.key(folder))
	}
	return written, nil
}
