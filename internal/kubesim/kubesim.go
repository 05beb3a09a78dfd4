// Package kubesim runs a real etcd and a real kube-apiserver on loopback for tests, and plays the rest of a cluster:
// its kubelets, and what kubeadm and k0s publish. Nothing schedules pods or collects garbage.
package kubesim

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/firesteel/firesteel/internal/child"
	"github.com/firesteel/firesteel/internal/testkit"
)

const (
	patience = 3 * time.Minute // for a start on a busy machine
	tick     = 200 * time.Millisecond
)

// Options describe a cluster.
type Options struct {
	Keys Keys
	// Address is the API server's host:port on loopback, as from [FreeAddress]. The default is a free one.
	Address string
	// Members names the first members of etcd, which are all that the API server uses. The default is one, "etcd".
	Members []string
}

// Cluster is a running control plane. Its methods take a test, so that several tests can share it.
type Cluster struct {
	// URL is the API server's.
	URL string

	keys      Keys
	folder    string
	apiServer *child.Process
	admin     *http.Client
	stranger  *http.Client // has no certificate
	etcdTLS   *tls.Config
	cancel    context.CancelFunc
	players   sync.WaitGroup

	mu       sync.Mutex
	members  map[string]*member
	kubelets map[string]State

	k0s struct {
		sync.Mutex  // held for a whole round, so that no old renewal lands after a change of state
		controllers map[string]State
	}
}

// Require ends the test if the programs are missing.
func Require(t testing.TB) {
	t.Helper()
	for _, program := range []string{"etcd", "kube-apiserver"} {
		if _, err := exec.LookPath(program); err != nil {
			testkit.Unavailable(t, fmt.Errorf("%w; make test installs it where there is micromamba", err))
		}
	}
}

// FreeAddress returns a host:port that can go into a Cluster's endpoint before its API server starts.
func FreeAddress(t testing.TB) string {
	t.Helper()
	address, err := child.FreeAddress(randomHost())
	testkit.Must(t, err)
	return address
}

// Not 127.0.0.1, where any connection might take the port before its server does.
func randomHost() string { return fmt.Sprintf("127.0.0.%d", 60+rand.IntN(190)) }

// Start starts a cluster for one test, and returns when its API is ready.
func Start(t testing.TB, options Options) *Cluster {
	t.Helper()
	Require(t)
	c, err := Launch(options)
	testkit.Must(t, err)
	t.Cleanup(c.Stop)
	return c
}

// Launch starts a cluster that outlives a test. The caller stops it.
func Launch(options Options) (*Cluster, error) {
	folder, err := os.MkdirTemp("", "kubesim")
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	c := &Cluster{
		keys: options.Keys, folder: folder, cancel: cancel,
		members: map[string]*member{}, kubelets: map[string]State{},
	}
	c.k0s.controllers = map[string]State{}
	if err := c.start(options); err != nil {
		c.Stop()
		return nil, err
	}
	c.players.Go(func() {
		for ticker := time.Tick(tick); ctx.Err() == nil; <-ticker {
			c.finishPods()
			c.playK0s()
		}
	})
	return c, nil
}

// Stop ends the cluster's programs and removes its files.
func (c *Cluster) Stop() {
	c.cancel()
	c.apiServer.Stop()
	c.players.Wait()
	for _, m := range c.members {
		m.process.Stop()
	}
	os.RemoveAll(c.folder)
}

func (c *Cluster) start(options Options) (err error) {
	if options.Address == "" {
		if options.Address, err = child.FreeAddress(randomHost()); err != nil {
			return err
		}
	}
	host, port, err := net.SplitHostPort(options.Address)
	if err != nil || !net.ParseIP(host).IsLoopback() {
		return fmt.Errorf("%q is not a loopback address with a port", options.Address)
	}
	c.URL = "https://" + options.Address
	if err := c.writeKeys(host); err != nil {
		return err
	}
	if len(options.Members) == 0 {
		options.Members = []string{"etcd"}
	}
	endpoints, err := c.startEtcd(options.Members)
	if err != nil {
		return err
	}
	c.apiServer, err = child.Start(c.folder, "kube-apiserver",
		"--bind-address="+host, "--secure-port="+port, "--advertise-address="+host, "--endpoint-reconciler-type=none",
		"--tls-cert-file=api.crt", "--tls-private-key-file=api.key", "--client-ca-file=ca.crt",
		"--etcd-servers="+strings.Join(endpoints, ","),
		"--etcd-cafile=etcd-ca.crt", "--etcd-certfile=etcd-client.crt", "--etcd-keyfile=etcd-client.key",
		"--service-account-key-file=sa.pub", "--service-account-signing-key-file=sa.key", "--service-account-issuer="+c.URL,
		"--service-cluster-ip-range=10.96.0.0/24",
		"--authorization-mode=Node,RBAC", "--enable-bootstrap-token-auth", "--enable-admission-plugins=NodeRestriction",
		"--disable-admission-plugins=ServiceAccount", // nothing here makes the accounts
		"--enable-priority-and-fairness=false", "--watch-cache=false")
	if err != nil {
		return err
	}
	return c.apiServer.Await(func() error {
		return errors.Join(
			c.call(http.MethodGet, "/readyz", nil, nil),
			c.call(http.MethodGet, "/api/v1/namespaces/default", nil, nil),
			c.call(http.MethodGet, "/api/v1/namespaces/kube-node-lease", nil, nil))
	})
}

// Eventually waits until done is true, and ends the test if that takes minutes.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(tick) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
