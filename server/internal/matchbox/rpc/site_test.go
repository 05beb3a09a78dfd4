package rpc

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"

	. "github.com/firesteel/firesteel/internal/testkit"
	"github.com/firesteel/firesteel/server/internal/matchbox/certs"
	"github.com/firesteel/firesteel/server/internal/matchbox/folder"
	"github.com/firesteel/firesteel/server/internal/matchbox/rpc/rpcpb"
)

type logBuffer struct{ LogBuffer }

func (l *logBuffer) logger() *slog.Logger { return slog.New(slog.NewTextHandler(l, nil)) }

// await is for refusals, which a client may hear of before they are logged.
func (l *logBuffer) await(t *testing.T, part string) {
	t.Helper()
	for end := time.Now().Add(5 * time.Second); !strings.Contains(l.String(), part) && time.Now().Before(end); {
		time.Sleep(5 * time.Millisecond)
	}
	Contains(t, l.String(), part)
}

// site is a server on loopback, with a client of each service.
type site struct {
	root, data, certs string // data is within root
	address           string
	log               logBuffer
	stop              func() error

	conn *grpc.ClientConn
	rpcpb.GroupsClient
	rpcpb.ProfilesClient
	rpcpb.IgnitionClient
	rpcpb.GenericClient
	rpcpb.SelectClient
}

func makeCerts(t *testing.T) string {
	t.Helper()
	path := t.TempDir()
	_, err := certs.Make(path, []string{"127.0.0.1"}, time.Hour)
	Must(t, err)
	return path
}

func configFor(certs string, log *logBuffer) Config {
	return Config{CertFile: certs + "/server.crt", KeyFile: certs + "/server.key", CAFile: certs + "/ca.crt", Log: log.logger()}
}

func newSite(t *testing.T, changes ...func(*Config)) *site {
	t.Helper()
	s := &site{root: t.TempDir(), certs: makeCerts(t)}
	s.data = filepath.Join(s.root, "data")
	Must(t, os.Mkdir(s.data, 0o755))
	config := configFor(s.certs, &s.log)
	var err error
	config.Folder, err = folder.Open(s.data, config.Log)
	Must(t, err)
	t.Cleanup(config.Folder.Close)
	for _, change := range changes {
		change(&config)
	}
	server, err := New(config)
	Must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	s.address = listener.Addr().String()
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- server.Serve(ctx, listener) }()
	s.stop = sync.OnceValue(func() error { cancel(); return <-ended })
	t.Cleanup(func() { Must(t, s.stop()) })

	s.conn, err = grpc.NewClient(s.address, grpc.WithNoProxy(), grpc.WithTransportCredentials(credentials.NewTLS(s.clientTLS(t))))
	Must(t, err)
	t.Cleanup(func() { s.conn.Close() })
	s.GroupsClient, s.ProfilesClient, s.SelectClient = rpcpb.NewGroupsClient(s.conn), rpcpb.NewProfilesClient(s.conn), rpcpb.NewSelectClient(s.conn)
	s.IgnitionClient, s.GenericClient = rpcpb.NewIgnitionClient(s.conn), rpcpb.NewGenericClient(s.conn)
	return s
}

func (s *site) clientTLS(t *testing.T) *tls.Config {
	t.Helper()
	identity, err := tls.LoadX509KeyPair(s.certs+"/client.crt", s.certs+"/client.key")
	Must(t, err)
	ca, err := os.ReadFile(s.certs + "/ca.crt")
	Must(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	return &tls.Config{Certificates: []tls.Certificate{identity}, RootCAs: roots, NextProtos: []string{"h2"}}
}

// files returns the content of each regular file below path.
func files(t *testing.T, path string) map[string]string {
	t.Helper()
	found := map[string]string{}
	Must(t, fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(path, name))
		found[name] = string(content)
		return err
	}))
	return found
}

func errorOf[T any](_ T, err error) error { return err }

func failsWith(t *testing.T, err error, code codes.Code, parts ...string) {
	t.Helper()
	Fails(t, err, parts...)
	Equal(t, "code of "+err.Error(), status.Code(err), code)
}
