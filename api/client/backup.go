package client

import (
	"context"
	"io"
	"strings"

	"github.com/firesteel/firesteel/api"
)

// Backup starts the download of a tar archive of the data folder. It is whole only if it is read to its end without an error.
func (c *Client) Backup(ctx context.Context, without ...api.BackupFolder) (io.ReadCloser, error) {
	var names []string
	for _, folder := range without {
		names = append(names, string(folder))
	}
	response, err := c.send(ctx, call{path: []string{"backup"}, query: queryOf(nil, map[string]string{"without": strings.Join(names, ",")})})
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}
