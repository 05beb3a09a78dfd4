//go:build linux

package lab

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// Etcd is a real cluster of three members, each on a host of its own on the switch.
type Etcd struct {
	Members []*Member
	site    *Host
}

// Member is one of them.
type Member struct {
	*Process
	Host    *Host
	Address string
	args    []string
}

// StartEtcd returns once the cluster has a quorum. Each member is given flags.
func (l *Lab) StartEtcd(flags ...string) (*Etcd, error) {
	e, peers := &Etcd{site: l.Site}, []string{}
	for _, address := range []string{"192.0.2.21", "192.0.2.22", "192.0.2.23"} {
		host, err := l.NewHost()
		if err == nil {
			err = l.Plug(host, "eth0", address+"/24")
		}
		if err != nil {
			return nil, err
		}
		clientURL, peerURL := "http://"+address+":2379", "http://"+address+":2380"
		peers = append(peers, address+"="+peerURL)
		e.Members = append(e.Members, &Member{Host: host, Address: address, args: append([]string{
			"--name=" + address, "--data-dir=" + filepath.Join(l.Dir, l.newPort()), "--logger=zap", "--log-level=warn",
			"--listen-client-urls=" + clientURL, "--advertise-client-urls=" + clientURL, "--listen-peer-urls=" + peerURL, "--initial-advertise-peer-urls=" + peerURL,
		}, flags...)})
	}
	for _, m := range e.Members {
		m.args = append(m.args, "--initial-cluster="+strings.Join(peers, ","))
		if err := m.Start(); err != nil {
			return nil, err
		}
	}
	_, err := e.Revision()
	return e, err
}

// Start starts a member that has ended again, with its data.
func (m *Member) Start() (err error) {
	command := exec.Command("etcd", m.args...)
	command.Env = []string{} // and so no proxy
	m.Process, err = m.Host.Start(command)
	return err
}

// Addresses are the members'.
func (e *Etcd) Addresses() (addresses []string) {
	for _, m := range e.Members {
		addresses = append(addresses, m.Address)
	}
	return addresses
}

func (e *Etcd) endpoints() string { return strings.Join(e.Addresses(), ":2379,") + ":2379" }

// URL is a daemon's --store.
func (e *Etcd) URL() string { return "etcd://" + e.endpoints() }

// ctl runs etcdctl until it succeeds, for a minute at most.
func (e *Etcd) ctl(args ...string) (output string, err error) {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(200 * time.Millisecond) {
		command := exec.Command("etcdctl", append([]string{"--endpoints=" + e.endpoints()}, args...)...)
		command.Env = []string{}
		if output, err = e.site.Run(command); err == nil {
			return output, nil
		} else if time.Now().After(deadline) {
			return "", fmt.Errorf("etcdctl %s: %w: %s", args, err, output)
		}
	}
}

// Revision counts the writes so far.
func (e *Etcd) Revision() (revision int, err error) {
	output, err := e.ctl("get", "health", "--write-out=fields")
	if _, fields, _ := strings.Cut(output, `"Revision" : `); err == nil {
		_, err = fmt.Sscan(fields, &revision)
	}
	return revision, err
}

// Compact drops all history.
func (e *Etcd) Compact() error {
	revision, err := e.Revision()
	if err == nil {
		_, err = e.ctl("compact", "--physical", fmt.Sprint(revision))
	}
	return err
}

// Status is etcd's own leader, and the size of its database. Every member must run.
func (e *Etcd) Status() (leader *Member, mib float64, err error) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		output, err := e.ctl("endpoint", "status", "--write-out=json")
		var members []struct {
			Status struct {
				Header struct {
					ID uint64 `json:"member_id"`
				}
				Leader, DBSize uint64
			}
		}
		if err := cmp.Or(err, json.Unmarshal([]byte(output), &members)); err != nil {
			return nil, 0, err
		}
		for i, m := range members {
			if m.Status.Leader == m.Status.Header.ID {
				return e.Members[i], float64(m.Status.DBSize) / (1 << 20), nil
			}
		}
	}
	return nil, 0, errors.New("etcd elects no leader")
}

// SecondServerAddress is that of the host of a Twin.
const SecondServerAddress = "192.0.2.11"

// NewTwin makes a daemon on a further host, with a copy of the keys and the assets of one that has had its first start.
func (l *Lab) NewTwin(first *Daemon) (*Daemon, error) {
	twin, err := l.NewDaemon(first.program)
	if err != nil {
		return nil, err
	}
	if twin.host, err = l.NewHost(); err != nil {
		return nil, err
	}
	if err := l.Plug(twin.host, "eth0", SecondServerAddress+"/24"); err != nil {
		return nil, err
	}
	return twin, first.Shell(`cp -a secrets.key admin.token assets ` + twin.DataDir)
}

// Host is the one that the daemon runs on.
func (d *Daemon) Host() *Host { return d.host }

// Partition has nftables drop all packets between the host and addresses, until heal.
func (h *Host) Partition(addresses ...string) (heal func() error, err error) {
	nft := func(script string) error {
		if output, err := h.Run(exec.Command("nft", script)); err != nil {
			return fmt.Errorf("nft: %w: %s", err, output)
		}
		return nil
	}
	// What is sent is dropped on its way out, where the sender is not told.
	const rules = `table netdev partition {
		chain in { type filter hook ingress device eth0 priority 0; ip saddr { %s } drop; }
		chain out { type filter hook egress device eth0 priority 0; ip daddr { %[1]s } drop; }
	}`
	return func() error { return nft("delete table netdev partition") }, nft(fmt.Sprintf(rules, strings.Join(addresses, ", ")))
}
