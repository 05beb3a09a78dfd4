package client

import (
	"bytes"
	"context"
	"net/http"
	"strings"

	"github.com/firesteel/firesteel/api"
)

// ListLoaders returns the loaders that are there or are wanted, in the order of their firmware.
func (c *Client) ListLoaders(ctx context.Context) ([]api.Loader, error) {
	return items[api.Loader](c.do(ctx, call{path: []string{"loaders"}}))
}

// LoaderOptions changes how files are stored in loaders/.
type LoaderOptions struct {
	SHA256 string // in hex, of what is sent; for InstallIPXE the default is that of the release that the daemon pins
	Force  bool   // replace files that differ, and store those that seem unfit
}

func (o LoaderOptions) call(method string, content []byte, path ...string) call {
	return call{
		method: method, path: append([]string{"loaders"}, path...), body: bytes.NewReader(content), contentType: "application/octet-stream",
		query: queryOf(map[string]bool{"force": o.Force}, map[string]string{"sha256": o.SHA256}),
	}
}

// InstallIPXE stores the loaders in archive, which is the ipxeboot.tar.gz of an iPXE release.
func (c *Client) InstallIPXE(ctx context.Context, archive []byte, options LoaderOptions) ([]api.StoredLoader, error) {
	return items[api.StoredLoader](c.do(ctx, options.call(http.MethodPost, archive)))
}

// PutLoader stores one file in loaders/.
func (c *Client) PutLoader(ctx context.Context, name string, content []byte, options LoaderOptions) (api.StoredLoader, error) {
	if err := api.CheckLoaderName(name); err != nil {
		return api.StoredLoader{}, err
	}
	return decode[api.StoredLoader](c.do(ctx, options.call(http.MethodPut, content, strings.Split(name, "/")...)))
}
