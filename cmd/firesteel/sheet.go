package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/sheet"
)

const asCSV format = "csv"

var errCSVIsForMachines = errors.New("-o csv is for machines; use table, json or yaml")

// getFormat is the -o of get, which alone can print a sheet.
type getFormat struct{ format }

func addGetFormatFlag(command *cobra.Command, f *getFormat) {
	f.format = asTable
	command.Flags().VarP(f, "output", "o", "table, json or yaml, or for machines csv")
	completeFlag(command, "output", string(asTable), string(asJSON), string(asYAML), string(asCSV))
}

func (f *getFormat) Set(name string) error {
	if format(name) == asCSV {
		f.format = asCSV
	} else if f.format.Set(name) != nil {
		return errors.New("use table, json or yaml, or for machines csv")
	}
	return nil
}

func printSheet(command *cobra.Command, items []api.Resource) error {
	machines, partial := make([]*api.Machine, len(items)), 0
	for i, item := range items {
		if machines[i] = item.(*api.Machine); !sheet.IsWhole(machines[i]) {
			partial++
		}
	}
	if partial > 0 {
		command.PrintErrf("note: %d of the machines have settings that no column holds, such as system or snippets; "+
			"an import leaves those as they are, and -o yaml prints them\n", partial)
	}
	return sheet.Write(command.OutOrStdout(), machines)
}
