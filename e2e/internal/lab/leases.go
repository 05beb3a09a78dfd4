//go:build linux

package lab

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// OwnDHCP is the arguments that make the daemon the switch's only DHCP server, followed by more.
func OwnDHCP(more ...string) []string {
	return append([]string{"--dhcp", "server", "--dhcp-range", "192.0.2.100-192.0.2.120"}, more...)
}

var iscPackages = []string{"isc-dhcp-client", "isc-dhcp-relay", "isc-dhcp-server", "kea-admin", "kea-common", "kea-dhcp4-server"}

// Installing these would start servers, and could have dhclient take over this machine's interfaces.
var iscFolder = sync.OnceValues(func() (string, error) {
	return cached(versioned("isc", iscPackages), func(folder, _ string) error { return unpack(folder, iscPackages...) })
})

// ISC returns a command for one of ISC's programs, by its path in Debian, such as usr/sbin/perfdhcp.
func ISC(path string, args ...string) (*exec.Cmd, error) {
	folder, err := iscFolder()
	command := exec.Command(filepath.Join(folder, path), args...)
	command.Env = []string{"LD_LIBRARY_PATH=" + filepath.Join(folder, "usr/lib/x86_64-linux-gnu")}
	return command, err
}

// Debian's own script would write this machine's resolv.conf and set its host name.
const dhclientScript = `#!/bin/sh
case $reason in
BOUND | RENEW | REBIND | REBOOT) ip addr replace "$new_ip_address/$new_subnet_mask" dev "$interface" ;;
RELEASE | EXPIRE) ip addr flush dev "$interface" ;;
esac
echo "script: $reason $new_ip_address/$new_subnet_mask router=$new_routers dns=$new_domain_name_servers ntp=$new_ntp_servers" \
	"domain=$new_domain_name mtu=$new_interface_mtu time=$new_dhcp_lease_time."
`

// Dhclient is ISC's DHCP client, on a host of its own.
type Dhclient struct {
	host   *Host
	folder string
}

// NewDhclient plugs a host with mac into the switch. config is added to its dhclient.conf.
func (l *Lab) NewDhclient(mac, config string) (*Dhclient, error) {
	host, err := l.NewHost()
	if err != nil {
		return nil, err
	}
	d := &Dhclient{host, filepath.Join(l.Dir, l.newPort())}
	config = "request subnet-mask, routers, domain-name, domain-name-servers, ntp-servers, interface-mtu;\ninitial-interval 1;\n" + config
	if err := os.Mkdir(d.folder, 0o755); err != nil {
		return nil, err
	}
	for name, text := range map[string]string{"script": dhclientScript, "conf": config, "leases": ""} {
		if err := os.WriteFile(filepath.Join(d.folder, name), []byte(text), 0o755); err != nil {
			return nil, err
		}
	}
	if err := l.Plug(host, "eth0", ""); err != nil {
		return nil, err
	}
	return d, host.IP("link set eth0 address " + mac)
}

// Start runs it in the foreground, with the leases that it had. With -r, it releases them and ends.
func (d *Dhclient) Start(more ...string) (*Process, error) {
	args := []string{"-4", "-d", "-v", "--no-pid", "-pf", d.folder + "/pid", "-sf", d.folder + "/script", "-cf", d.folder + "/conf", "-lf", d.folder + "/leases"}
	command, err := ISC("sbin/dhclient", append(append(args, more...), "eth0")...)
	if err != nil {
		return nil, err
	}
	return d.host.Start(command)
}

// The network beyond the relay, on which BehindRelay puts the server.
const (
	RemoteServerAddress = "198.51.100.10"
	remoteRelayAddress  = "198.51.100.1"
)

// BehindRelay moves the server off the switch, and makes the site a router to it that runs ISC's dhcrelay.
func (l *Lab) BehindRelay() (*Process, error) {
	if err := l.Server.IP("link del eth0"); err != nil {
		return nil, err
	}
	if err := Cable(l.Server, "eth0", RemoteServerAddress+"/24", l.Site, "uplink", remoteRelayAddress+"/24"); err != nil {
		return nil, err
	}
	if err := l.Server.IP("route add default via " + remoteRelayAddress); err != nil {
		return nil, err
	}
	// The file is that of the namespace which opens it.
	if err := l.Site.Do(func() error { return os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0) }); err != nil {
		return nil, err
	}
	command, err := ISC("usr/sbin/dhcrelay", strings.Fields("-4 -d --no-pid -a -id br0 -iu uplink "+RemoteServerAddress)...)
	if err != nil {
		return nil, err
	}
	relay, err := l.Site.Start(command)
	if err != nil {
		return nil, err
	}
	return relay, relay.WaitFor("Socket/fallback", 30*time.Second)
}
