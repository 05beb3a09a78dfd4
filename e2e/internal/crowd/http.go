//go:build linux

package crowd

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"time"
)

// The names by which the daemon knows a machine's own requests.
const (
	IPXEAgent     = "iPXE/1.21.1"
	IgnitionAgent = "Ignition/2.20.0"
)

// patience is how long Ignition waits for a reply to begin. iPXE is given no more, here and within a download.
const patience = 10 * second

// connection is one to Web that is kept alive.
type connection struct {
	net.Conn
	replies *bufio.Reader
}

func (h *Hall) connect(from netip.Addr) (*connection, error) {
	conn, err := h.Dial(from, Web)
	if err != nil {
		return nil, err
	}
	c := &connection{Conn: conn}
	c.replies = bufio.NewReader(c)
	return c, nil
}

func (c *connection) Read(buffer []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(patience)); err != nil {
		return 0, err
	}
	return c.Conn.Read(buffer)
}

func (c *connection) request(agent, url string) error {
	if err := c.SetWriteDeadline(time.Now().Add(patience)); err != nil {
		return err
	}
	path := strings.TrimPrefix(url, "http://"+Web.String())
	_, err := fmt.Fprintf(c, "GET %s HTTP/1.1\r\nHost: %s\r\nUser-Agent: %s\r\n\r\n", path, Web, agent)
	return err
}

var errRefused = errors.New("refused")

// get copies the body of a reply that is a success.
func (c *connection) get(agent, url string, body io.Writer) error {
	if err := c.request(agent, url); err != nil {
		return err
	}
	reply, err := http.ReadResponse(c.replies, nil)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	switch {
	case reply.StatusCode >= http.StatusInternalServerError:
		return errors.New(reply.Status)
	case reply.StatusCode != http.StatusOK:
		return fmt.Errorf("%w with %s", errRefused, reply.Status)
	}
	_, err = io.Copy(body, reply.Body)
	return err
}

// config fetches the machine's Ignition config, and sees that it is its own.
func (c *connection) config(m Machine, url string) (string, error) {
	var config strings.Builder
	if err := c.get(IgnitionAgent, url, &config); err != nil {
		return "", err
	}
	if text := config.String(); !strings.Contains(text, `"data:,`+m.Name()+`"`) || strings.Count(text, "node-") != 1 {
		return "", fmt.Errorf("%w: the config %s", errWrong, text)
	}
	return config.String(), nil
}
