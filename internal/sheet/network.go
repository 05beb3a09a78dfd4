package sheet

import (
	"cmp"
	"errors"
	"net"
	"net/netip"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/firesteel/firesteel/api"
)

const maxVLAN = 4094

var (
	onlyDigits = regexp.MustCompile(`^\d+$`)
	// lostDots is too long to be an address written as one number of 32 bits.
	lostDots = regexp.MustCompile(`^(\d{2,3})(\d{3})(\d{3})(\d{3})$`)
	// roundedMAC is what 5.254E+11 becomes once its cell is formatted as a number.
	roundedMAC = regexp.MustCompile(`^\d{6}0{6}$`)

	errLostDots = errors.New("is a number, and no address: the spreadsheet may have dropped its dots; " + formatAsText)
	errMACAsNum = errors.New("the spreadsheet has made a number of this MAC, and digits may be lost; enter it again with colons, as in 52:54:00:ab:cd:ef")
)

// addressCells is what makes a machine's address.
type addressCells struct {
	hasIP bool
	bits  int // of the netmask
	vlan  int
}

// readMACs adds to those of the row's other columns.
func (d *draft) readMACs(cell string) error {
	text, err := readText(cell)
	if errors.Is(err, errScientific) {
		return errMACAsNum
	}
	items := splitList(text)
	if _, err := api.ParseMAC(text); err == nil {
		items = []string{text} // its bytes may have spaces between them
	}
	for _, item := range items {
		item = strings.TrimPrefix(item, "'") // Excel's mark for text, typed where it is not one
		mac, err := api.ParseMAC(item)
		switch {
		case roundedMAC.MatchString(item), err != nil && onlyDigits.MatchString(item) && len(item) > 2:
			return errMACAsNum
		case err != nil:
			return errors.New("is not a MAC address: want six bytes in hex, such as 52:54:00:ab:cd:ef, and a space between two addresses")
		}
		d.macs = append(d.macs, mac)
	}
	return err
}

func spellMACs(d *draft) string {
	spelt := make([]string, len(d.MACs))
	for i, mac := range d.MACs {
		spelt[i] = mac.String()
	}
	return strings.Join(spelt, " ")
}

func (d *draft) readAddress(cell string) error {
	text, err := readText(cell)
	if d.Address = (netip.Addr{}); text == "" {
		return err
	}
	address, mask, hasMask := strings.Cut(withDots(text), "/")
	if d.Address, err = netip.ParseAddr(address); onlyDigits.MatchString(address) {
		return errLostDots
	} else if err != nil || !d.Address.Is4() {
		return errors.New("want one IPv4 address without leading zeros, such as 192.0.2.7 or 192.0.2.7/24; others go in a column network.addresses")
	}
	if d.hasIP = true; hasMask {
		return d.readNetmask(mask)
	}
	return nil
}

func spellAddress(d *draft) string {
	if !d.Address.IsValid() {
		return ""
	}
	return d.Address.String()
}

func (d *draft) readNetmask(cell string) error {
	bits, _ := strconv.Atoi(strings.TrimPrefix(cell, "/"))
	if mask, err := netip.ParseAddr(withDots(cell)); err == nil && mask.Is4() {
		bits, _ = net.IPMask(mask.AsSlice()).Size()
	}
	switch {
	case bits < 1 || bits > 32:
		return errors.New("want a netmask such as 255.255.255.0, or a prefix length such as 24")
	case d.bits != 0 && d.bits != bits:
		return errors.New("the address has another prefix length than the netmask; keep one of the two")
	}
	d.bits = bits
	return nil
}

func (d *draft) readVLAN(cell string) (err error) {
	if isNone(cell) {
		return errors.New("a sheet cannot remove a VLAN; do that in YAML")
	}
	d.vlan, err = readNumber(cell, maxVLAN)
	return err
}

// settleNetwork makes an address with a netmask static, as Tinkerbell does.
func (d *draft) settleNetwork(r *Row) []api.Finding {
	link, before := &d.network.Link, d.stored.Address
	if d.vlan != 0 {
		link = d.tagged(r)
	}
	switch {
	case d.bits != 0 && !d.hasIP:
		return []api.Finding{{Field: "address", Message: "is missing, although there is a netmask"}}
	case d.bits != 0:
		link.Addresses = withAddress(link.Addresses, netip.PrefixFrom(d.Address, d.bits), before)
		if d.vlan != 0 {
			d.Address = before // firmware asks for its lease on the untagged link, which is another network
		}
	case d.hasIP && d.Address != before:
		d.followReservation(r, link)
	}
	switch stored := d.stored.Network; {
	case !isEmpty(d.network):
		d.Network = new(d.network)
	case stored != nil && !isEmpty(*stored):
		d.Network = nil
	}
	return nil
}

// followReservation moves a static address that was also the reserved one. One that the row spells out stays, or
// the next import of the same sheet would move it back.
func (d *draft) followReservation(r *Row, link *api.Link) {
	switch at := indexOf(link.Addresses, d.stored.Address); {
	case at < 0:
	case !r.fills("network.addresses"):
		link.Addresses = withAddress(link.Addresses, netip.PrefixFrom(d.Address, prefixOf(link.Addresses[at]).Bits()), d.stored.Address)
	case indexOf(link.Addresses, d.Address) < 0:
		d.warn(Doubt, "network.addresses", "still has %s, so only the reservation moves to %s; change both to move the machine", d.stored.Address, d.Address)
	}
}

// tagged returns the row's VLAN, and moves the row's gateway there.
func (d *draft) tagged(r *Row) *api.Link {
	id := strconv.Itoa(d.vlan)
	d.network.VLANs = slices.Clone(d.network.VLANs)
	at := slices.IndexFunc(d.network.VLANs, func(vlan api.VLAN) bool { return vlan.ID == id && vlan.On == "" })
	if at < 0 {
		at, d.network.VLANs = len(d.network.VLANs), append(d.network.VLANs, api.VLAN{ID: id})
	}
	link := &d.network.VLANs[at].Link
	if r.fills("network.gateway") {
		untagged := cmp.Or(d.stored.Network, new(api.Network)).Gateway
		if untagged != "" && link.Gateway == "" && d.network.Gateway != "" {
			d.warn(Doubt, "network.gateway", "goes to the VLAN, and the untagged link keeps its own, %s; %s in a row without vlan_id removes that", untagged, none)
		}
		link.Gateway, d.network.Gateway = d.network.Gateway, untagged
	}
	return link
}

// prefixOf is not valid for a template.
func prefixOf(text string) netip.Prefix {
	prefix, _ := netip.ParsePrefix(strings.TrimSpace(text))
	return prefix
}

func indexOf(addresses []string, address netip.Addr) int {
	return slices.IndexFunc(addresses, func(text string) bool { return address.IsValid() && prefixOf(text).Addr() == address })
}

// withAddress puts prefix in the place of the same address, else of before, else of the first in IPv4. Others stay.
func withAddress(addresses []string, prefix netip.Prefix, before netip.Addr) []string {
	addresses = slices.Clone(addresses)
	firstIPv4 := slices.IndexFunc(addresses, func(text string) bool { return prefixOf(text).Addr().Is4() })
	for _, at := range []int{indexOf(addresses, prefix.Addr()), indexOf(addresses, before), firstIPv4} {
		if at >= 0 {
			addresses[at] = prefix.String()
			return addresses
		}
	}
	return append(addresses, prefix.String())
}

// isSimple reports whether columns can carry all of a network.
func isSimple(network api.Network) bool {
	network.Addresses, network.Gateway, network.DNS = nil, "", nil
	return reflect.ValueOf(network).IsZero()
}

func isEmpty(network api.Network) bool {
	return isSimple(network) && len(network.Addresses)+len(network.Gateway)+len(network.DNS) == 0
}

// networkField has f check its addresses, as the inventory does only for a machine with a profile. It also keeps f
// from exporting a part of a network, which by itself might be wrong.
func networkField(f *field) *field {
	read, spell := f.read, f.spell
	fits := func(cell string) bool {
		return isNone(cell) || strings.HasPrefix(cell, exactPrefix) || strings.Contains(cell, "{{") ||
			!slices.ContainsFunc(splitList(cell), func(item string) bool { return !isAddress(item) })
	}
	f.read = func(d *draft, cell string) error {
		if cell = withDots(cell); !fits(cell) {
			return errors.New("want IP addresses without leading zeros, or a template")
		}
		return read(d, cell)
	}
	f.spell = func(d *draft) string {
		switch cell := spell(d); {
		case !isSimple(d.network):
			return ""
		case !fits(cell):
			return spellExact(cell)
		default:
			return cell
		}
	}
	return f
}

// withDots undoes what a spreadsheet does to 192.168.100.101 where a dot separates thousands.
func withDots(text string) string {
	if dotted := lostDots.ReplaceAllString(text, "$1.$2.$3.$4"); isAddress(dotted) {
		return dotted
	}
	return text
}
