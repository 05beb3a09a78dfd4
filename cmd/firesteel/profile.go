package main

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/api/client"
	"github.com/firesteel/firesteel/internal/wording"
)

const nothingReinstalled = "nothing is reinstalled or restarted; `firesteel get machines --outdated` shows who runs an old revision"

func newProfileCommand() *cobra.Command {
	return newGroup("profile", "List a profile's revisions, compare them, or go back to one", newHistoryCommand(), newDiffCommand(), newRollbackCommand())
}

func newHistoryCommand() *cobra.Command {
	var output format
	command := &cobra.Command{
		Use:   "history NAME",
		Short: "List a profile's revisions, with what each changed and how many machines run it",
		Long: `List a profile's revisions, oldest first, with the fields that each changed and how many machines run it.

"firesteel get profile NAME --revision N -o yaml" prints one of them.`,
		Args:              takes(1, 1),
		ValidArgsFunction: completeProfileThenRevisions(0),
		RunE: withClient(func(command *cobra.Command, daemon *client.Client, args []string) error {
			revisions, err := daemon.Revisions(command.Context(), args[0])
			if err != nil {
				return err
			}
			return output.print(command.OutOrStdout(), listOf(revisions), func() { printRevisions(command.OutOrStdout(), revisions) })
		}),
	}
	addFormatFlag(command, &output)
	return command
}

func printRevisions(out io.Writer, revisions []api.Revision) {
	rows := [][]string{{"REVISION", "MADE", "OS VERSION", "MACHINES", "CHANGED"}}
	for _, revision := range revisions {
		number, made := strconv.FormatUint(revision.Revision, 10), ""
		if revision.Latest {
			number += " (latest)"
		}
		if !revision.Time.IsZero() {
			made = wording.Ago(revision.Time)
		}
		rows = append(rows, []string{number, made, revision.OSVersion, strconv.Itoa(revision.Machines), strings.Join(revision.Changed, ",")})
	}
	printTable(out, rows)
}

func newDiffCommand() *cobra.Command {
	var output format
	command := &cobra.Command{
		Use:   "diff NAME [FROM [TO]]",
		Short: "Show what changed between two revisions of a profile",
		Long: `Show what changed between two revisions of a profile, as a unified diff. With -o json or yaml that is one string.

TO is by default the latest revision, and FROM the one before it.`,
		Example:           "  firesteel profile diff worker\n  firesteel profile diff worker 2 5",
		Args:              takes(1, 3),
		ValidArgsFunction: completeProfileThenRevisions(2),
		RunE: withClient(func(command *cobra.Command, daemon *client.Client, args []string) error {
			var span [2]revision
			for i, text := range args[1:] {
				if err := span[i].Set(text); err != nil {
					return err
				}
			}
			diff, err := daemon.Diff(command.Context(), args[0], uint64(span[0]), uint64(span[1]))
			if err != nil {
				return err
			}
			return output.print(command.OutOrStdout(), diff, func() {
				if fmt.Fprint(command.OutOrStdout(), printableLines(diff)); diff == "" {
					command.PrintErrln("the revisions do not differ")
				}
			})
		}),
	}
	addFormatFlag(command, &output)
	return command
}

func newRollbackCommand() *cobra.Command {
	var options client.ApplyOptions
	var output format
	command := &cobra.Command{
		Use:   "rollback NAME [REVISION]",
		Short: "Make a new revision of a profile from an old one",
		Long: `Make a new revision of a profile, with the content and the pinned release of an old one. It is checked as an apply is.

REVISION is by default the one before the latest, so a second rollback undoes the first. Nothing is reinstalled or restarted.`,
		Example:           "  firesteel profile rollback worker 3 --dry-run",
		Args:              takes(1, 2),
		ValidArgsFunction: completeProfileThenRevisions(1),
		RunE: withClient(func(command *cobra.Command, daemon *client.Client, args []string) error {
			var to revision
			if len(args) == 2 {
				if err := to.Set(args[1]); err != nil {
					return err
				}
			}
			options.Confirm = saidYes(command)
			result, err := daemon.Rollback(command.Context(), args[0], uint64(to), options)
			if err != nil {
				return err
			}
			return output.print(command.OutOrStdout(), result, func() {
				printResult(command, result)
				for _, change := range result.Changes {
					if !result.DryRun && change.Outcome == api.Updated {
						fmt.Fprintf(command.OutOrStdout(), "it is now revision %d\n%s\n", change.Revision, nothingReinstalled)
					}
				}
			})
		}),
	}
	command.Flags().BoolVar(&options.DryRun, "dry-run", false, "check the change and show its diff, without making it")
	addFormatFlag(command, &output)
	return command
}

// revision is the number of one, or 0 where none was given.
type revision uint64

func (r *revision) String() string { return strconv.FormatUint(uint64(*r), 10) }
func (r *revision) Type() string   { return "number" }

func (r *revision) Set(text string) error {
	number, err := strconv.ParseUint(text, 10, 63)
	if err != nil || number == 0 {
		return fmt.Errorf("%.40q is not a revision: give one of the numbers that `firesteel profile history` shows", text)
	}
	*r = revision(number)
	return nil
}
