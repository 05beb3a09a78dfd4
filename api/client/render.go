package client

import (
	"context"

	"github.com/firesteel/firesteel/api"
)

// RenderOptions changes what is rendered.
type RenderOptions struct {
	Arch api.Arch // "" for the machine's
	File string   // the name of the template, or of the installer's file
	// Provisioning asks for the script that provision would give a machine that is now sent to its disk.
	Provisioning bool
	// Masked asks for placeholders in the place of Secrets, a cluster's keys and the ticket. Only an admin gets anything else.
	Masked bool
}

// Render returns what a machine gets, with any Secrets in it unless it is masked: "ipxe", "ignition", one of NoCloud's files such as
// "user-data", "installer" or "template".
func (c *Client) Render(ctx context.Context, machine, what string, options RenderOptions) ([]byte, error) {
	query := queryOf(map[string]bool{"provisioning": options.Provisioning, "masked": options.Masked}, map[string]string{"arch": string(options.Arch), "file": options.File})
	return c.do(ctx, call{path: []string{"machines", machine, "render", what}, query: query})
}
