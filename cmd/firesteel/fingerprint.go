package main

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/server"
)

func newFingerprintCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "fingerprint",
		Short: "Print the fingerprint of the API's certificate, for FIRESTEEL_FINGERPRINT",
		Long: `Print the SHA-256 of the certificate that the API shows, for FIRESTEEL_FINGERPRINT on another host.

Run it on the daemon's host: it reads the data folder, and takes nothing from the network.`,
		Args: takes(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			folder := localFolder(command)
			switch endpoint, err := server.ReadEndpoint(folder); {
			case errors.Is(err, fs.ErrNotExist):
				return fmt.Errorf("no daemon has served the API from %s; run this on the daemon's host, with its --data-dir", folder)
			case errors.Is(err, fs.ErrPermission):
				return fmt.Errorf("%w; use sudo", err)
			case err != nil:
				return err
			case endpoint.Fingerprint == api.Fingerprint{}:
				return fmt.Errorf("the API at %s has no TLS; it gets that with an --api off loopback, such as :8090, or with --api-cert", endpoint.URL)
			default:
				_, err := fmt.Fprintln(command.OutOrStdout(), endpoint.Fingerprint)
				return err
			}
		},
	}
}
