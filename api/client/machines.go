package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"

	"github.com/coder/websocket"

	"github.com/firesteel/firesteel/api"
)

// Command gives machines a verb. It returns once that is committed; Get and Events show how the work goes on.
func (c *Client) Command(ctx context.Context, verb api.Verb, targets api.Targets, options api.CommandOptions) (api.CommandResult, error) {
	query := queryOf(map[string]bool{
		"dryRun": options.DryRun, "confirm": options.Confirm, "reinstall": options.Reinstall,
		"wipe": options.Wipe, "allDisks": options.AllDisks, "replace": options.Replace, "force": options.Force,
	}, map[string]string{"plan": options.Plan, "name": options.Name, "profile": options.Profile, "pool": options.Pool})
	if options.Stagger != 0 {
		query.Set("stagger", options.Stagger.String())
	}
	body, _ := json.Marshal(targets) // it holds only text
	return decode[api.CommandResult](c.do(ctx, call{
		method: http.MethodPost, path: []string{"commands", string(verb)}, query: query, body: bytes.NewReader(body), contentType: "application/json",
	}))
}

// Power asks a machine's BMC whether it is on.
func (c *Client) Power(ctx context.Context, machine string) (api.Power, error) {
	return decode[api.Power](c.do(ctx, call{path: []string{"machines", machine, "power"}}))
}

// SetPower changes a machine's power, and returns once its BMC shows that.
func (c *Client) SetPower(ctx context.Context, machine string, change api.PowerChange) (api.Power, error) {
	return decode[api.Power](c.do(ctx, call{method: http.MethodPost, path: []string{"machines", machine, "power", string(change)}}))
}

// Console connects to a machine's serial port, until it is closed or ctx ends.
func (c *Client) Console(ctx context.Context, machine string) (io.ReadWriteCloser, error) {
	address, err := c.url([]string{"machines", machine, "console"})
	if err != nil {
		return nil, err
	}
	socket, response, err := websocket.Dial(ctx, address, &websocket.DialOptions{ //nolint:bodyclose // Dial does that
		HTTPClient: c.http, HTTPHeader: http.Header{"Authorization": {"Bearer " + c.token}},
	})
	switch {
	case err != nil && response != nil && response.Body != nil:
		return nil, c.refusal(response)
	case err != nil:
		return nil, c.unreachable(err)
	}
	return console{websocket.NetConn(ctx, socket, websocket.MessageBinary)}, nil
}

// console gives the daemon's reason for its end as a plain error.
type console struct{ io.ReadWriteCloser }

func (c console) Read(data []byte) (int, error) {
	n, err := c.ReadWriteCloser.Read(data)
	if closed, ok := errors.AsType[websocket.CloseError](err); ok {
		err = errors.New(closed.Reason)
	} else if errors.Is(err, io.EOF) && err != io.EOF { //nolint:errorlint // the bare one is an orderly end
		err = errors.New("the daemon has gone")
	}
	return n, err
}
