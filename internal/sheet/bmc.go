package sheet

import (
	"cmp"
	"errors"
	"math"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/bmcurl"
)

// bmcCells is what makes a BMC's URL.
type bmcCells struct {
	host     string        // given without a scheme
	implied  bmcurl.Scheme // by the title of its column
	protocol bmcurl.Scheme
	port     int
	dropBMC  bool
}

func (d *draft) readBMC(cell string) error {
	text, err := readText(withDots(cell))
	_, isFlag := readFlag(cell)
	switch {
	case err != nil:
		return err
	case text == "":
		d.dropBMC = true
	case strings.Contains(text, "://"):
		d.bmc.URL = text
	case onlyDigits.MatchString(text):
		return errLostDots
	case isFlag:
		return errors.New("want the BMC's host or URL, and not yes or no; empty the cell to keep what is stored, or write " + none + " to remove it")
	default:
		d.host = text
		if address, err := netip.ParseAddr(text); err == nil && address.Is6() {
			d.host = "[" + text + "]"
		}
		if strings.HasPrefix(strings.ToLower(d.column.title), "redfish") {
			d.implied = bmcurl.Redfish
		}
	}
	return nil
}

func (d *draft) readPassword(cell string) (err error) {
	if d.bmc.Password, err = readText(cell); isNone(cell) {
		return errors.New("a password goes only with its BMC; write " + none + " in the column of the BMC's address")
	}
	return err
}

func (d *draft) readProtocol(cell string) error {
	d.protocol = bmcurl.Scheme(strings.ToLower(cell))
	if !slices.Contains([]bmcurl.Scheme{bmcurl.IPMI, bmcurl.Redfish, bmcurl.RedfishHTTP}, d.protocol) {
		return errors.New("use ipmi, redfish or redfish+http")
	}
	return nil
}

func (d *draft) readPort(cell string) (err error) {
	if cell != "0" { // Tinkerbell's default
		d.port, err = readNumber(cell, math.MaxUint16)
	}
	return err
}

func (d *draft) readCipherSuite(cell string) (err error) {
	d.bmc.CipherSuite, err = readNumber(cell, math.MaxUint8)
	return err
}

func spellCipherSuite(d *draft) string {
	if d.bmc.CipherSuite == 0 {
		return ""
	}
	return strconv.Itoa(d.bmc.CipherSuite)
}

func (d *draft) settleBMC(r *Row) []api.Finding {
	if d.host != "" {
		d.bmc.URL = d.urlOfHost()
	}
	if d.bmc.Password != "" && !r.fills("bmc.passwordFrom") {
		d.bmc.PasswordFrom = ""
	}
	if d.BMC = nil; d.dropBMC || d.bmc == (api.BMC{}) {
		return nil
	}
	d.BMC = new(d.bmc)
	if d.stored.BMC != nil {
		d.warnOfBMC(d.stored.BMC)
	}
	const disagrees = "is not that of the BMC's URL; give the address without one, or change it there"
	switch address, err := bmcurl.Parse(d.bmc.URL); {
	case err != nil: // Validate tells
	case d.protocol != "" && d.protocol != address.Scheme:
		return []api.Finding{{Field: "bmc.protocol", Message: disagrees}}
	case d.port != 0 && d.port != int(address.Port):
		return []api.Finding{{Field: "bmc.port", Message: disagrees}}
	}
	return nil
}

// warnOfBMC names what goes although no cell says so.
func (d *draft) warnOfBMC(stored *api.BMC) {
	switch {
	case stored.PasswordFrom != "" && d.bmc.PasswordFrom == "" && d.bmc.Password != "":
		d.warn(Loss, "bmc.password", "replaces passwordFrom, so the Secret %q is no longer used", stored.PasswordFrom)
	case stored.Password != "" && d.bmc.PasswordFrom != "":
		d.warn(Loss, "bmc.passwordFrom", "replaces the stored password, which is deleted")
	}
	before, _ := bmcurl.Parse(stored.URL)
	after, _ := bmcurl.Parse(d.bmc.URL)
	if unpinned := (api.Fingerprint{}); stored.Fingerprint != unpinned && d.bmc.Fingerprint == unpinned && before.Controller() != after.Controller() {
		d.warn(Loss, "bmc.url", "is another BMC, so the pinned fingerprint is dropped")
	}
}

// urlOfHost takes what the row leaves open from the stored URL: its protocol, and for the same host also its port and system.
func (d *draft) urlOfHost() string {
	stored, _ := bmcurl.Parse(d.bmc.URL)
	if !stored.HasLogin() {
		stored = bmcurl.URL{}
	}
	scheme, authority := cmp.Or(d.protocol, stored.Scheme, d.implied, bmcurl.IPMI), strings.TrimSuffix(d.host, ":")
	_, _, err := net.SplitHostPort(authority)
	hasPort := err == nil
	if !hasPort && d.port != 0 {
		authority, hasPort = authority+":"+strconv.Itoa(d.port), true
	}
	url := string(scheme) + "://" + authority
	given, _ := bmcurl.Parse(url)
	if scheme == stored.Scheme && given.Host == stored.Host && (!hasPort || given.Port == stored.Port) && given.System == "" {
		return d.bmc.URL
	}
	return url
}
