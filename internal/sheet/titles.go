package sheet

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"

	"github.com/firesteel/firesteel/api"
)

const (
	maxColumns  = 1000
	maxTitle    = 300
	maxVarSteps = 8 // in vars.a.b.c
)

// column is one with a title. It sets a field, a label or a variable.
type column struct {
	index    int
	title    string
	path     string // as findings name it
	field    *field
	label    string
	variable []string
	doubt    string // the warning for each of its values
}

const (
	bmcName     = `(bmc|ipmi|redfish|cimc|oob|outofband|(idrac|drac|ilo|xcc|irmc)\d*)`
	managing    = `(mgmt|mgt|management|lom|ilom|imm|` + bmcName + `)`
	addressWord = `(ip|ipv4|ip-?address|address|addr|url)`
)

var (
	errNoNames = errors.New("the header has no column for the machines' names; add one called name")

	keyedTitle = regexp.MustCompile(`^(?is)(labels?|vars?)\.(.*)$`)
	remarks    = strings.NewReplacer("(optional)", "", "(required)", "")

	// These three see a title without its case, spaces and punctuation.
	portName = `(boot|pxe|primary|secondary|host|ethernet|(nic|eth|eno|port|lan|lom)\d*)?`
	macTitle = regexp.MustCompile(`^` + portName + `(macs?|mac(address|addresses|addr|adresse)|adressemac)` + portName + `\d*$`)
	bmcTitle = regexp.MustCompile(`^` + bmcName + `+(mgmt|management)?`)

	// These see its words, joined by hyphens.
	// hiddenBMC may be the address of a BMC, or of the machine on another network.
	hiddenBMC = regexp.MustCompile(`^(.+-)?(` + managing + `-?` + addressWord + `|` + addressWord + `-` + managing + `)$`)
	macWord   = regexp.MustCompile(`(^|-)macs?\d*(-|$)`)
	// unreadTitle is a path into a Machine that no column has, or vars and labels without their dot.
	unreadTitle = regexp.MustCompile(`^((bmc|disk|network|system|node|k0s|kubeadm)\.\S|(vars?|labels)[ _:/-]|snippets$)`)
)

func words(title string) []string {
	return strings.FieldsFunc(remarks.Replace(strings.ToLower(title)), func(char rune) bool { return !unicode.IsLetter(char) && !unicode.IsDigit(char) })
}

// spelling is a title as fields list it. A vendor's name for the BMC becomes bmc.
func spelling(title string) string {
	bare := strings.Join(words(title), "")
	if vendor := bmcTitle.FindString(bare); vendor != "" {
		return "bmc" + bare[len(vendor):]
	}
	return bare
}

// fieldFor returns nil for any other title.
func fieldFor(title string) *field {
	if title = trim(title); title == "" || len(title) > maxTitle || keyedTitle.MatchString(title) {
		return nil
	}
	// A "VLAN ID" is as often that of an access port, where a tag would cut the machine off.
	if strings.EqualFold(title, "vlan_id") {
		return vlanField
	}
	spelt := spelling(title)
	if macTitle.MatchString(spelt) {
		return macsField
	}
	return fieldsBySpelling[spelt]
}

// standsForName reports whether title is that of the names in a sheet without a plainer one. Elsewhere it is a label.
func standsForName(title string) bool {
	return len(title) <= maxTitle && slices.Contains([]string{"fqdn", "device", "dnsname", "systemname"}, spelling(title))
}

func (t *table) readTitles() (faults []api.Finding) {
	t.columns = make([]*column, len(t.titles))
	byPath := map[string]*column{}
	hasNames := slices.ContainsFunc(t.titles, func(title string) bool { return fieldFor(title) == nameField })
	for i, title := range t.titles {
		if title = trim(title); title == "" {
			continue
		}
		if len(t.titled)+len(faults) == maxColumns {
			return append(faults, *t.fault(i, fmt.Errorf("a sheet may have up to %d columns", maxColumns)))
		}
		c := &column{index: i, title: title, field: fieldFor(title)}
		if !hasNames && standsForName(title) {
			c.field = nameField
		}
		err := c.readTitle()
		if first := byPath[c.path]; err == nil && first != nil && c.field != macsField {
			err = fmt.Errorf("%q is %s, and so is column %s; delete one, or name it labels.KEY to make it a label", title, c.path, letters(first.index))
		}
		if err != nil {
			faults = append(faults, *t.fault(i, err))
			continue
		}
		t.columns[i], t.titled, byPath[c.path] = c, append(t.titled, c), c
	}
	if t.name = byPath[nameField.path]; t.name == nil && faults == nil {
		faults = append(faults, *t.headerFault(errNoNames))
	}
	return faults
}

func (c *column) readTitle() error {
	keyed := keyedTitle.FindStringSubmatch(c.title)
	switch {
	case len(c.title) > maxTitle:
		return fmt.Errorf("the header is longer than %d bytes", maxTitle)
	case c.field != nil:
		c.path = c.field.path
	case keyed == nil:
		c.label = strings.Join(strings.Fields(strings.ToLower(c.title)), "-")
		c.path = "labels." + c.label
		return c.checkMeantAsLabel()
	case keyed[2] == "":
		return errors.New("want a key after the dot, as in labels.rack or vars.ntp")
	case strings.HasPrefix(strings.ToLower(keyed[1]), "label"):
		c.label, c.path = keyed[2], "labels."+keyed[2]
	default:
		c.variable, c.path = strings.Split(keyed[2], "."), "vars."+keyed[2]
		if len(c.variable) > maxVarSteps || slices.Contains(c.variable, "") {
			return fmt.Errorf("want 1 to %d keys with a dot between two, as in vars.ntp.server", maxVarSteps)
		}
	}
	return nil
}

// checkMeantAsLabel refuses a title that would put a password on show, or a setting where it has no effect.
func (c *column) checkMeantAsLabel() error {
	hyphened, spelt := strings.Join(words(c.title), "-"), spelling(c.title)
	orLabel := fmt.Sprintf("to make it a label, name it %q", c.path)
	near := nearestField(spelt)
	if near == nil && macWord.MatchString(hyphened) && !slices.ContainsFunc(words(c.title), bmcTitle.MatchString) {
		near = macsField
	}
	switch {
	case near == passwordField || namesSecret(c.title):
		return errSecretTitle
	case spelt == "vlanid":
		return fmt.Errorf("%q is unclear: name it vlan_id if the machine is to tag its traffic; %s", c.title, orLabel)
	case near != nil:
		return fmt.Errorf("unknown column %q; did you mean %s? If not: %s", c.title, near.path, orLabel)
	case unreadTitle.MatchString(strings.ToLower(c.title)):
		return fmt.Errorf("unknown column %q; a variable is vars.KEY, and a field that has no column is set in YAML; %s", c.title, orLabel)
	case hiddenBMC.MatchString(hyphened):
		c.doubt = fmt.Sprintf("is only a label; name the column bmc.url for the BMC's address, address for the machine's, or %q to keep it so", c.path)
	}
	return nil
}

// nearestField is stricter than package suggest, since a note is no slip for node, nor a rack for mac.
func nearestField(spelt string) *field {
	for _, f := range fields {
		for _, known := range f.spellings {
			distance := levenshtein.ComputeDistance(spelt, known)
			swapped := distance == 2 && len(known) > 3 && slices.Equal(slices.Sorted(slices.Values([]byte(spelt))), slices.Sorted(slices.Values([]byte(known))))
			if swapped || (distance == 1 && len(known) >= 6) || (distance == 2 && len(known) >= 9) {
				return f
			}
		}
	}
	return nil
}
