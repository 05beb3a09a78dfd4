package client

import (
	"context"

	"github.com/firesteel/firesteel/api"
)

// Checkup renders every machine's profile, and returns what would stop a boot.
func (c *Client) Checkup(ctx context.Context) (api.Checkup, error) {
	return decode[api.Checkup](c.do(ctx, call{path: []string{"checkup"}}))
}
