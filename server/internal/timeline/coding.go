package timeline

import (
	"encoding/binary"
	"net/netip"

	"github.com/firesteel/firesteel/server/internal/render"
)

// coder writes values to a text, or reads them from one, so that a layout is spelled out once for both. The layouts
// are stored. A field may be added at the end of one, since what is missing there reads as zero.
type coder struct {
	reading bool
	out     []byte
	in      string
	broken  bool
}

func (c *coder) number(n *uint64) {
	if !c.reading {
		c.out = binary.AppendUvarint(c.out, *n)
		return
	}
	var length int
	if *n, length = binary.Uvarint([]byte(c.in[:min(len(c.in), binary.MaxVarintLen64)])); length <= 0 && c.in != "" {
		c.fail()
		return
	}
	c.in = c.in[length:]
}

func (c *coder) fail() { c.in, c.broken = "", true }

// count is a number of things that each take at least a byte.
func (c *coder) count(n int) int {
	wide := uint64(n)
	if c.number(&wide); c.reading && wide > uint64(len(c.in)) {
		c.fail()
		return 0
	}
	return int(wide)
}

func (c *coder) texts(texts ...*string) {
	for _, text := range texts {
		if length := c.count(len(*text)); c.reading {
			*text, c.in = c.in[:length], c.in[length:]
		} else {
			c.out = append(c.out, *text...)
		}
	}
}

func (c *coder) list(list *[]string) {
	if length := c.count(len(*list)); c.reading && length > 0 {
		*list = make([]string, length)
	}
	for i := range *list {
		c.texts(&(*list)[i])
	}
}

func (c *coder) flags(flags ...*bool) {
	var bits uint64
	for i, flag := range flags {
		if *flag {
			bits |= 1 << i
		}
	}
	if c.number(&bits); c.reading {
		for i, flag := range flags {
			*flag = bits&(1<<i) != 0
		}
	}
}

func (c *coder) address(address *netip.Addr) {
	packed := string(address.AsSlice())
	if c.texts(&packed); c.reading {
		*address, _ = netip.AddrFromSlice([]byte(packed)) // anything else is no address
	}
}

// detail is the layout of all of an event but its MAC, its ID and its times.
func (c *coder) detail(e *Event) {
	hasOffer, hasPlan, byGRUB := e.Offer != nil, e.Plan != nil, e.Loader == render.GRUB
	c.texts((*string)(&e.Step), &e.Machine, &e.Address, &e.Message, &e.Asset, &e.Query, &e.Profile)
	c.number(&e.Revision)
	c.flags(&e.Failed, &e.Waits, &hasOffer, &hasPlan, &byGRUB)
	if c.reading && byGRUB {
		e.Loader = render.GRUB
	}
	if o := optional(&e.Offer, hasOffer); o != nil {
		c.texts((*string)(&o.Firmware), (*string)(&o.Claimed), &o.File)
		c.address(&o.Server)
		c.flags(&o.Script, &o.Limited, &o.BootPort, &o.Leasing)
	}
	if p := optional(&e.Plan, hasPlan); p != nil {
		c.list(&p.Kernels)
		c.list(&p.Initrds)
		c.flags(&p.Unseen, &p.Config, &p.Agent, &p.Installer)
	}
}

func optional[T any](field **T, present bool) *T {
	if present && *field == nil {
		*field = new(T)
	}
	return *field
}
