package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/version"
)

type versions struct {
	api.Build
	Daemon *api.Build `json:"daemon,omitempty"`
}

func newVersionCommand() *cobra.Command {
	var output format
	command := &cobra.Command{
		Use: "version", Short: "Print the version of this program, and of the daemon if it answers", Args: takes(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			daemon, err := daemonBuild(command)
			if err != nil { // no failure, since the program's own version needs no daemon
				command.PrintErrln("note: the daemon's version is unknown: " + printable(err.Error()))
			}
			out, found := command.OutOrStdout(), versions{version.Build(), daemon}
			line := func(name string, build api.Build) {
				fmt.Fprintln(out, printable(fmt.Sprintf("%s %s (%s, %s)", name, build.Version, build.Go, build.Platform)))
			}
			return output.print(out, found, func() {
				line("firesteel", found.Build)
				if found.Daemon != nil {
					line("daemon", *found.Daemon)
				}
			})
		},
	}
	addFormatFlag(command, &output)
	return command
}

func daemonBuild(command *cobra.Command) (*api.Build, error) {
	daemon, err := connect(command)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(command.Context(), 3*time.Second)
	defer cancel()
	build, err := daemon.Version(ctx)
	if err != nil {
		return nil, err
	}
	return &build, nil
}
