package main

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/server"
)

func newDoctorCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Check this host and its network, or print configuration for your own DHCP server",
		Long: `Check the ports, capabilities, data folder, loaders, assets and address that the daemon needs.

It takes the flags, variables and --config of "firesteel serve", works whether or not the daemon runs,
and changes nothing. With --interface it also asks which DHCP servers answer there, and takes no lease.`,
		Example: "  sudo firesteel doctor --interface eth1\n  firesteel doctor --snippet dnsmasq --advertise 192.0.2.10",
		Args:    takes(0, 0),
	}
	read := addServeFlags(command)
	var output format
	addFormatFlag(command, &output)
	snippet := command.Flags().String("snippet", "", "check nothing, and print configuration for the site's DHCP `server`: dnsmasq, isc or kea")
	// dnsmasq pings an address for 3 s before it offers it.
	probeTime := command.Flags().Duration("probe-time", 5*time.Second, "how long to listen for DHCP servers on each --interface; with 0 nothing is sent")
	completeFlag(command, "snippet", "dnsmasq", "isc", "kea")
	command.RunE = func(command *cobra.Command, _ []string) error {
		config, err := read()
		switch out := command.OutOrStdout(); {
		case *probeTime < 0 || *probeTime > time.Minute:
			return fmt.Errorf("--probe-time %s: use 0 to 1m", *probeTime)
		case command.Flag("snippet").Changed && output != asTable:
			return errors.New("a snippet is in its server's own format; leave out -o")
		case command.Flag("snippet").Changed:
			text := ""
			if err == nil {
				text, err = server.Snippet(config, *snippet)
			}
			fmt.Fprint(out, text)
			return err
		case err != nil:
			return printChecks(out, output, []api.Check{{Status: api.CheckFailed, Name: "settings", Message: err.Error()}})
		default:
			checks := server.Doctor(command.Context(), config, *probeTime)
			if err := command.Context().Err(); err != nil {
				return err
			}
			return printChecks(out, output, checks)
		}
	}
	return command
}

func printChecks(out io.Writer, output format, checks []api.Check) error {
	rows, failed := [][]string{{"STATUS", "CHECK", "FOUND"}}, 0
	for _, check := range checks {
		if rows = append(rows, []string{string(check.Status), check.Name, check.Message}); check.Status == api.CheckFailed {
			failed++
		}
	}
	if err := output.print(out, listOf(checks), func() { printTable(out, rows) }); err != nil || failed == 0 {
		return err
	}
	return fmt.Errorf("%d of %d checks failed", failed, len(checks))
}
