package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/durable"
	"github.com/firesteel/firesteel/server/internal/apitls"
	"github.com/firesteel/firesteel/server/internal/matchbox/certs"
)

const endpointFile = "api.json"

// Endpoint is how a client on the daemon's own host reaches the API. The daemon keeps it in its data folder.
type Endpoint struct {
	URL         string          `json:"url"`
	Fingerprint api.Fingerprint `json:"fingerprint,omitzero"` // zero without TLS
}

// ReadEndpoint returns that of the daemon which last ran on a data folder. Without one, the error is fs.ErrNotExist.
func ReadEndpoint(folder string) (endpoint Endpoint, err error) {
	path := filepath.Join(folder, endpointFile)
	text, err := os.ReadFile(path)
	if err == nil && (json.Unmarshal(text, &endpoint) != nil || endpoint.URL == "") {
		return Endpoint{}, fmt.Errorf("%s does not say where the daemon listens; restart the daemon, which writes it anew", path)
	}
	return endpoint, err
}

// apiFiles names the operator's pair, or else the generated one.
func (c Config) apiFiles(data *dataDir) apitls.Files {
	return apitls.Files{Cert: cmp.Or(c.APICert, data.path(certificateFile)), Key: cmp.Or(c.APIKey, data.path(certificateKeyFile))}
}

// secureAPI adds TLS to the API's listener, unless that is on loopback and the operator gave no certificate.
func (s *Server) secureAPI(listener net.Listener) (net.Listener, error) {
	bound := listener.Addr().(*net.TCPAddr).AddrPort()
	if bound.Addr().IsLoopback() && s.config.APICert == "" {
		s.publish(Endpoint{URL: localURL("http", bound)})
		return listener, nil
	}
	identity, err := s.openIdentity()
	if err != nil {
		listener.Close()
		return nil, err
	}
	publish := func(pin api.Fingerprint) { s.publish(Endpoint{URL: localURL("https", bound), Fingerprint: pin}) }
	publish(identity.Fingerprint())
	s.metrics.CertificateExpires = identity.Expires
	s.config.Log.Info("the API uses TLS", "certificate", s.config.apiFiles(s.data).Cert, "fingerprint", identity.Fingerprint())
	s.tasks = append(s.tasks, func(ctx context.Context) error {
		identity.Follow(ctx, publish)
		return nil
	})
	return tls.NewListener(listener, identity.Config()), nil
}

func (s *Server) openIdentity() (*apitls.Identity, error) {
	files := s.config.apiFiles(s.data)
	if s.config.APICert != "" {
		return apitls.Open(files, s.config.Log)
	}
	if err := certs.SelfSigned(s.data.folder, strings.TrimSuffix(certificateFile, ".crt"), ownNames(s.config.API)); err != nil {
		return nil, err
	}
	identity, err := apitls.Open(files, s.config.Log)
	if err != nil {
		return nil, fmt.Errorf("%w; delete %s for a new pair, which clients must pin anew", err, files.Cert)
	}
	return identity, nil
}

// ownNames is what a client may dial. A pin needs none of them, but curl's --cacert does.
func ownNames(listening string) []string {
	given, _, _ := net.SplitHostPort(listening)
	own, _ := os.Hostname()
	names := []string{"localhost", own}
	if net.ParseIP(given) == nil {
		names = append(names, given)
	}
	addresses, _ := net.InterfaceAddrs()
	for _, address := range addresses {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil && !prefix.Addr().IsLinkLocalUnicast() {
			names = append(names, prefix.Addr().String())
		}
	}
	return names
}

func localURL(scheme string, bound netip.AddrPort) string {
	address := bound.Addr().Unmap()
	if address.IsUnspecified() {
		address = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	return (&url.URL{Scheme: scheme, Host: netip.AddrPortFrom(address, bound.Port()).String()}).String()
}

// publish stores endpoint for local clients. A daemon whose disk is full serves all the same.
func (s *Server) publish(endpoint Endpoint) {
	if stored, _ := ReadEndpoint(s.data.folder); stored == endpoint {
		return
	}
	err := durable.Replace(s.data.path(endpointFile), func(file *os.File) error {
		return errors.Join(json.NewEncoder(file).Encode(endpoint), file.Chmod(0o644)) // for users with tokens of their own
	})
	if err != nil {
		s.config.Log.Warn("cannot note where the API listens, so a client on this host may need FIRESTEEL_SERVER", "error", err)
	}
}

// unpublish keeps local clients from sending the token to a port that the daemon has given up.
func (s *Server) unpublish() error {
	if err := os.Remove(s.data.path(endpointFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// checkCertificate is doctor's check of the pair that a start would read. It has none to make where there is no pair yet.
func (p *patient) checkCertificate() []api.Check {
	files := p.config.apiFiles(&p.data)
	host, _, _ := net.SplitHostPort(p.config.API)
	if _, err := os.Lstat(files.Cert); p.config.API == Off || (p.config.APICert == "" && (err != nil || host == "localhost" || net.ParseIP(host).IsLoopback())) {
		return nil
	}
	check := api.Check{Status: api.CheckOK, Name: "api certificate"}
	if pair, err := files.Read(); errors.Is(err, fs.ErrPermission) {
		check.Status, check.Message = api.CheckSkipped, "this user cannot read it or its key; run this with sudo"
	} else if err != nil {
		check.Status, check.Message = api.CheckFailed, err.Error()
	} else if err := pair.Doubt(); err != nil {
		check.Status, check.Message = api.CheckWarning, err.Error()
	} else {
		check.Message = fmt.Sprintf("%s has the fingerprint %s", files.Cert, pair.Fingerprint())
	}
	return []api.Check{check}
}
