package api

import (
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"strings"
	"time"

	"github.com/firesteel/firesteel/internal/bmcurl"
)

// BMC is how a machine's power is controlled.
type BMC struct {
	URL          string      `json:"url" doc:"ipmi://HOST, redfish://HOST, redfish+http://HOST, wol:// or exec://NAME."`
	Username     string      `json:"username,omitempty"`
	Password     string      `json:"password,omitempty" writeOnly:"true" doc:"A stored one that is left out is kept."`
	PasswordFrom string      `json:"passwordFrom,omitempty" doc:"A Secret that holds the password, as NAME or NAME/KEY. The default key is password."`
	Fingerprint  Fingerprint `json:"fingerprint,omitzero" doc:"The SHA-256 of the one certificate to trust. A stored one that is left out is kept."`
	CA           string      `json:"ca,omitempty" doc:"PEM certificates to trust, in place of the host's."`
	Insecure     bool        `json:"insecure,omitempty" doc:"Trust any certificate."`
	LegacyTLS    bool        `json:"legacyTLS,omitempty" doc:"Also offer TLS with RSA key exchange."`
	SkipMACCheck bool        `json:"skipMACCheck,omitempty" doc:"Use a Redfish BMC although it reports other MACs for its host."`
	CipherSuite  int         `json:"cipherSuite,omitempty" doc:"The one IPMI cipher suite to use: 3 or 17."`
}

// PowerState is whether a machine is on.
type PowerState string

// The states of power.
const (
	PowerOn      PowerState = "on"
	PowerOff     PowerState = "off"
	PowerUnknown PowerState = "unknown" // there is no way to ask
)

// PowerChange is something to do to a machine's power.
type PowerChange string

// The changes of power.
const (
	SwitchOn  PowerChange = "on"
	SwitchOff PowerChange = "off"
	SoftOff   PowerChange = "soft"  // ask the operating system to shut down
	Cycle     PowerChange = "cycle" // a machine that is off is switched on
)

// Power is what a machine's BMC says of it.
type Power struct {
	Machine string     `json:"machine"`
	State   PowerState `json:"state" enum:"on,off,unknown"`
}

// PowerReading is what a machine's BMC showed last.
type PowerReading struct {
	State PowerState `json:"state,omitempty" enum:"on,off,unknown" doc:"Absent if the call failed."`
	Time  time.Time  `json:"time"`
	Error string     `json:"error,omitempty"`
}

// Fingerprint is the SHA-256 of a certificate.
type Fingerprint [sha256.Size]byte

// String spells the fingerprint as sha256: and hex digits.
func (f Fingerprint) String() string { return "sha256:" + hex.EncodeToString(f[:]) }

// MarshalText spells the fingerprint as String does.
func (f Fingerprint) MarshalText() ([]byte, error) { return []byte(f.String()), nil }

var fingerprintTrimmings = strings.NewReplacer("sha256 fingerprint=", "", "sha256:", "", "sha-256:", "", "sha256=", "", ":", "", " ", "", "-", "", "\n", "")

// UnmarshalText also reads what OpenSSL and browsers show.
func (f *Fingerprint) UnmarshalText(text []byte) error {
	raw, err := hex.DecodeString(fingerprintTrimmings.Replace(strings.ToLower(strings.TrimSpace(string(text)))))
	if err != nil || (len(raw) != len(f) && len(text) > 0) {
		return errors.New("want the 64 hex digits of a certificate's SHA-256")
	}
	copy(f[:], raw)
	return nil
}

const (
	maxIPMIUsername = 16
	maxIPMIPassword = 20
	maxLoginLength  = 1024
)

func (f *findings) checkBMC(b *BMC) {
	if b.URL == "" {
		f.add("bmc.url", "is missing")
		return
	}
	address, err := bmcurl.Parse(b.URL)
	if err != nil {
		f.add("bmc.url", "%v", err)
		return
	}
	for _, option := range []struct {
		field     string
		set, fits bool
	}{
		{"username", b.Username != "", address.HasLogin()},
		{"password", b.Password != "", address.HasLogin()},
		{"passwordFrom", b.PasswordFrom != "", address.HasLogin()},
		{"fingerprint", b.Fingerprint != Fingerprint{}, address.Scheme == bmcurl.Redfish},
		{"ca", b.CA != "", address.Scheme == bmcurl.Redfish},
		{"insecure", b.Insecure, address.Scheme == bmcurl.Redfish},
		{"legacyTLS", b.LegacyTLS, address.Scheme == bmcurl.Redfish},
		{"skipMACCheck", b.SkipMACCheck, address.IsRedfish()},
		{"cipherSuite", b.CipherSuite != 0, address.Scheme == bmcurl.IPMI},
	} {
		if option.set && !option.fits {
			f.add("bmc."+option.field, "has no use with %s://", address.Scheme)
		}
	}
	if address.HasLogin() {
		f.checkLogin(b, address.Scheme)
		f.checkTransport(b)
	}
}

func (f *findings) checkLogin(b *BMC, scheme bmcurl.Scheme) {
	tooLong := func(field, text string, ipmiLimit int) {
		limit, reason := maxLoginLength, "the limit is"
		if scheme == bmcurl.IPMI {
			limit, reason = ipmiLimit, "IPMI 2.0 carries at most"
		}
		if len(text) > limit {
			f.add(field, "is too long: %s %d bytes", reason, limit)
		}
	}
	tooLong("bmc.username", b.Username, maxIPMIUsername)
	tooLong("bmc.password", strings.TrimRight(b.Password, "\r\n"), maxIPMIPassword)
	if b.Password != "" && b.PasswordFrom != "" {
		f.add("bmc.passwordFrom", "cannot stand beside password: keep one of the two")
	}
	if secret, _, _ := strings.Cut(b.PasswordFrom, "/"); b.PasswordFrom != "" && !namePattern.MatchString(secret) {
		f.add("bmc.passwordFrom", "want the name of a Secret, or NAME/KEY")
	}
}

func (f *findings) checkTransport(b *BMC) {
	if b.CipherSuite != 0 && b.CipherSuite != 3 && b.CipherSuite != 17 {
		f.add("bmc.cipherSuite", "use 3 or 17; the others do not encrypt, or rest on MD5")
	}
	if b.CA != "" && !x509.NewCertPool().AppendCertsFromPEM([]byte(b.CA)) {
		f.add("bmc.ca", "holds no certificate; this field takes the PEM text itself, in a block that starts with |")
	}
	var ways []string
	for i, set := range []bool{b.Fingerprint != Fingerprint{}, b.CA != "", b.Insecure} {
		if set {
			ways = append(ways, []string{"fingerprint", "ca", "insecure"}[i])
		}
	}
	if len(ways) > 1 {
		f.add("bmc."+ways[1], "cannot stand beside %s: keep one way to trust the BMC", ways[0])
	}
}
