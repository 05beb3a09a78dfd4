package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/server"
)

func newRestoreCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "restore FILE|-",
		Short: "Put a backup into the data folder of a daemon that is stopped",
		Long: `Put a backup into the data folder of a daemon that is stopped. It may be compressed with gzip, zstd, xz or bzip2.

The whole backup is checked first, and what it replaces is kept. Since the fleet may have moved on, the next start
ends open attempts and halts rollouts, and pools claim nothing until "firesteel claims resume".
With --store, the stores go into that etcd, all of whose daemons must be stopped, and the rest into the data folder.`,
		Example: "  sudo firesteel restore --dry-run firesteel.tar\n  sudo firesteel restore firesteel.tar --data-dir /var/lib/firesteel",
		Args:    takes(1, 1),
	}
	var options server.RestoreOptions
	var output format
	command.Flags().BoolVar(&options.DryRun, "dry-run", false, "check the backup and change nothing; the daemon may be running")
	leftOut := addWithoutFlag(command, "`folders` to leave as they are: assets, os, or both")
	addStoreFlags(command.Flags(), &options.Store)
	addFormatFlag(command, &output)
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		if options.Without, err = leftOut(); err != nil {
			return err
		}
		fillStoreFlags(command.Flags())
		flag := command.Flag("data-dir")
		if options.DataDir = flag.Value.String(); !flag.Changed {
			options.DataDir = cmp.Or(os.Getenv(variableFor(flag.Name)), options.DataDir)
		} else if options.DataDir == "" {
			return errors.New("--data-dir is empty; name the daemon's data folder")
		}
		backup, err := openBackup(command, args[0])
		if err != nil {
			return err
		}
		defer backup.Close()
		result, err := server.Restore(command.Context(), backup, options)
		if err != nil {
			return fmt.Errorf("cannot restore %s: %w", args[0], err)
		}
		for _, warning := range result.Warnings {
			command.PrintErrln(printable("warning: " + warning))
		}
		out := command.OutOrStdout()
		return output.print(out, result, func() { printRestoration(out, result) })
	}
	return command
}

func openBackup(command *cobra.Command, path string) (io.ReadCloser, error) {
	if path != "-" {
		return os.Open(path)
	}
	if _, atTerminal := terminal(command.InOrStdin()); atTerminal {
		return nil, errors.New("a backup is not read from a terminal; give a file's name, or a pipe")
	}
	return io.NopCloser(command.InOrStdin()), nil
}

func printRestoration(out io.Writer, r server.Restoration) {
	var counts []string
	for _, kind := range api.Kinds() {
		counts = append(counts, fmt.Sprint(kind.Plural(), " ", r.Counts[kind]))
	}
	fmt.Fprintf(out, "backup of %s, by %s, is sound\n%s, open attempts %d\n",
		r.Time.Format(time.RFC3339), printable(cmp.Or(r.Version, "an early release")), strings.Join(counts, ", "), r.Attempts)
	into := r.DataDir
	if r.Store != "" {
		into = r.Store + " and " + into
	}
	if r.DryRun {
		fmt.Fprintf(out, "it would be restored into %s; nothing was changed\n", into)
		return
	}
	fmt.Fprintln(out, "restored into", into)
	if r.Kept != "" {
		fmt.Fprintf(out, "what it replaced is in %s; delete that once all is well\n", r.Kept)
	}
	if r.KeptSite != "" {
		fmt.Fprintf(out, "what etcd held is in the backup %s; restore that to undo this, or delete it once all is well\n", r.KeptSite)
	}
	if r.Store == "" {
		fmt.Fprintln(out, "the next start ends open attempts and halts rollouts; pools claim nothing until `firesteel claims resume`")
		return
	}
	fmt.Fprintln(out, "open attempts are ended and rollouts halted; pools claim nothing until `firesteel claims resume`")
	fmt.Fprintln(out, "every other daemon needs this folder's secrets.key, and its assets/, loaders/, hooks/ and catalogue/")
}
