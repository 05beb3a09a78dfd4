package client

import (
	"context"

	"github.com/firesteel/firesteel/api"
)

// Daemons lists those that serve the site now, the leader first.
func (c *Client) Daemons(ctx context.Context) ([]api.Daemon, error) {
	page, err := decode[api.List[api.Daemon]](c.do(ctx, call{path: []string{"daemons"}}))
	return page.Items, err
}
