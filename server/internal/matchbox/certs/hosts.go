package certs

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strings"
)

var (
	// Matchbox's script takes OpenSSL's spelling: DNS.1:name,IP.1:address
	opensslPrefix = regexp.MustCompile(`^(DNS|IP)(\.\d+)?:`)
	// A last label of digits alone is a mistyped address.
	hostName = regexp.MustCompile(`^(\*\.)?([\w-]{1,63}\.)*[\w-]*[A-Za-z][\w-]*$`)
)

const maxNameLength = 253

// addHosts gives cert its subject alternative names.
func addHosts(cert *x509.Certificate, hosts []string) error {
	for given := range strings.SplitSeq(strings.Join(hosts, ","), ",") {
		given = strings.TrimSpace(given)
		prefix := opensslPrefix.FindString(given)
		host := given[len(prefix):]
		name := strings.TrimSuffix(host, ".")
		switch address := net.ParseIP(host); {
		case given == "":
		case address != nil && address.IsUnspecified():
			return fmt.Errorf("%q is an address to listen on; give the name or address that clients dial", given)
		case address != nil:
			cert.IPAddresses = append(cert.IPAddresses, address)
		case strings.HasPrefix(prefix, "IP"):
			return fmt.Errorf("%q is not an IP address, such as IP.1:192.0.2.1", given)
		case len(name) <= maxNameLength && hostName.MatchString(name):
			cert.DNSNames = append(cert.DNSNames, name)
		default:
			return fmt.Errorf("%q is not a host name or an IP address; give one such as matchbox.example.com or 192.0.2.1, with no scheme or port", given)
		}
	}
	if len(cert.DNSNames)+len(cert.IPAddresses) == 0 {
		return errors.New("the server's certificate needs at least one host: the name or IP address that clients dial")
	}
	return nil
}
