package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/api/client"
)

func newClaimsCommand() *cobra.Command {
	var options api.ClaimsOptions
	var output format
	resume := &cobra.Command{
		Use:   "resume",
		Short: "Let pools claim and release machines again after a restore",
		Long: `Let pools claim and release machines again after a restore, and bring each to its size. This erases disks, so it asks first.

A machine that went into service after the backup was made looks spare. Adopt it before you go on.`,
		Example: "  firesteel claims resume --dry-run\n  firesteel adopt --pool workers node7\n  firesteel claims resume",
		Args:    takes(0, 0),
		RunE: withClient(func(command *cobra.Command, daemon *client.Client, _ []string) error {
			if options.Confirm = saidYes(command); !options.DryRun && canAsk(command) {
				planned, err := daemon.ResumeClaims(command.Context(), api.ClaimsOptions{DryRun: true})
				if err == nil {
					options.Plan, err = agreeToPlan(command, planned)
				}
				if options.Confirm = options.Plan != ""; err != nil {
					return err
				}
			}
			result, err := daemon.ResumeClaims(command.Context(), options)
			if err != nil {
				return err
			}
			printWarnings(command, result.Warnings)
			out := command.OutOrStdout()
			return output.print(out, result, func() {
				if printEffects(out, result.Effects, result.DryRun); !result.DryRun {
					fmt.Fprintln(out, "pools may claim and release machines")
				} else if len(result.Effects) == 0 {
					fmt.Fprintln(out, "no machine would be claimed or released")
				}
			})
		}),
	}
	resume.Flags().BoolVar(&options.DryRun, "dry-run", false, "say what would be claimed and released, without doing it")
	addFormatFlag(resume, &output)
	return newGroup("claims", "End the pause of claims that follows a restore", resume)
}
