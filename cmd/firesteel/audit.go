package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/api/client"
	"github.com/firesteel/firesteel/internal/span"
	"github.com/firesteel/firesteel/internal/wording"
)

var (
	auditOutcomes = []string{"done", "unchanged", "denied", "refused", "failed", "started", "unknown"}
	auditKinds    = []string{"machine", "profile", "pool", "cluster", "secret", "token", "asset", "loader", "lease", "release"}
)

func newAuditCommand() *cobra.Command {
	var filter api.AuditFilter
	var limit int
	var output format
	command := &cobra.Command{
		Use:               "audit [NAME]",
		Short:             "Show who changed what, and when",
		Long:              "Show who changed what, and when, the oldest entry first. NAME is that of a machine, or of anything else that was named or touched.",
		Example:           "  firesteel audit node7\n  firesteel audit --who ci --since 7d --outcome denied",
		Args:              takes(0, 1),
		ValidArgsFunction: completeMachineThen(),
		RunE: withClient(func(command *cobra.Command, daemon *client.Client, args []string) error {
			if limit < 0 {
				return errors.New("--limit: give a number of entries, or 0 for all")
			}
			if filter.Outcome != "" && !slices.Contains(auditOutcomes, string(filter.Outcome)) {
				return errors.New("--outcome: use one of " + strings.Join(auditOutcomes, ", "))
			}
			if filter.Kind != "" && !slices.Contains(auditKinds, strings.TrimSuffix(strings.ToLower(filter.Kind), "s")) {
				return errors.New("--kind: use one of " + strings.Join(auditKinds, ", "))
			}
			filter.Name = strings.Join(args, "")
			var entries []api.AuditEntry
			for more := true; more; more = filter.After != "" && len(entries) != limit {
				if filter.Limit = 1000; limit > 0 {
					filter.Limit = min(filter.Limit, limit-len(entries))
				}
				page, err := daemon.Audit(command.Context(), filter)
				if err != nil {
					return err
				}
				entries, filter.After = append(entries, page.Items...), page.Next
			}
			if slices.Reverse(entries); filter.After != "" {
				command.PrintErrln("there are earlier entries; --limit 0 shows all")
			}
			return output.print(command.OutOrStdout(), listOf(entries), func() { printAudit(command, entries) })
		}),
	}
	flags := command.Flags()
	flags.StringVar(&filter.Who, "who", "", "only what the `token` of this name or ID did")
	flags.StringVar(&filter.Action, "action", "", "only actions with this `word` in them, such as provision")
	flags.StringVar(&filter.Kind, "kind", "", "only what named or touched this `kind`, such as secret or token")
	flags.StringVar((*string)(&filter.Outcome), "outcome", "", "only this `outcome`: done, unchanged, denied, refused, failed, started or unknown")
	flags.Var((*moment)(&filter.Since), "since", "only from this time on: how long ago, as in 2h or 7d, a date, or a date and time")
	flags.Var((*moment)(&filter.Until), "until", "only before this time")
	flags.IntVar(&limit, "limit", 100, "the `number` of latest entries to show, or 0 for all")
	completeFlag(command, "outcome", auditOutcomes...)
	completeFlag(command, "kind", auditKinds...)
	addFormatFlag(command, &output)
	return command
}

// moment is a flag's time, in the user's zone unless it has its own.
type moment time.Time

func (m *moment) String() string { return localTime(time.Time(*m)) }
func (m *moment) Type() string   { return "time" }

func (m *moment) Set(text string) error {
	if ago, err := span.Parse(text); err == nil {
		*m = moment(time.Now().Add(-ago))
		return nil
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02 15:04", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if at, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			*m = moment(at)
			return nil
		}
	}
	return errors.New(`want how long ago, as in 2h or 7d, or a time such as 2026-03-01 or "2026-03-01 14:30"`)
}

func printAudit(command *cobra.Command, entries []api.AuditEntry) {
	if len(entries) == 0 {
		command.PrintErrln("no entries found")
		return
	}
	rows := [][]string{{"TIME", "WHO", "FROM", "ACTION", "OUTCOME", "WHAT"}}
	for _, entry := range entries {
		outcome, what := string(entry.Outcome), cmp.Or(wording.Touched(entry.Touched), strings.Replace(entry.Request, " /api/v1/", " /", 1), entry.Name)
		if entry.Status != 0 && entry.Status != http.StatusForbidden {
			outcome += fmt.Sprintf(" (%d)", entry.Status)
		}
		if entry.Selector != "" {
			what += " [-l " + entry.Selector + "]"
		}
		rows = append(rows, []string{localTime(entry.Time), entry.Who, entry.Address, entry.Action, outcome, what})
	}
	printTable(command.OutOrStdout(), rows)
}
