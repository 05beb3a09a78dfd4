// Package bmcurl reads the address of a BMC. Its errors never repeat the text, which may hold a password.
package bmcurl

import (
	"errors"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// Scheme is the way that a machine's power is controlled.
type Scheme string

// The schemes.
const (
	IPMI        Scheme = "ipmi"
	Redfish     Scheme = "redfish"
	RedfishHTTP Scheme = "redfish+http"
	WakeOnLAN   Scheme = "wol"
	Exec        Scheme = "exec"
)

var defaultPorts = map[Scheme]uint16{IPMI: 623, Redfish: 443, RedfishHTTP: 80, WakeOnLAN: 9}

// URL is a BMC's address.
type URL struct {
	Scheme Scheme
	Host   string // without brackets; empty for Exec, and for WakeOnLAN's own broadcast
	Port   uint16
	System string // the ID of a Redfish system, or "" for the only one
	Hook   string // the name of Exec's program
	// HookSetsBoot is set where the program also takes the verbs that choose a boot device.
	HookSetsBoot bool
}

// Address is the host and the port, with an IPv6 host in brackets.
func (u URL) Address() string { return net.JoinHostPort(u.Host, strconv.Itoa(int(u.Port))) }

// HasLogin reports whether there is a real BMC, which takes a user name and a password.
func (u URL) HasLogin() bool { return u.Scheme == IPMI || u.IsRedfish() }

// IsRedfish reports whether the BMC speaks Redfish, with TLS or without.
func (u URL) IsRedfish() bool { return u.Scheme == Redfish || u.Scheme == RedfishHTTP }

// SetsBoot reports whether the device of the next boot can be chosen.
func (u URL) SetsBoot() bool { return u.HasLogin() || u.HookSetsBoot }

// Controller is the same for two URLs of one BMC, whichever protocol each uses on its usual port.
// It is "" where there is no BMC.
func (u URL) Controller() string {
	switch {
	case !u.HasLogin():
		return ""
	case u.Port == defaultPorts[u.Scheme]:
		return u.Host
	}
	return u.Address()
}

var (
	hookPattern   = regexp.MustCompile(`^([A-Za-z0-9][A-Za-z0-9._-]{0,99})/?(\?boot=true)?$`)
	hostPattern   = regexp.MustCompile(`^[a-z0-9_]([a-z0-9._-]*[a-z0-9])?$`)
	zonePattern   = regexp.MustCompile(`^[A-Za-z0-9._-]*$`) // the name of an interface
	digitsAndDots = regexp.MustCompile(`^[0-9.]+$`)
	pathPattern   = regexp.MustCompile(`^(?i:/redfish(?:/v1(?:/Systems(?:/([A-Za-z0-9_~:+=-][A-Za-z0-9._~:+=-]*))?)?)?)?/?$`)
)

const maxLength = 512

// Parse reads ipmi://HOST[:PORT], redfish[+http]://HOST[:PORT][/redfish/v1/Systems/ID], wol://[HOST[:PORT]]
// or exec://NAME[?boot=true].
func Parse(text string) (URL, error) {
	scheme, rest, hasScheme := strings.Cut(strings.TrimSpace(text), "://")
	u := URL{Scheme: Scheme(strings.ToLower(scheme))}
	switch _, known := defaultPorts[u.Scheme]; {
	case len(text) > maxLength:
		return URL{}, errors.New("is longer than 512 bytes")
	case !hasScheme || (!known && u.Scheme != Exec):
		return URL{}, errors.New("must start with ipmi://, redfish:// (which is HTTPS), redfish+http://, wol:// or exec://, as in ipmi://192.0.2.50")
	case strings.Contains(rest, "@"):
		return URL{}, errors.New("cannot hold a login; use bmc.username and bmc.password")
	case u.Scheme == Exec:
		match := hookPattern.FindStringSubmatch(rest)
		if match == nil {
			return URL{}, errors.New("want exec://NAME or exec://NAME?boot=true, where NAME is a program in the hooks folder, without a path or arguments")
		}
		u.Hook, u.HookSetsBoot = match[1], match[2] != ""
		return u, nil
	}
	authority, path, _ := strings.Cut(rest, "/")
	match := pathPattern.FindStringSubmatch("/" + path)
	switch {
	case path != "" && !u.IsRedfish():
		return URL{}, errors.New("takes no path; only Redfish has one")
	case match == nil:
		return URL{}, errors.New("the path must name one system, as in /redfish/v1/Systems/1, or be left out")
	}
	u.System = match[1]
	if err := u.readAuthority(authority); err != nil {
		return URL{}, err
	}
	return u, nil
}

func (u *URL) readAuthority(authority string) error {
	u.Port = defaultPorts[u.Scheme]
	if authority == "" && u.Scheme == WakeOnLAN {
		return nil
	}
	if strings.Count(authority, ":") > 1 && !strings.HasPrefix(authority, "[") {
		return errors.New("put an IPv6 address in brackets, as in " + string(u.Scheme) + "://[2001:db8::50]")
	}
	parsed, err := url.Parse("//" + authority)
	if err != nil || strings.ContainsAny(authority, "?#") {
		return errors.New("want a host name or an address, and a port if need be, as in " + string(u.Scheme) + "://192.0.2.50:" + strconv.Itoa(int(u.Port)))
	}
	if parsed.Port() != "" {
		port, err := strconv.ParseUint(parsed.Port(), 10, 16)
		if err != nil || port == 0 {
			return errors.New("the port must be from 1 to 65535")
		}
		u.Port = uint16(port)
	}
	if address, err := netip.ParseAddr(parsed.Hostname()); err == nil && zonePattern.MatchString(address.Zone()) {
		u.Host = address.Unmap().String()
		return nil
	}
	u.Host = strings.TrimSuffix(strings.ToLower(parsed.Hostname()), ".")
	if !hostPattern.MatchString(u.Host) || digitsAndDots.MatchString(u.Host) {
		return errors.New("the host is neither a name nor an IP address")
	}
	return nil
}
