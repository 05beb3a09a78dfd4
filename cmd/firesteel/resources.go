package main

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/api/client"
	"github.com/firesteel/firesteel/internal/suggest"
	"github.com/firesteel/firesteel/internal/wording"
)

func kindNames() []string {
	var names []string
	for _, kind := range api.Kinds() {
		names = append(names, kind.Plural())
	}
	return names
}

// parseKind suggests the others too, which the command takes beside the kinds.
func parseKind(name string, others ...string) (api.Kind, error) {
	for _, kind := range api.Kinds() {
		if strings.EqualFold(name, kind.Singular()) || strings.EqualFold(name, kind.Plural()) {
			return kind, nil
		}
	}
	return "", errors.New(suggest.Unknown("kind", name, append(kindNames(), others...)))
}

type getFlags struct {
	selectors []string
	outdated  bool
	revision  revision
}

func newGetCommand() *cobra.Command {
	var flags getFlags
	var output getFormat
	command := &cobra.Command{
		Use:   "get KIND [NAME]",
		Short: "Show machines, profiles, pools, clusters, secrets or leases",
		Example: "  firesteel get machines -l 'rack in (r1, r2)'\n  firesteel get machines --outdated\n  firesteel get machines -o csv > rack.csv\n" +
			"  firesteel get profile worker -o yaml\n  firesteel get profile worker --revision 2 -o yaml\n  firesteel get leases node1",
		Args:              takes(1, 2),
		ValidArgsFunction: completeKindAndName,
		RunE: withClient(func(command *cobra.Command, daemon *client.Client, args []string) error {
			kind, err := parseKind(args[0], leasesName)
			switch {
			case err != nil && !namesLeases(args[0]):
				return err
			case output.format == asCSV && kind != api.KindMachine:
				return errCSVIsForMachines
			case namesLeases(args[0]):
				return getLeases(command, daemon, flags, output.format, args[1:])
			}
			if err := flags.check(kind, len(args) == 2); err != nil {
				return err
			}
			items, err := flags.find(command.Context(), daemon, kind, args[1:])
			if err != nil {
				return err
			}
			if output.format == asCSV {
				return printSheet(command, items)
			}
			var value any = listOf(items)
			if len(args) == 2 {
				value = items[0]
			}
			return output.print(command.OutOrStdout(), value, func() {
				if len(items) == 0 && flags.outdated {
					command.PrintErrln("no outdated machines found")
					return
				}
				fillInChannels(command, items)
				printResources(command, kind, items)
			})
		}),
	}
	command.Flags().StringArrayVarP(&flags.selectors, "selector", "l", nil, "show only those whose labels match this `selector`; repeatable")
	command.Flags().BoolVar(&flags.outdated, "outdated", false, "show only the machines that run an old revision, or another profile than their own")
	command.Flags().Var(&flags.revision, "revision", "show a profile as it was in this revision")
	cobra.CheckErr(command.RegisterFlagCompletionFunc("revision", func(command *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		if len(args) != 2 {
			return nil, noFiles
		}
		return completeRevision(command, args[1])
	}))
	addGetFormatFlag(command, &output)
	return command
}

func (f getFlags) check(kind api.Kind, named bool) error {
	switch {
	case named && len(f.selectors) > 0:
		return errors.New("give a name or a selector, not both")
	case f.outdated && (named || kind != api.KindMachine):
		return errors.New("--outdated is for a list of machines, as in `firesteel get machines --outdated`")
	case f.revision != 0 && (!named || kind != api.KindProfile):
		return errors.New("--revision is for one profile, as in `firesteel get profile worker --revision 2`")
	}
	return nil
}

func (f getFlags) find(ctx context.Context, daemon *client.Client, kind api.Kind, names []string) ([]api.Resource, error) {
	switch {
	case f.revision != 0:
		profile, err := daemon.Revision(ctx, names[0], uint64(f.revision))
		return []api.Resource{profile}, err
	case len(names) > 0:
		item, err := daemon.Get(ctx, kind, names[0])
		return []api.Resource{item}, err
	}
	items, err := daemon.List(ctx, kind, strings.Join(f.selectors, ","))
	if f.outdated {
		items = slices.DeleteFunc(items, func(item api.Resource) bool { return wording.Outdated(item.(*api.Machine)) == "" })
	}
	return items, err
}

func newDeleteCommand() *cobra.Command {
	var options client.DeleteOptions
	var output format
	command := &cobra.Command{
		Use:   "delete KIND NAME...",
		Short: "Delete machines, pools or clusters, or profiles or secrets that nothing uses",
		Long: `Delete machines, pools or clusters, or profiles or secrets that nothing uses.

A pool's machines are released, and not wiped. A cluster's pools and keys are deleted with it. It names the machines and asks first.

"delete lease ADDRESS" frees an address whose client has gone, such as a card that was replaced.`,
		Args:              takes(2, math.MaxInt),
		ValidArgsFunction: completeKindAndName,
		RunE: withClient(func(command *cobra.Command, daemon *client.Client, args []string) error {
			if namesLeases(args[0]) {
				return deleteLeases(command, daemon, output, args[1:])
			}
			kind, err := parseKind(args[0], leasesName)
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
				if warnings, err = deleteOne(command, daemon, meta, options); err != nil {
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

// deleteOne tries without confirming even after --yes, since only the refusal names the machines.
func deleteOne(command *cobra.Command, daemon *client.Client, meta *api.Meta, options client.DeleteOptions) (warnings []string, err error) {
	if warnings, err = daemon.Delete(command.Context(), meta.Kind, meta.Name, options); err == nil {
		return warnings, nil
	}
	if options.Plan, err = agreeToRefusal(command, err); err != nil {
		return nil, err
	}
	options.Confirm = true
	return daemon.Delete(command.Context(), meta.Kind, meta.Name, options)
}
