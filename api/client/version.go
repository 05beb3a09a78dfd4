package client

import (
	"context"

	"github.com/firesteel/firesteel/api"
)

// Version says which build the daemon is.
func (c *Client) Version(ctx context.Context) (api.Build, error) {
	return decode[api.Build](c.do(ctx, call{path: []string{"version"}}))
}
