package main

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/api/client"
	"github.com/firesteel/firesteel/internal/loaderset"
	"github.com/firesteel/firesteel/internal/wording"
)

func newLoadersCommand() *cobra.Command {
	return newGroup("loaders", "Check, fetch and upload the programs that firmware loads", newLoadersListCommand(), newLoadersFetchCommand(), newLoadersAddCommand())
}

func newLoadersListCommand() *cobra.Command {
	var output format
	command := &cobra.Command{
		Use:   "list",
		Short: "Show what is there and what is missing for each firmware",
		Long: `Show each firmware's default loader, those that machines and profiles name, each shim's second stage, and the
other files in the daemon's loaders/. Below them is what is wrong with any, and how to mend it.

SIGNED says that a file carries a Secure Boot signature, and not that any firmware trusts it.`,
		Args: takes(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: withClient(func(command *cobra.Command, daemon *client.Client, _ []string) error {
			loaders, err := daemon.ListLoaders(command.Context())
			if err != nil {
				return err
			}
			return output.print(command.OutOrStdout(), listOf(loaders), func() { printLoaders(command.OutOrStdout(), loaders) })
		}),
	}
	addFormatFlag(command, &output)
	return command
}

func printLoaders(out io.Writer, loaders []api.Loader) {
	rows := [][]string{{"FIRMWARE", "LOADER", "USE", "STATE", "SIGNED", "SIZE", "FROM"}}
	var problems []string
	for _, loader := range loaders {
		use, state, signed, size, from := string(loader.Use), "ok", yesOrNo(loader.Signed), wording.Bytes(loader.Bytes), "loaders/"
		if loader.Shim != "" {
			use = "after " + loader.Shim
		}
		if loader.Problem != "" {
			state = "unfit"
			if problem := printable(loader.Problem); !slices.Contains(problems, problem) { // a file may have two uses
				problems = append(problems, problem)
			}
		}
		if loader.Firmware == api.BIOS || loader.Firmware == "" && !loader.Signed {
			signed = ""
		}
		switch loader.Source {
		case api.LoaderMissing:
			state, signed, size, from = "missing", "", "", ""
		case api.LoaderPackaged:
			from = loader.Path
		}
		rows = append(rows, []string{string(loader.Firmware), loader.Name, use, state, signed, size, from})
	}
	printTable(out, rows)
	if len(problems) > 0 {
		fmt.Fprintf(out, "\n%s\n", strings.Join(problems, "\n"))
	}
}

// loaderFlags are those of the commands that write to loaders/.
type loaderFlags struct {
	digest string
	force  bool
	output format
}

func (f *loaderFlags) add(command *cobra.Command, digestUsage string) {
	command.Flags().StringVar(&f.digest, "sha256", "", digestUsage)
	command.Flags().BoolVar(&f.force, "force", false, "replace a file that differs, and store one that seems unfit")
	completeFlag(command, "sha256")
	addFormatFlag(command, &f.output)
}

func (f *loaderFlags) options(command *cobra.Command) (client.LoaderOptions, error) {
	digest, err := digestFlag(command, f.digest)
	return client.LoaderOptions{SHA256: digest, Force: f.force}, err
}

func printStored(out io.Writer, stored ...api.StoredLoader) {
	rows := [][]string{{"LOADER", "SIZE", "OUTCOME"}}
	for _, file := range stored {
		rows = append(rows, []string{file.Name, wording.Bytes(file.Bytes), string(file.Outcome)})
	}
	printTable(out, rows)
}

func newLoadersFetchCommand() *cobra.Command {
	var flags loaderFlags
	var from string
	command := &cobra.Command{
		Use:   "fetch",
		Short: "Install the iPXE project's release " + loaderset.Release + ", for BIOS, x86-64, arm64 and Secure Boot",
		Long: `Download the iPXE project's release ` + loaderset.Release + ` and send it to the daemon, which checks it against a pinned SHA-256
and puts its loaders in loaders/. They then take the place of the distribution's.

This command downloads, so the daemon needs no way to the Internet. If loaders/ has a different file under any of
the names, nothing is stored without --force.`,
		Example: "  firesteel loaders fetch\n  firesteel loaders fetch --from /media/usb/ipxeboot.tar.gz",
		Args:    takes(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: withClient(func(command *cobra.Command, daemon *client.Client, _ []string) error {
			options, err := flags.options(command)
			if err != nil {
				return err
			}
			archive, err := readLoaderSource(command, from)
			if err != nil {
				return err
			}
			stored, err := daemon.InstallIPXE(command.Context(), archive, options)
			if err != nil {
				return err
			}
			return flags.output.print(command.OutOrStdout(), listOf(stored), func() { printStored(command.OutOrStdout(), stored...) })
		}),
	}
	command.Flags().StringVar(&from, "from", loaderset.ReleaseURL, "the `URL or file` of ipxeboot.tar.gz")
	flags.add(command, "the archive's `digest`, for a release other than the pinned one")
	return command
}

func newLoadersAddCommand() *cobra.Command {
	var flags loaderFlags
	var name string
	command := &cobra.Command{
		Use:   "add FILE",
		Short: "Upload a shim, a GRUB or any other file to loaders/",
		Long: `Upload a file to the daemon's loaders/. Without --force, it does not replace a different file, and is refused if
it cannot do the job that its name gives it.`,
		Example: "  firesteel loaders add shimx64.efi.signed --as debian/\n  firesteel loaders add grubnetx64.efi.signed --as debian/",
		Args:    takes(1, 1),
		RunE: withClient(func(command *cobra.Command, daemon *client.Client, args []string) error {
			options, err := flags.options(command)
			if err != nil {
				return err
			}
			content, err := readLoaderFile(args[0])
			if err != nil {
				return err
			}
			if name == "" || strings.HasSuffix(name, "/") {
				name += strings.Replace(strings.TrimSuffix(filepath.Base(args[0]), ".signed"), "grubnet", "grub", 1) // as a shim asks for it
			}
			stored, err := daemon.PutLoader(command.Context(), name, content, options)
			if err != nil {
				return err
			}
			return flags.output.print(command.OutOrStdout(), stored, func() { printStored(command.OutOrStdout(), stored) })
		}),
	}
	command.Flags().StringVar(&name, "as", "", "its `name` in loaders/, or with a / at the end its folder (default: the file's own, without .signed, and grub for grubnet)")
	completeFlag(command, "as")
	flags.add(command, "store the file only if it has this `digest`")
	return command
}
