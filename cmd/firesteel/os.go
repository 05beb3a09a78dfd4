package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/api/client"
	"github.com/firesteel/firesteel/internal/wording"
)

func newOSCommand() *cobra.Command {
	return newGroup("os", "List, download, update and prune operating systems",
		newOSListCommand(), newOSFetchCommand(), newOSUpdateCommand(), newOSPruneCommand())
}

func newOSListCommand() *cobra.Command {
	var output format
	command := &cobra.Command{
		Use:   "list",
		Short: "Show the systems that a profile can name, and the releases in the cache",
		Long: `Show the systems that a profile can name. An entry's first channel is its default.

Then show the releases that are in the cache or on their way, and as missing those that a profile takes and the cache lacks.
Among them are the programs of clusters, k0s and kubernetes.`,
		Args:              takes(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: withClient(func(command *cobra.Command, daemon *client.Client, _ []string) error {
			list, err := daemon.ListOS(command.Context())
			if err != nil {
				return err
			}
			out := command.OutOrStdout()
			return output.print(out, list, func() {
				printCatalogue(out, list.Catalogue)
				fmt.Fprintln(out)
				if len(list.Cache) == 0 {
					fmt.Fprintln(out, "the cache is empty")
					return
				}
				rows := cacheRows(list.Cache)
				rows[0] = append(rows[0], "PROFILES")
				for i, cached := range list.Cache {
					rows[i+1] = append(rows[i+1], strings.Join(cached.Profiles, ","))
				}
				printTable(out, rows)
				for _, failure := range failures(list.Cache) {
					command.PrintErrln(printableLines(failure))
				}
			})
		}),
	}
	addFormatFlag(command, &output)
	return command
}

func printCatalogue(out io.Writer, entries []api.CatalogueEntry) {
	rows := [][]string{{"NAME", "TITLE", "CHANNELS", "ARCHITECTURES", "CONFIG", "IN RAM", "INSTALLS"}}
	for _, entry := range entries {
		rows = append(rows, []string{
			entry.Name, entry.Title, strings.Join(entry.Channels, ","), strings.Join(archNames(entry.Architectures), ","),
			entry.Config, yesOrNo(entry.Live), yesOrNo(entry.Installs),
		})
	}
	printTable(out, rows)
}

func archNames(architectures []api.Arch) []string {
	names := make([]string, len(architectures))
	for i, arch := range architectures {
		names[i] = string(arch)
	}
	return names
}

func cacheRows(cache []api.Cached) [][]string {
	rows := [][]string{{"OS", "CHANNEL", "VERSION", "ARCH", "FOR", "STATE", "SIZE"}}
	for _, cached := range cache {
		use, size := "live", ""
		if cached.Program {
			use = "clusters"
		} else if cached.Install {
			use = "install"
		}
		if bytes := cachedBytes(cached); bytes > 0 {
			size = wording.Bytes(bytes)
		}
		rows = append(rows, []string{cached.Name, cached.Channel, cached.Version, string(cached.Arch), use, string(cached.State), size})
	}
	return rows
}

func cachedBytes(cached api.Cached) (bytes int64) {
	for _, file := range cached.Files {
		bytes += file.Bytes
	}
	return bytes
}

// failures gives the cause for each release that failed.
func failures(cache []api.Cached) []string {
	var causes []string
	for _, cached := range cache {
		if cached.State != api.CacheFailed {
			continue
		}
		cause := cmp.Or(cached.Error, "it failed")
		if release := cached.String(); !strings.Contains(cause, release) {
			cause = release + ": " + cause
		}
		causes = append(causes, cause)
	}
	return causes
}

func newOSPruneCommand() *cobra.Command {
	var options client.PruneOSOptions
	var output format
	command := &cobra.Command{
		Use:   "prune",
		Short: "Remove the releases that no profile and no open attempt uses",
		Long: `Remove from the cache the releases that no profile and no open attempt uses.

That includes those of a profile's old revisions, which a rollback then has to download again, and any that were fetched ahead.`,
		Example:           "  firesteel os prune --dry-run",
		Args:              takes(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: withClient(func(command *cobra.Command, daemon *client.Client, _ []string) error {
			pruned, err := daemon.PruneOS(command.Context(), options)
			if err != nil {
				return err
			}
			out := command.OutOrStdout()
			return output.print(out, listOf(pruned), func() { printPruned(out, pruned, options.DryRun) })
		}),
	}
	command.Flags().BoolVar(&options.DryRun, "dry-run", false, "say what would be removed, without removing it")
	addFormatFlag(command, &output)
	return command
}

func printPruned(out io.Writer, pruned []api.Cached, dryRun bool) {
	if len(pruned) == 0 {
		fmt.Fprintln(out, "there is nothing to prune")
		return
	}
	outcome, summary := "removed", "freed %s\n"
	if dryRun {
		outcome, summary = "would be removed", "dry run: nothing was changed; it would free %s\n"
	}
	var total int64
	for _, cached := range pruned {
		total += cachedBytes(cached)
		fmt.Fprintf(out, "%s %s (%s)\n", printable(cached.String()), outcome, wording.Bytes(cachedBytes(cached)))
	}
	fmt.Fprintf(out, summary, wording.Bytes(total))
}
