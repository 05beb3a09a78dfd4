package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/api/client"
	"github.com/firesteel/firesteel/internal/suggest"
)

func kindNames() []string {
	var names []string
	for _, kind := range api.Kinds() {
		names = append(names, kind.Plural())
	}
	return names
}

func parseKind(name string) (api.Kind, error) {
	for _, kind := range api.Kinds() {
		if strings.EqualFold(name, kind.Singular()) || strings.EqualFold(name, kind.Plural()) {
			return kind, nil
		}
	}
	return "", errors.New(suggest.Unknown("kind", name, kindNames()))
}

func newGetCommand() *cobra.Command {
	var selectors []string
	var output format
	command := &cobra.Command{
		Use:               "get KIND [NAME]",
		Short:             "Show machines, profiles or secrets",
		Example:           "  firesteel get machines -l 'rack in (r1, r2)'\n  firesteel get profile worker -o yaml",
		Args:              takes(1, 2),
		ValidArgsFunction: completeKindAndName,
		RunE: withClient(func(command *cobra.Command, daemon *client.Client, args []string) error {
			kind, err := parseKind(args[0])
			if err != nil {
				return err
			}
			if len(args) == 1 {
				items, err := daemon.List(command.Context(), kind, strings.Join(selectors, ","))
				if err != nil {
					return err
				}
				return output.print(command.OutOrStdout(), api.List[api.Resource]{Items: items}, func() { printResources(command, kind, items) })
			}
			if len(selectors) > 0 {
				return errors.New("give a name or a selector, not both")
			}
			item, err := daemon.Get(command.Context(), kind, args[1])
			if err != nil {
				return err
			}
			return output.print(command.OutOrStdout(), item, func() { printResources(command, kind, []api.Resource{item}) })
		}),
	}
	command.Flags().StringArrayVarP(&selectors, "selector", "l", nil, "show only those whose labels match this `selector`; repeatable")
	addFormatFlag(command, &output)
	return command
}

var columns = map[api.Kind][]string{
	api.KindMachine: {"NAME", "MACS", "PROFILE", "PHASE", "LAST BOOT", "LABELS"},
	api.KindProfile: {"NAME", "REVISION", "BOOTS", "IGNITION", "INSTALLS", "LABELS"},
	api.KindSecret:  {"NAME", "REVISION", "KEYS", "LABELS"},
}

func printResources(command *cobra.Command, kind api.Kind, items []api.Resource) {
	if len(items) == 0 {
		command.PrintErrf("no %s found\n", kind.Plural())
		return
	}
	rows := [][]string{columns[kind]}
	for _, item := range items {
		meta := item.Metadata()
		var labels []string
		for _, key := range slices.Sorted(maps.Keys(meta.Labels)) {
			if _, isMachine := item.(*api.Machine); !isMachine || !strings.HasPrefix(key, "hardware/") { // too many for a table
				labels = append(labels, key+"="+meta.Labels[key])
			}
		}
		rows = append(rows, slices.Concat([]string{meta.Name}, cells(item), []string{strings.Join(labels, ",")}))
	}
	printTable(command.OutOrStdout(), rows)
	for _, item := range items {
		if machine, ok := item.(*api.Machine); ok && machine.Status.Reason+machine.Status.Warning != "" {
			command.PrintErrf("%s: %s\n", machine.Name, printable(cmp.Or(machine.Status.Warning, machine.Status.Reason)))
		}
	}
}

// phase adds, in brackets, what the phase does not tell.
func phase(machine *api.Machine) string {
	status := machine.Status
	var notes []string
	if attempt := status.Attempt; attempt != nil && attempt.Purpose == api.PurposeInstall {
		notes = append(notes, string(attempt.Stage))
	} else if attempt != nil {
		notes = append(notes, string(attempt.Purpose), string(attempt.Stage))
	} else if status.Pending != "" {
		notes = append(notes, string(status.Pending))
	}
	if status.Released {
		notes = append(notes, "released")
	}
	if machine.Protected {
		notes = append(notes, "protected")
	}
	if len(notes) == 0 {
		return string(status.Phase)
	}
	return string(status.Phase) + " (" + strings.Join(notes, ", ") + ")"
}

// cells is the columns between the name and the labels.
func cells(item api.Resource) []string {
	revision := strconv.FormatUint(item.Metadata().Revision, 10)
	switch item := item.(type) {
	case *api.Machine:
		lastBoot := ""
		if boot := item.Status.LastBoot; boot != nil {
			lastBoot = fmt.Sprintf("%s (%s), %s", boot.State, boot.Step, ago(boot.Time))
		}
		return []string{joinMACs(item.MACs), item.Profile, phase(item), lastBoot}
	case *api.Profile:
		boots, ignition, installs := "(agent)", "no", "no"
		if item.Boot != nil {
			boots = item.Boot.Kernel
		} else if item.Script != "" {
			boots = "(script)"
		}
		if item.Install != nil {
			installs = cmp.Or(item.Install.Image, "yes")
		}
		if item.Ignition != "" {
			ignition = "yes"
		}
		return []string{revision, boots, ignition, installs}
	case *api.Secret:
		return []string{revision, strings.Join(item.Status.Keys, ",")}
	}
	return nil
}

func joinMACs(macs []api.MAC) string {
	texts := make([]string, len(macs))
	for i, mac := range macs {
		texts[i] = mac.String()
	}
	return strings.Join(texts, ",")
}

func newDeleteCommand() *cobra.Command {
	var options client.DeleteOptions
	var output format
	command := &cobra.Command{
		Use:               "delete KIND NAME...",
		Short:             "Delete machines, or profiles or secrets that no machine uses",
		Args:              takes(2, math.MaxInt),
		ValidArgsFunction: completeKindAndName,
		RunE: withClient(func(command *cobra.Command, daemon *client.Client, args []string) error {
			kind, err := parseKind(args[0])
			if err != nil {
				return err
			}
			// All are looked up first, so that a mistyped name deletes none.
			result := api.Result{Changes: []api.Change{}}
			var found []*api.Meta
			for _, name := range args[1:] {
				item, err := daemon.Get(command.Context(), kind, name)
				if err != nil {
					return err
				}
				found = append(found, item.Metadata())
			}
			for _, meta := range found {
				var warnings []string
				if warnings, err = daemon.Delete(command.Context(), kind, meta.Name, options); err != nil {
					break
				}
				for _, warning := range warnings {
					result.Warnings = append(result.Warnings, api.Finding{Message: warning})
				}
				result.Changes = append(result.Changes, api.Change{Kind: kind, Name: meta.Name, Outcome: api.Deleted, Revision: meta.Revision})
			}
			return errors.Join(err, output.print(command.OutOrStdout(), result, func() { printResult(command, result) }))
		}),
	}
	command.Flags().BoolVar(&options.Force, "force", false, "delete a machine although it is provisioned, protected or at work; its BMC is not contacted")
	addFormatFlag(command, &output)
	return command
}
