// Command firesteel is a PXE provisioning server for bare metal, and its client.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/firesteel/firesteel/internal/suggest"
	"github.com/firesteel/firesteel/internal/version"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the program at once
	root := newRootCommand()
	root.SetArgs(arguments(os.Args))
	if err := root.ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, printableLines(err.Error()))
		os.Exit(1)
	}
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "firesteel",
		Short: "Boot bare metal from the network, and say why a machine did not boot",
		Long: `firesteel boots bare metal from the network, and says why a machine did not boot.

"firesteel serve" is the daemon. The other commands call it at FIRESTEEL_SERVER with FIRESTEEL_TOKEN,
and by default the local daemon with the admin.token in its data folder. Over https they trust the
certificate with FIRESTEEL_FINGERPRINT, or the CA in the file FIRESTEEL_CA, or else the system's CAs.`,
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, command.CommandPath())
	})
	root.PersistentFlags().String("data-dir", defaultDataDir(), "the daemon's data `folder`")
	root.PersistentFlags().BoolP("yes", "y", false, "do not ask before erasing a disk, or restarting or releasing a machine that is provisioned")
	root.AddCommand(
		newServeCommand(), newDoctorCommand(), newMatchboxCommand(), newApplyCommand(), newGetCommand(), newDeleteCommand(),
		newExplainCommand(), newRenderCommand(), newEventsCommand(), newBackupCommand(), newPowerCommand(), newConsoleCommand(),
		newOSCommand(), newAssetsCommand(), newLoadersCommand(), newProfileCommand(), newConvertCommand(), newRolloutCommand(), newKubeconfigCommand(),
		newFingerprintCommand(), newDaemonsCommand(),
	)
	root.AddCommand(newRestoreCommand(), newClaimsCommand())
	root.AddCommand(newTokenCommand(), newWhoAmICommand(), newAuditCommand())
	root.AddCommand(newLifecycleCommands()...)
	root.AddCommand(newVersionCommand(), newManCommand())
	root.SetVersionTemplate("firesteel {{.Version}}\n")
	return root
}

// newGroup makes a command that only holds others. By itself, cobra would take a mistyped one for a success.
func newGroup(name, short string, commands ...*cobra.Command) *cobra.Command {
	group := &cobra.Command{
		Use: name, Short: short,
		// The flags are those of the command that was meant.
		FParseErrWhitelist: cobra.FParseErrWhitelist{UnknownFlags: true},
		RunE: func(group *cobra.Command, args []string) error {
			if len(args) == 0 {
				return group.Help()
			}
			var names []string
			for _, command := range commands {
				names = append(names, command.Name())
			}
			return errors.New(suggest.Unknown("command", args[0], names))
		},
	}
	group.AddCommand(commands...)
	return group
}

// takes checks the number of arguments, and shows the right form where it is wrong.
func takes(least, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("usage: %s", command.UseLine())
		}
		return nil
	}
}
