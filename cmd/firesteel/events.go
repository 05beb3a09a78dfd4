package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/api/client"
	"github.com/firesteel/firesteel/internal/wording"
)

func newEventsCommand() *cobra.Command {
	var options client.EventOptions
	var follow bool
	var output format
	command := &cobra.Command{
		Use:               "events [MACHINE]",
		Short:             "Show the steps of recent boots",
		Long:              "Show the steps of recent boots, of one machine or MAC, or of all.\n\nWith --follow, JSON comes as one event a line.",
		Args:              takes(0, 1),
		ValidArgsFunction: completeMachineThen(),
		RunE: withClient(func(command *cobra.Command, daemon *client.Client, args []string) error {
			if len(args) == 1 {
				options.Machine = args[0]
			}
			events, err := daemon.Events(command.Context(), options)
			if err != nil {
				return err
			}
			out := command.OutOrStdout()
			if !follow {
				return output.print(out, events, func() { printEvents(command, events.Items) })
			}
			options.Wait, options.Limit = 30*time.Second, 1000
			for err == nil {
				for _, event := range events.Items {
					if err := streamEvent(out, output, event); err != nil {
						return err
					}
				}
				options.After = events.Next
				events, err = daemon.Events(command.Context(), options)
			}
			if errors.Is(err, context.Canceled) { // by Ctrl-C
				return nil
			}
			return err
		}),
	}
	command.Flags().BoolVarP(&follow, "follow", "f", false, "keep showing new events")
	command.Flags().IntVar(&options.Limit, "limit", 100, "the `number` of past events to show")
	addFormatFlag(command, &output)
	return command
}

func detail(event api.Event) string {
	text := event.Message
	if event.Failed {
		text = "FAILED: " + text
	}
	if event.Address != "" {
		text += " [" + event.Address + "]"
	}
	return text
}

func eventCells(event api.Event) []string {
	return []string{
		event.Time.Local().Format(time.DateTime), cmp.Or(event.Machine, event.MAC.String()),
		string(event.Step), wording.Milliseconds(event.DurationMS), detail(event),
	}
}

func printEvents(command *cobra.Command, events []api.Event) {
	if len(events) == 0 {
		command.PrintErrln("no events found")
		return
	}
	rows := [][]string{{"TIME", "MACHINE", "STEP", "TOOK", "DETAIL"}}
	for _, event := range events {
		rows = append(rows, eventCells(event))
	}
	printTable(command.OutOrStdout(), rows)
}

// streamEvent writes one event so that more can follow.
func streamEvent(out io.Writer, output format, event api.Event) error {
	if output == asJSON {
		return json.NewEncoder(out).Encode(event)
	}
	if output == asYAML {
		fmt.Fprintln(out, "---")
	}
	return output.print(out, event, func() {
		cells := eventCells(event)
		fmt.Fprintf(out, "%s  %-17s  %-8s  %7s  %s\n", cells[0], cells[1], cells[2], cells[3], printable(cells[4]))
	})
}
