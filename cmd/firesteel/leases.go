package main

import (
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/api/client"
)

// leasesName is what `get` takes beside the kinds.
const leasesName = "leases"

func namesLeases(word string) bool {
	return strings.EqualFold(word, leasesName) || strings.EqualFold(word+"s", leasesName)
}

// getLeases prints a list even for one name, since a machine may have several leases, or none.
func getLeases(command *cobra.Command, daemon *client.Client, flags getFlags, output format, names []string) error {
	if len(flags.selectors) > 0 || flags.outdated || flags.revision != 0 {
		return errors.New("leases have no labels and no revisions; pick them by an address, a MAC or a machine, as in `firesteel get leases node1`")
	}
	leases, err := daemon.Leases(command.Context(), strings.Join(names, ""))
	if err != nil {
		return err
	}
	return output.print(command.OutOrStdout(), listOf(leases), func() {
		if len(leases) == 0 {
			command.PrintErrln("no leases found")
			return
		}
		rows := [][]string{{"ADDRESS", "MAC", "MACHINE", "RESERVED", "STATE", "EXPIRES IN", "HOSTNAME"}}
		for _, lease := range leases {
			left := api.Duration(max(0, time.Until(lease.Expires)).Truncate(time.Second))
			rows = append(rows, []string{
				lease.Address.String(), lease.MAC.String(), lease.Machine, yesOrNo(lease.Reserved), string(lease.State), left.String(), lease.Hostname,
			})
		}
		printTable(command.OutOrStdout(), rows)
	})
}
