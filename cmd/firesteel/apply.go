package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/api/client"
	"github.com/firesteel/firesteel/internal/manifest"
)

type applyFlags struct {
	dryRun, wait bool
	output       format
}

func newApplyCommand() *cobra.Command {
	var paths []string
	var flags applyFlags
	command := &cobra.Command{
		Use:   "apply -f FILE|DIR|-",
		Short: "Create or replace machines, profiles, pools, clusters and Secrets, all or none",
		Long: `Create or replace the resources in YAML or JSON files, all or none. Nothing is deleted.

A spreadsheet saved as CSV has a header such as name,mac,profile and a machine in each row. Unknown columns become labels.
A row changes only what it has a value for; (none) in a cell removes a value.

The daemon first renders for every machine that the change touches, and refuses a change that would break one.
Where a pool would claim or release machines as a result, it names them and asks first.`,
		Example: "  firesteel apply -f rack.yaml --dry-run\n  firesteel apply -f rack.csv\n  firesteel apply -f cluster.yaml --yes --wait",
		// The rest of a shell's -f *.yaml arrives as arguments.
		Args: func(command *cobra.Command, _ []string) error {
			if len(paths) == 0 {
				return errors.New("usage: " + command.UseLine())
			}
			return nil
		},
		RunE: withClient(func(command *cobra.Command, daemon *client.Client, more []string) error {
			return apply(command, daemon, append(paths, more...), flags)
		}),
	}
	command.Flags().StringArrayVarP(&paths, "file", "f", nil, "the `path` of a file or a folder, or - for standard input; repeatable")
	command.Flags().BoolVar(&flags.dryRun, "dry-run", false, "check the change and show its diff, without making it")
	command.Flags().BoolVar(&flags.wait, "wait", false, "show the progress of the machines that pools claim or release, and fail if any does")
	addFormatFlag(command, &flags.output)
	return command
}

func apply(command *cobra.Command, daemon *client.Client, paths []string, flags applyFlags) error {
	files, err := readFiles(command, paths)
	if err != nil {
		return err
	}
	work := follower{daemon: daemon, out: flags.output.progress(command)}
	wait := flags.wait && !flags.dryRun
	if wait {
		if err := work.mark(command.Context()); err != nil {
			return err
		}
	}
	options := client.ApplyOptions{DryRun: flags.dryRun, Confirm: saidYes(command)}
	result, err := daemon.Apply(command.Context(), files, options)
	if err != nil && !slices.Contains(paths, "-") { // or no input is left for an answer
		if options.Plan, err = agreeToRefusal(command, err); err == nil {
			options.Confirm = true
			result, err = daemon.Apply(command.Context(), files, options)
		}
	}
	if err != nil {
		return err
	}
	if flags.output == asTable {
		printResult(command, result)
	}
	if wait {
		err = errors.Join(work.follow(command.Context(), result.Effects), shortfall(result.Effects))
	}
	return errors.Join(flags.output.print(command.OutOrStdout(), result, func() {}), err)
}

func readFiles(command *cobra.Command, paths []string) ([]client.File, error) {
	found, err := manifest.ReadPaths(paths, command.InOrStdin())
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("there is no .yaml, .yml, .json, .csv or .tsv file in %s", strings.Join(paths, ", "))
	}
	files := make([]client.File, len(found))
	for i, file := range found {
		files[i] = client.File(file)
	}
	return files, nil
}

func printResult(command *cobra.Command, result api.Result) {
	out := command.OutOrStdout()
	for _, change := range result.Changes {
		outcome := string(change.Outcome)
		if result.DryRun && change.Outcome != api.Unchanged {
			outcome = "would be " + outcome
		}
		fmt.Fprintf(out, "%s %s %s\n%s", change.Kind.Singular(), change.Name, outcome, printableLines(change.Diff))
	}
	printEffects(out, result.Effects, result.DryRun)
	if result.DryRun {
		fmt.Fprintf(out, "dry run: nothing was changed; machines rendered: %d\n", result.Rendered)
	}
	printWarnings(command, result.Warnings)
}

func printWarnings(command *cobra.Command, warnings []api.Finding) {
	for _, warning := range warnings {
		command.PrintErrln("warning: " + printable(warning.String()))
	}
}
