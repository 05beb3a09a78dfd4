package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/api/client"
	"github.com/firesteel/firesteel/internal/wording"
)

func newExplainCommand() *cobra.Command {
	var output format
	command := &cobra.Command{
		Use:               "explain MACHINE",
		Short:             "Say what a machine would get, where its last boot stopped, and why",
		Long:              "Say what a machine would get, where its last boot stopped, and why.\n\nMACHINE is a name or a MAC, known or not.",
		Args:              takes(1, 1),
		ValidArgsFunction: completeMachineThen(),
		RunE: withClient(func(command *cobra.Command, daemon *client.Client, args []string) error {
			explanation, err := daemon.Explain(command.Context(), args[0])
			if err != nil {
				return err
			}
			return output.print(command.OutOrStdout(), explanation, func() { printExplanation(command.OutOrStdout(), explanation) })
		}),
	}
	addFormatFlag(command, &output)
	return command
}

func printExplanation(out io.Writer, e api.Explanation) {
	line := func(label, text string) { fmt.Fprintf(out, "%-14s%s\n", label, printable(text)) }
	lines := func(label string, texts []string) {
		for _, text := range texts {
			line(label, text)
			label = ""
		}
	}
	if e.Machine == "" {
		line("Machine:", "unknown ("+wording.MACs(e.MACs, ",")+")")
	} else {
		line("Machine:", e.Machine+" ("+wording.MACs(e.MACs, ",")+")")
	}
	if e.Phase != "" {
		line("Phase:", string(e.Phase))
	}
	if e.Profile == "" {
		line("Action:", string(e.Action))
	} else {
		line("Action:", string(e.Action)+", profile "+e.Profile)
	}
	lines("Because:", e.Reasons)
	if choice := e.Matchbox; choice != nil {
		var labels, losers []string
		for _, key := range slices.Sorted(maps.Keys(choice.Labels)) {
			labels = append(labels, key+"="+choice.Labels[key])
		}
		for _, loser := range choice.Losers {
			losers = append(losers, loser.Group+": "+loser.Reason)
		}
		if unlisted := choice.Groups - len(losers) - min(1, len(choice.Group)); unlisted > 0 {
			losers = append(losers, fmt.Sprintf("and %d more", unlisted))
		}
		line("Labels:", strings.Join(labels, " "))
		line("Group:", cmp.Or(choice.Group, "none matches"))
		lines("Other groups:", losers)
		lines("Skipped:", choice.Broken)
	}
	lines("Problems:", e.Problems)
	causeLabel := "Likely cause:"
	if e.LastBoot == nil {
		line("Last boot:", e.Summary)
	} else {
		line("Last boot:", fmt.Sprintf("%s, %s: %s", e.LastBoot.State, wording.Ago(e.LastBoot.Time), e.Summary))
		if e.LastBoot.State == api.BootRunning {
			causeLabel = "If it stops:"
		}
	}
	if e.Cause != "" {
		line(causeLabel, e.Cause)
	}
	if e.LastBoot == nil {
		return
	}
	rows := [][]string{{"TIME", "ELAPSED", "STEP", "TOOK", "DETAIL"}}
	for _, event := range e.LastBoot.Events {
		elapsed := fmt.Sprintf("%.1fs", event.Time.Sub(e.LastBoot.Events[0].Time).Seconds())
		rows = append(rows, []string{event.Time.Local().Format(time.TimeOnly), elapsed, string(event.Step), wording.Milliseconds(event.DurationMS), detail(event)})
	}
	fmt.Fprintln(out)
	printTable(out, rows)
}
