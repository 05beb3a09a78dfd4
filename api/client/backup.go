package client

import (
	"context"
	"io"
	"net/http"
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

// ResumeClaims ends the pause that follows a restore, and brings every pool to its size.
func (c *Client) ResumeClaims(ctx context.Context, options api.ClaimsOptions) (api.CommandResult, error) {
	return decode[api.CommandResult](c.do(ctx, call{
		method: http.MethodPost, path: []string{"claims", "resume"}, query: ApplyOptions(options).query(),
	}))
}
