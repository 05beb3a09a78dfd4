package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/api/client"
	"github.com/firesteel/firesteel/internal/manifest"
)

func newApplyCommand() *cobra.Command {
	var paths []string
	var options client.ApplyOptions
	var output format
	command := &cobra.Command{
		Use:   "apply -f FILE|DIR|-",
		Short: "Create or replace machines, profiles and Secrets, all or none",
		Long: `Create or replace the resources in YAML or JSON files, all or none. Nothing is deleted.

The daemon first renders for every machine that the change touches, and refuses a change that would break one.`,
		Example: "  firesteel apply -f rack.yaml --dry-run",
		// The rest of a shell's -f *.yaml arrives as arguments.
		Args: func(command *cobra.Command, _ []string) error {
			if len(paths) == 0 {
				return errors.New("usage: " + command.UseLine())
			}
			return nil
		},
		RunE: withClient(func(command *cobra.Command, daemon *client.Client, more []string) error {
			files, err := readFiles(command, append(paths, more...))
			if err != nil {
				return err
			}
			options.Confirm, _ = command.Flags().GetBool("yes")
			result, err := daemon.Apply(command.Context(), files, options)
			if err != nil {
				return err
			}
			return output.print(command.OutOrStdout(), result, func() { printResult(command, result) })
		}),
	}
	command.Flags().StringArrayVarP(&paths, "file", "f", nil, "the `path` of a file or a folder, or - for standard input; repeatable")
	command.Flags().BoolVar(&options.DryRun, "dry-run", false, "check the change and show its diff, without making it")
	addFormatFlag(command, &output)
	return command
}

func readFiles(command *cobra.Command, paths []string) ([]client.File, error) {
	found, err := manifest.ReadPaths(paths, command.InOrStdin())
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("there is no .yaml, .yml or .json file in %s", strings.Join(paths, ", "))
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
	if result.DryRun {
		fmt.Fprintf(out, "dry run: nothing was changed; machines rendered: %d\n", result.Rendered)
	}
	for _, warning := range result.Warnings {
		command.PrintErrln("warning: " + printable(warning.String()))
	}
}
