package sheet

import (
	"encoding"
	"errors"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/firesteel/firesteel/api"
)

// field is a column that is neither one label nor one variable.
type field struct {
	path      string   // in a Machine, and the title in an export
	spellings []string // of its title
	// read takes a cell that is not empty.
	read func(d *draft, cell string) error
	// spell returns the cell for an export, or "". It is nil for a column that is never exported.
	spell func(d *draft) string
}

var (
	nameField = textField("name", func(d *draft) *string { return &d.Name },
		"hostname host machine machinename node nodename server servername computername devicename")
	macsField     = newField("macs", (*draft).readMACs, spellMACs, "macaddress macaddresses hwaddr hwaddress hardwareaddress ethernetaddress")
	passwordField = newField("bmc.password", (*draft).readPassword, nil, "bmcpass bmcpasswd bmcpw bmcpwd password pass passwd pw pwd")
	vlanField     = newField("network.vlan", (*draft).readVLAN, nil, "")
)

// fields is in the order of an export's columns.
var fields = []*field{
	nameField,
	macsField,
	newField("address", (*draft).readAddress, spellAddress, "ip ipaddress ipaddr ipadresse adresseip ipv4 ipv4address hostip"),
	textField("profile", func(d *draft) *string { return &d.Profile }, "profilename bootprofile"),
	flagField("protected", func(d *draft) *bool { return &d.Protected }, "isprotected"),
	newField("bmc.url", (*draft).readBMC, func(d *draft) string { return spellSet(d.bmc.URL) },
		"bmc bmcaddress bmcaddr bmcip bmcipaddress bmcipadresse bmcadresse bmcipv4 bmchost bmchostname bmcendpoint"),
	textField("bmc.username", func(d *draft) *string { return &d.bmc.Username }, "bmcuser bmclogin user username login"),
	passwordField,
	textField("bmc.passwordFrom", func(d *draft) *string { return &d.bmc.PasswordFrom }, "passwordfrom"),
	newField("bmc.protocol", (*draft).readProtocol, nil, ""),
	newField("bmc.port", (*draft).readPort, nil, ""),
	parsedField("bmc.fingerprint", func(d *draft) *api.Fingerprint { return &d.bmc.Fingerprint }),
	textField("bmc.ca", func(d *draft) *string { return &d.bmc.CA }, ""),
	flagField("bmc.insecure", func(d *draft) *bool { return &d.bmc.Insecure }, ""),
	flagField("bmc.legacyTLS", func(d *draft) *bool { return &d.bmc.LegacyTLS }, ""),
	flagField("bmc.skipMACCheck", func(d *draft) *bool { return &d.bmc.SkipMACCheck }, ""),
	newField("bmc.cipherSuite", (*draft).readCipherSuite, spellCipherSuite, ""),
	keywordField("firmware", func(d *draft) *api.Firmware { return &d.Firmware }, "bootmode"),
	textField("loader", func(d *draft) *string { return &d.Loader }, ""),
	keywordField("localBoot", func(d *draft) *api.LocalBoot { return &d.LocalBoot }, ""),
	textField("disk.path", func(d *draft) *string { return &d.disk.Path }, "disk installdisk"),
	textField("disk.serial", func(d *draft) *string { return &d.disk.Serial }, ""),
	textField("disk.wwn", func(d *draft) *string { return &d.disk.WWN }, ""),
	textField("disk.model", func(d *draft) *string { return &d.disk.Model }, ""),
	parsedField("disk.minSize", func(d *draft) *api.Size { return &d.disk.MinSize }),
	flagField("disk.smallest", func(d *draft) *bool { return &d.disk.Smallest }, ""),
	newField("netmask", (*draft).readNetmask, nil, "subnetmask mask prefixlength"),
	networkField(listField("network.addresses", func(d *draft) *[]string { return &d.network.Addresses }, "")),
	networkField(textField("network.gateway", func(d *draft) *string { return &d.network.Gateway }, "gateway defaultgateway gw")),
	networkField(listField("network.dns", func(d *draft) *[]string { return &d.network.DNS }, "dns dnsserver dnsservers nameserver nameservers")),
	vlanField,
	newField("labels", (*draft).readLabels, nil, ""),
	newField("vars", (*draft).readVariables, nil, ""),
}

var fieldsBySpelling = func() map[string]*field {
	bySpelling := map[string]*field{}
	for _, f := range fields {
		for _, spelt := range f.spellings {
			bySpelling[spelt] = f
		}
	}
	return bySpelling
}()

// newField takes the other spellings with spaces between them.
func newField(path string, read func(*draft, string) error, spell func(*draft) string, others string) *field {
	return &field{path, append(strings.Fields(others), spelling(path)), read, spell}
}

func spellSet(text string) string {
	if text == "" {
		return ""
	}
	return spellText(text)
}

func textField(path string, at func(*draft) *string, others string) *field {
	return newField(path, func(d *draft, cell string) (err error) {
		*at(d), err = readText(cell)
		return err
	}, func(d *draft) string { return spellSet(*at(d)) }, others)
}

func keywordField[T ~string](path string, at func(*draft) *T, others string) *field {
	return newField(path, func(d *draft, cell string) error {
		text, err := readText(cell)
		*at(d) = T(strings.ToLower(text))
		return err
	}, func(d *draft) string { return spellSet(string(*at(d))) }, others)
}

func parsedField[T comparable, P interface {
	*T
	encoding.TextUnmarshaler
	String() string
}](path string, at func(*draft) P) *field {
	var zero T
	return newField(path, func(d *draft, cell string) error {
		text, err := readText(cell)
		if *at(d) = zero; text == "" {
			return err
		}
		return at(d).UnmarshalText([]byte(text))
	}, func(d *draft) string {
		if *at(d) == zero {
			return ""
		}
		return spellText(at(d).String())
	}, "")
}

func flagField(path string, at func(*draft) *bool, others string) *field {
	return newField(path, func(d *draft, cell string) error {
		var known bool
		if *at(d), known = readFlag(cell); !known {
			return errors.New("want yes or no")
		}
		return nil
	}, func(d *draft) string {
		if *at(d) {
			return "yes"
		}
		return ""
	}, others)
}

func readFlag(cell string) (truth, known bool) {
	switch strings.ToLower(cell) {
	case "yes", "y", "on", "1", "x", "✓", "ja", "oui", "sí", "si":
		return true, true
	case "no", "n", "off", "0", "nein", "non", none:
		return false, true
	}
	truth, known = truths[strings.ToUpper(cell)]
	return truth, known
}

func splitList(text string) []string {
	return strings.FieldsFunc(text, func(char rune) bool { return unicode.IsSpace(char) || strings.ContainsRune(",;|", char) })
}

func listField(path string, at func(*draft) *[]string, others string) *field {
	return newField(path, func(d *draft, cell string) error {
		value, _, _ := readValue(cell)
		items, isList := value.([]any)
		if !isList {
			text, err := readText(cell)
			*at(d) = splitList(text)
			return err
		}
		*at(d) = nil
		for _, item := range items {
			text, isText := item.(string)
			if !isText {
				return errWantText
			}
			*at(d) = append(*at(d), text)
		}
		return nil
	}, func(d *draft) string {
		if joined := strings.Join(*at(d), " "); slices.Equal(splitList(joined), *at(d)) {
			return spellSet(joined)
		}
		return spellExact(*at(d))
	}, others)
}

// readNumber returns 0 for none.
func readNumber(cell string, limit int) (int, error) {
	text, err := readText(cell)
	if text == "" {
		return 0, err
	}
	number, err := strconv.Atoi(text)
	if err != nil || number < 1 || number > limit {
		return 0, errors.New("want a whole number from 1 to " + strconv.Itoa(limit))
	}
	return number, nil
}
