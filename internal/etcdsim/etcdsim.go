// Package etcdsim gives a test a real etcd of one member on loopback, and links to it that can fail.
package etcdsim

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os/exec"
	"strings"
	"testing"

	"github.com/firesteel/firesteel/internal/child"
	"github.com/firesteel/firesteel/internal/testkit"
)

// Etcd ends with its test.
type Etcd struct {
	Address string // for clients, as host:port
	// Login is the flags with which Ctl is let in.
	Login []string

	t      testing.TB
	scheme string
}

// Start takes further flags. With --cert-file among them it has TLS, and login must suit that.
func Start(t testing.TB, flags []string, login ...string) *Etcd {
	t.Helper()
	if _, err := exec.LookPath("etcdctl"); err != nil {
		testkit.Unavailable(t, fmt.Errorf("%w; make test installs it where there is micromamba", err))
	}
	// An address of its own keeps other tests from taking a port between its choice and its use.
	host := fmt.Sprintf("127.%d.%d.%d", 1+rand.IntN(250), rand.IntN(250), 1+rand.IntN(250))
	clientHost, scheme := host, "http://"
	if strings.Contains(fmt.Sprint(flags), "--cert-file") {
		clientHost, scheme = "127.0.0.1", "https://"
	}
	address, err := child.FreeAddress(clientHost)
	testkit.Must(t, err)
	e := &Etcd{Address: address, Login: login, t: t, scheme: scheme}
	peer := "http://" + net.JoinHostPort(host, "2380")
	process, err := child.Start(t.TempDir(), "etcd", append([]string{
		"--name=only", "--data-dir=data", "--unsafe-no-fsync", "--logger=zap", "--election-timeout=500", "--initial-cluster=only=" + peer,
		"--listen-client-urls=" + e.scheme + e.Address, "--advertise-client-urls=" + e.scheme + e.Address,
		"--listen-peer-urls=" + peer, "--initial-advertise-peer-urls=" + peer,
	}, flags...)...)
	testkit.Must(t, err)
	t.Cleanup(process.Stop)
	testkit.Must(t, process.Await(func() error {
		_, err := e.ctl("get", "health")
		return err
	}))
	return e
}

func (e *Etcd) ctl(args ...string) (string, error) {
	command := exec.Command("etcdctl", append(append([]string{"--endpoints=" + e.scheme + e.Address}, e.Login...), args...)...)
	command.Env = []string{}
	output, err := command.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("etcdctl %s: %w: %s", args, err, output)
	}
	return string(output), err
}

// Ctl runs etcdctl, and returns what it printed.
func (e *Etcd) Ctl(args ...string) string {
	e.t.Helper()
	output, err := e.ctl(args...)
	testkit.Must(e.t, err)
	return output
}

// Revision counts the writes so far.
func (e *Etcd) Revision() (revision int) {
	e.t.Helper()
	_, fields, _ := strings.Cut(e.Ctl("get", "health", "--write-out=fields"), `"Revision" : `)
	_, err := fmt.Sscan(fields, &revision)
	testkit.Must(e.t, err)
	return revision
}

// Compact drops all history.
func (e *Etcd) Compact() {
	e.t.Helper()
	e.Ctl("compact", "--physical", fmt.Sprint(e.Revision()))
}
