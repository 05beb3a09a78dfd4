package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/firesteel/firesteel/api/client"
)

func newDaemonsCommand() *cobra.Command {
	var output format
	command := &cobra.Command{
		Use: "daemons", Short: "List the daemons that share this one's store, and say which leads", Args: takes(0, 0),
		RunE: withClient(func(command *cobra.Command, daemon *client.Client, _ []string) error {
			daemons, err := daemon.Daemons(command.Context())
			if err != nil {
				return err
			}
			return output.print(command.OutOrStdout(), listOf(daemons), func() {
				rows := [][]string{{"HOST", "LEADER", "BOOT URL", "VERSION", "STARTED"}}
				for _, d := range daemons {
					rows = append(rows, []string{d.Host, yesOrNo(d.Leader), d.BootURL, d.Version, d.Started.Format(time.RFC3339)})
				}
				printTable(command.OutOrStdout(), rows)
			})
		}),
	}
	addFormatFlag(command, &output)
	return command
}
