package client

import (
	"context"
	"net/http"
	"net/netip"
	"net/url"

	"github.com/firesteel/firesteel/api"
)

// Leases lists the leases of an address, a MAC or a machine, or with "" all of them, in the order of their addresses.
func (c *Client) Leases(ctx context.Context, of string) ([]api.Lease, error) {
	var leases []api.Lease
	for after := ""; ; {
		page, err := decode[api.List[api.Lease]](c.do(ctx, call{path: []string{"leases"}, query: url.Values{"of": {of}, "after": {after}, "limit": {"5000"}}}))
		if err != nil {
			return nil, err
		}
		if leases, after = append(leases, page.Items...), page.Next; after == "" {
			return leases, nil
		}
	}
}

// DeleteLease frees an address whose client has gone. A client that still has it is not told.
func (c *Client) DeleteLease(ctx context.Context, address netip.Addr) error {
	_, err := c.do(ctx, call{method: http.MethodDelete, path: []string{"leases", address.String()}})
	return err
}
