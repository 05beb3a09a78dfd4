package webui

import (
	"cmp"
	"encoding/hex"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/selector"
	"github.com/firesteel/firesteel/server/internal/listing"
)

const maxSearchWords = 16

// filter is the fleet's form.
type filter struct {
	Search, Labels, Profile, Pool, Phase, Power string
	Page                                        int // from 1

	words    []word
	selector selector.Selector
}

// word is one that a machine must have somewhere.
type word struct {
	text   string
	digits string // if it may be part of a MAC, in any spelling
}

var macSeparators = strings.NewReplacer(":", "", "-", "", ".", "")

// readFilter returns the filter even where its selector is wrong, so that the form keeps what was typed.
func readFilter(query url.Values) (f filter, err error) {
	f = filter{
		Search: query.Get("q"), Labels: query.Get("labels"), Profile: query.Get("profile"), Pool: query.Get("pool"),
		Phase: query.Get("phase"), Power: query.Get("power"),
	}
	f.Page, _ = strconv.Atoi(query.Get("page")) // anything else is the first
	fields := strings.Fields(strings.ToLower(f.Search))
	for _, text := range fields[:min(len(fields), maxSearchWords)] {
		w := word{text: text}
		// A shorter number, such as a rack's, is in too many MACs.
		if digits := macSeparators.Replace(text); strings.Trim(digits, "0123456789abcdef") == "" && len(digits) >= 4 {
			w.digits = digits
		}
		f.words = append(f.words, w)
	}
	f.selector, err = selector.Parse(f.Labels)
	return f, err
}

// link is the address of one page of the same filter.
func (f filter) link(page int) string {
	query := url.Values{}
	for name, value := range map[string]string{
		"q": f.Search, "labels": f.Labels, "profile": f.Profile, "pool": f.Pool, "phase": f.Phase, "power": f.Power, "page": strconv.Itoa(page),
	} {
		if value != "" {
			query.Set(name, value)
		}
	}
	return "/?" + query.Encode()
}

// finds applies all but the phase and the power.
func (f filter) finds(item listing.Item) bool {
	switch {
	case f.Pool != "" && !strings.EqualFold(f.Pool, item.State.Member.Pool), f.Profile != "" && !strings.EqualFold(f.Profile, item.Profile()):
		return false
	case f.Labels != "" && !f.selector.Matches(item.Labels()):
		return false
	case len(f.words) == 0:
		return true
	}
	text, macs := searchText(item), item.Resource.(*api.Machine).MACs
	return !slices.ContainsFunc(f.words, func(w word) bool { return !strings.Contains(text, w.text) && !w.isIn(macs) })
}

// isIn takes digits that start at a byte of a MAC, or end it.
func (w word) isIn(macs []api.MAC) bool {
	return w.digits != "" && slices.ContainsFunc(macs, func(mac api.MAC) bool {
		digits := hex.EncodeToString(mac[:])
		for at := 0; at < len(digits); at += 2 {
			if strings.HasPrefix(digits[at:], w.digits) {
				return true
			}
		}
		return strings.HasSuffix(digits, w.digits)
	})
}

func searchText(item listing.Item) string {
	machine := item.Resource.(*api.Machine)
	texts := []string{machine.Name, item.Profile(), item.State.Member.Pool, item.State.Member.Owner}
	if machine.Address.IsValid() {
		texts = append(texts, machine.Address.String())
	}
	if machine.BMC != nil {
		texts = append(texts, machine.BMC.URL)
	}
	if hardware := item.State.Hardware; hardware != nil {
		texts = append(texts, hardware.Vendor, hardware.Model, hardware.Serial)
	}
	for key, value := range machine.Labels {
		texts = append(texts, key+"="+value)
	}
	return strings.ToLower(strings.Join(texts, "\n"))
}

func (f filter) takesPower(reading *api.PowerReading) bool {
	return f.Power == "" || f.Power == string(cmp.Or(cmp.Or(reading, &api.PowerReading{}).State, api.PowerUnknown))
}
