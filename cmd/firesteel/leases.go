package main

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/api/client"
)

// leasesName is what `get` and `delete` take beside the kinds.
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

// deleteLeases looks all up first, so that a mistyped address deletes none.
func deleteLeases(command *cobra.Command, daemon *client.Client, output format, addresses []string) error {
	var found []api.Lease
	for _, text := range addresses {
		if _, err := netip.ParseAddr(text); err != nil {
			return fmt.Errorf("%q is not an address; `firesteel get leases` shows them", text)
		}
		leases, err := daemon.Leases(command.Context(), text)
		if err != nil {
			return err
		} else if len(leases) == 0 {
			return fmt.Errorf("there is no lease of %s", text)
		}
		if !slices.ContainsFunc(found, func(lease api.Lease) bool { return lease.Address == leases[0].Address }) {
			found = append(found, leases[0])
		}
	}
	var err error
	for i, lease := range found {
		if err = daemon.DeleteLease(command.Context(), lease.Address); err != nil {
			found = found[:i]
			break
		}
	}
	return errors.Join(err, output.print(command.OutOrStdout(), listOf(found), func() {
		for _, lease := range found {
			fmt.Fprintf(command.OutOrStdout(), "lease %s of %s deleted\n", lease.Address, lease.MAC)
		}
	}))
}
