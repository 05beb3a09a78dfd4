package etcd

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	defaultPort   = "2379"
	defaultPrefix = "/firesteel"
	maxMembers    = 16
)

// Address is a value of --store.
type Address struct {
	Members []string // as host:port
	Prefix  string   // starts with a slash, and does not end with one
	TLS     bool
}

func (a Address) String() string {
	return map[bool]string{false: "etcd://", true: "etcds://"}[a.TLS] + strings.Join(a.Members, ",") + a.Prefix
}

var (
	hostPattern   = regexp.MustCompile(`^[A-Za-z0-9_]([A-Za-z0-9_.-]{0,251}[A-Za-z0-9.])?$`)
	prefixPattern = regexp.MustCompile(`^(/[A-Za-z0-9_.-]{1,63}){1,8}$`)
	// http and https are how etcdctl's endpoints are written.
	schemes = map[string]bool{"etcd": false, "http": false, "etcds": true, "https": true}
)

// ParseAddress reads etcd://HOST:PORT,.../PREFIX. Its errors never repeat a password.
func ParseAddress(text string) (address Address, err error) {
	const example = "etcd://192.0.2.11:2379,192.0.2.12:2379,192.0.2.13:2379"
	if strings.ContainsAny(text, "@?") {
		return address, errors.New("it takes no login and no query; use --store-user and --store-password-file")
	}
	parts := strings.FieldsFunc(text, func(char rune) bool { return strings.ContainsRune(", \t\r\n", char) })
	if len(parts) == 0 || !strings.Contains(parts[0], "://") {
		return address, fmt.Errorf("%.100q names no etcd; write one such as %s, or leave it out for the data folder", text, example)
	} else if len(parts) > maxMembers {
		return address, fmt.Errorf("it has %d members, and the limit is %d", len(parts), maxMembers)
	}
	for i, part := range parts {
		if scheme, rest, found := strings.Cut(part, "://"); found {
			secure, known := schemes[strings.ToLower(scheme)]
			if !known {
				return address, fmt.Errorf("%.20q is no kind of store; use etcd://, or etcds:// for TLS", scheme)
			} else if i > 0 && secure != address.TLS {
				return address, errors.New("some members have TLS and some do not; give the scheme once, at the start")
			}
			address.TLS, part = secure, rest
		}
		if err := address.add(part); err != nil {
			return address, err
		}
	}
	address.Prefix = cmp.Or(address.Prefix, defaultPrefix)
	return address, nil
}

// add takes HOST[:PORT][/PREFIX].
func (a *Address) add(text string) error {
	member, prefix, _ := strings.Cut(text, "/")
	if prefix = strings.Trim(prefix, "/"); prefix != "" {
		if prefix = "/" + prefix; !prefixPattern.MatchString(prefix) {
			return fmt.Errorf("the prefix %.100q may have up to 8 parts, each of up to 63 letters, digits and . _ -", prefix)
		} else if a.Prefix != "" && a.Prefix != prefix {
			return fmt.Errorf("it has the prefixes %s and %s; give one, at the end", a.Prefix, prefix)
		}
		a.Prefix = prefix
	}
	host, port, err := net.SplitHostPort(member)
	if err != nil {
		host, port, err = net.SplitHostPort(member + ":" + defaultPort)
	}
	if number, portErr := strconv.ParseUint(port, 10, 16); cmp.Or(err, portErr) != nil || number == 0 || (net.ParseIP(host) == nil && !hostPattern.MatchString(host)) {
		return fmt.Errorf("%.100q is not a member: want a host and a port, such as 192.0.2.11:2379 or [2001:db8::11]:2379", member)
	}
	if member = net.JoinHostPort(strings.ToLower(host), port); !slices.Contains(a.Members, member) {
		a.Members = append(a.Members, member)
	}
	return nil
}
