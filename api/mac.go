package api

import (
	"encoding/hex"
	"fmt"
	"net"
	"strconv"
	"strings"
)

// MAC is an Ethernet address.
type MAC [6]byte

// ParseMAC reads a MAC in any usual spelling and either case: 52:54:00:ab:cd:ef, 52-54-00-ab-cd-ef,
// 5254.00ab.cdef, 525400-abcdef, 525400abcdef, 52:54:0:ab:cd:ef, or PXE's 01-52-54-00-ab-cd-ef.
func ParseMAC(text string) (MAC, error) {
	if mac, ok := parsePairs(text); ok {
		return mac, nil
	}
	digits := macDigits(strings.TrimSpace(text))
	value, err := strconv.ParseUint(digits, 16, 48)
	if err != nil || len(digits) != 12 {
		return MAC{}, fmt.Errorf("%.40q is not a MAC address: want six bytes in hex, such as 52:54:00:ab:cd:ef", text)
	}
	var mac MAC
	for i := range mac {
		mac[i] = byte(value >> (40 - 8*i))
	}
	return mac, nil
}

// parsePairs reads the spellings that boot requests have, without allocating.
func parsePairs(text string) (mac MAC, ok bool) {
	if len(text) != 17 || (text[2] != ':' && text[2] != '-') {
		return mac, false
	}
	for i := range mac {
		if _, err := hex.Decode(mac[i:], []byte(text[3*i:3*i+2])); err != nil || (i > 0 && text[3*i-1] != text[2]) {
			return mac, false
		}
	}
	return mac, true
}

// macDigits removes the separators of a known spelling, and leaves any other text as it is.
func macDigits(text string) string {
	at := strings.IndexAny(text, ":-. ")
	if at < 0 {
		return text
	}
	separator := text[at : at+1]
	groups := strings.Split(text, separator)
	if len(groups) == 7 && groups[0] == "01" && separator == "-" {
		groups = groups[1:]
	}
	for i, group := range groups {
		if len(groups) == 6 && len(group) == 1 {
			groups[i] = "0" + group
		}
		if len(groups[i])*len(groups) != 12 {
			return text
		}
	}
	return strings.Join(groups, "")
}

// String spells the MAC in lower case, with colons.
func (m MAC) String() string { return net.HardwareAddr(m[:]).String() }

// MarshalText spells the MAC as String does.
func (m MAC) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

// UnmarshalText reads any spelling that ParseMAC does.
func (m *MAC) UnmarshalText(text []byte) (err error) {
	*m, err = ParseMAC(string(text))
	return err
}
