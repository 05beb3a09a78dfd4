//go:build linux

package lab

// OwnDHCP is the arguments that make the daemon the switch's only DHCP server, followed by more.
func OwnDHCP(more ...string) []string {
	return append([]string{"--dhcp", "server", "--dhcp-range", "192.0.2.100-192.0.2.120"}, more...)
}
