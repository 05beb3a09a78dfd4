package controller

import (
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/api/client"
)

// Daemon is the way to firesteel's API. It reads its folder at each use, so that a new token needs no restart.
type Daemon struct {
	Folder string // a mounted Secret

	mu     sync.Mutex
	read   credentials
	client *client.Client
}

type credentials struct{ server, token, fingerprint, authorities string }

func (d *Daemon) connect() (*client.Client, error) {
	var now credentials
	for name, value := range map[string]*string{"server": &now.server, "token": &now.token, "fingerprint": &now.fingerprint, "ca.crt": &now.authorities} {
		content, err := os.ReadFile(filepath.Join(d.Folder, name))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		*value = strings.TrimSpace(string(content))
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.client == nil || now != d.read {
		made, err := now.newClient()
		if err != nil {
			return nil, fmt.Errorf("the provider's credentials: %w", err)
		}
		d.client, d.read = made, now
	}
	return d.client, nil
}

func (c credentials) newClient() (*client.Client, error) {
	var options []client.Option
	if c.server == "" || c.token == "" {
		return nil, errors.New("server or token is missing")
	}
	if c.fingerprint != "" {
		var pin api.Fingerprint
		if err := pin.UnmarshalText([]byte(c.fingerprint)); err != nil {
			return nil, fmt.Errorf("fingerprint: %w", err)
		}
		options = append(options, client.WithFingerprint(pin))
	}
	if c.authorities != "" {
		pool := x509.NewCertPool()
		if !pool.AppendCertsFromPEM([]byte(c.authorities)) {
			return nil, errors.New("ca.crt holds no certificate in PEM")
		}
		options = append(options, client.WithAuthorities(pool))
	}
	return client.New(c.server, c.token, options...)
}

// isNoMachine tells the daemon's own word from a 404 of a proxy, or of a release without claims.
func isNoMachine(err error) bool {
	problem, ok := errors.AsType[*api.Problem](err)
	return ok && problem.Type == api.ProblemNoMachine
}

// refusedState words an error from the daemon. reason is for one by which it turns down what was asked.
func refusedState(reason string, err error) state {
	switch problem, answered := errors.AsType[*api.Problem](err); {
	case !answered, problem.Status >= http.StatusInternalServerError:
		reason = "DaemonUnavailable"
	case problem.Status == http.StatusUnauthorized, problem.Status == http.StatusForbidden:
		reason = "TokenRefused"
	}
	s := troubled(reason, err)
	s.blind = reason == "DaemonUnavailable" || reason == "TokenRefused"
	return s
}
