package kubesim

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"

	"github.com/firesteel/firesteel/internal/child"
	"github.com/firesteel/firesteel/internal/testkit"
)

type member struct {
	name, host, clientURL, peerURL string
	process                        *child.Process
}

// place returns the member of that name, which keeps its address for the life of the cluster.
func (c *Cluster) place(name string) (*member, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if m := c.members[name]; m != nil {
		return m, nil
	}
	host := randomHost()
	for slices.ContainsFunc(slices.Collect(maps.Values(c.members)), func(m *member) bool { return m.host == host }) {
		host = randomHost()
	}
	var addresses []string
	for len(addresses) < 2 {
		address, err := child.FreeAddress(host)
		if err != nil {
			return nil, err
		}
		addresses = slices.Compact(append(addresses, address))
	}
	m := &member{name: name, host: host, clientURL: "https://" + addresses[0], peerURL: "https://" + addresses[1]}
	c.members[name] = m
	// A peer's certificate must name the address that it calls from.
	return m, c.issue("member-"+name, c.keys.EtcdCA, c.keys.EtcdCAKey, host, "127.0.0.1")
}

func (c *Cluster) member(t testing.TB, name string) *member {
	t.Helper()
	m, err := c.place(name)
	testkit.Must(t, err)
	return m
}

func (c *Cluster) startEtcd(names []string) (endpoints []string, err error) {
	var peers []string
	for _, name := range names {
		m, err := c.place(name)
		if err != nil {
			return nil, err
		}
		peers, endpoints = append(peers, name+"="+m.peerURL), append(endpoints, m.clientURL)
	}
	for _, m := range c.members {
		if err := c.runMember(m, "--initial-cluster="+strings.Join(peers, ",")); err != nil {
			return nil, err
		}
	}
	for _, m := range c.members {
		if err := c.awaitMember(m); err != nil {
			return nil, err
		}
	}
	return endpoints, nil
}

func (c *Cluster) runMember(m *member, args ...string) (err error) {
	files := "member-" + m.name
	m.process, err = child.Start(c.folder, "etcd", append(args, "--name="+m.name, "--data-dir="+files, "--unsafe-no-fsync", "--logger=zap",
		"--listen-client-urls="+m.clientURL, "--advertise-client-urls="+m.clientURL,
		"--listen-peer-urls="+m.peerURL, "--initial-advertise-peer-urls="+m.peerURL,
		"--client-cert-auth", "--trusted-ca-file=etcd-ca.crt", "--cert-file="+files+".crt", "--key-file="+files+".key",
		"--peer-client-cert-auth", "--peer-trusted-ca-file=etcd-ca.crt", "--peer-cert-file="+files+".crt", "--peer-key-file="+files+".key")...)
	return err
}

func (c *Cluster) awaitMember(m *member) error {
	return m.process.Await(func() error {
		return c.withEtcd(m, func(context.Context, *clientv3.Client) error { return nil })
	})
}

// withEtcd makes a call to m, after a read that only a member of a quorum answers.
func (c *Cluster) withEtcd(m *member, call func(context.Context, *clientv3.Client) error) error {
	client, err := clientv3.New(clientv3.Config{
		Endpoints: []string{m.clientURL}, TLS: c.etcdTLS, Logger: zap.NewNop(), DialOptions: []grpc.DialOption{grpc.WithNoProxy()},
	})
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	if _, err := client.Get(ctx, "health"); err != nil {
		return err
	}
	return call(ctx, client)
}

// askEtcd repeats call until it works at one member that is up to date. For some seconds after one change of its
// members, etcd refuses the next.
func (c *Cluster) askEtcd(t testing.TB, call func(context.Context, *clientv3.Client) error) {
	t.Helper()
	Eventually(t, "etcd agrees", func() bool {
		c.mu.Lock()
		members := slices.Collect(maps.Values(c.members))
		c.mu.Unlock()
		m := members[rand.IntN(len(members))]
		return m.process.Running() && c.withEtcd(m, call) == nil
	})
}

// peers returns the name of each of etcd's members by its peer URL.
func (c *Cluster) peers(t testing.TB) map[string]string {
	t.Helper()
	peers := map[string]string{}
	c.askEtcd(t, func(ctx context.Context, client *clientv3.Client) error {
		list, err := client.MemberList(ctx)
		for _, m := range (*etcdserverpb.MemberListResponse)(list).GetMembers() {
			peers[m.PeerURLs[0]] = m.Name
		}
		return err
	})
	return peers
}

// Members returns the names of etcd's members, sorted. One that never started has the name "".
func (c *Cluster) Members(t testing.TB) []string {
	t.Helper()
	return slices.Sorted(maps.Values(c.peers(t)))
}

// MemberURL is where a member serves clients.
func (c *Cluster) MemberURL(t testing.TB, name string) string {
	t.Helper()
	return c.member(t, name).clientURL
}

// StopMember kills a member, which stays in etcd's list.
func (c *Cluster) StopMember(t testing.TB, name string) {
	t.Helper()
	c.member(t, name).process.Stop()
}

// RemoveMember takes a running member out of etcd, and returns what it has logged once it has ended.
func (c *Cluster) RemoveMember(t testing.TB, name string) string {
	t.Helper()
	m := c.member(t, name)
	c.askEtcd(t, func(ctx context.Context, client *clientv3.Client) error {
		list, err := client.MemberList(ctx)
		for _, listed := range (*etcdserverpb.MemberListResponse)(list).GetMembers() {
			if listed.Name == name {
				_, err = client.MemberRemove(ctx, listed.ID)
			}
		}
		return err
	})
	Eventually(t, name+" has ended", func() bool { return !m.process.Running() })
	return m.process.Log()
}

// RestartMember undoes StopMember.
func (c *Cluster) RestartMember(t testing.TB, name string) {
	t.Helper()
	m := c.member(t, name)
	testkit.Must(t, c.runMember(m))
	testkit.Must(t, c.awaitMember(m))
}

// AnnounceMember adds a member to etcd's list and does not start it, as a join does that then fails.
func (c *Cluster) AnnounceMember(t testing.TB, name string, learner bool) {
	t.Helper()
	m := c.member(t, name)
	if _, listed := c.peers(t)[m.peerURL]; listed {
		t.Fatalf("%s cannot join etcd, since it has not left", name)
	}
	m.process.Stop()
	c.askEtcd(t, func(ctx context.Context, client *clientv3.Client) error {
		add := client.MemberAdd
		if learner {
			add = client.MemberAddAsLearner
		}
		if _, err := add(ctx, []string{m.peerURL}); !errors.Is(err, rpctypes.ErrPeerURLExist) {
			return err
		}
		return nil
	})
}

// JoinMember has a member with an empty disk join etcd. It may be one that has left.
func (c *Cluster) JoinMember(t testing.TB, name string) {
	t.Helper()
	m := c.member(t, name)
	peers := []string{name + "=" + m.peerURL}
	for url, other := range c.peers(t) {
		peers = append(peers, other+"="+url)
	}
	c.AnnounceMember(t, name, false)
	// It gives up if the peer that it asks has not yet heard of it.
	Eventually(t, name+" has joined etcd", func() bool {
		m.process.Stop()
		testkit.Must(t, os.RemoveAll(filepath.Join(c.folder, "member-"+name)))
		testkit.Must(t, c.runMember(m, "--initial-cluster-state=existing", "--initial-cluster="+strings.Join(peers, ",")))
		return c.awaitMember(m) == nil
	})
}
