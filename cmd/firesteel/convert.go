package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/kubeone"
	"github.com/firesteel/firesteel/internal/manifest"
)

func newConvertCommand() *cobra.Command {
	var output string
	var addOn bool
	command := &cobra.Command{
		Use:   "convert FILE|-",
		Short: "Turn KubeOne's OperatingSystemProfiles into profiles",
		Long: `Turn each KubeOne OperatingSystemProfile in a file into a profile, on standard output. This needs no daemon.

All that is left out or changed is named on standard error. Read that before you apply the result.`,
		Example: "  firesteel convert osp-worker.yaml > worker.yaml",
		Args:    takes(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			if format(output) != asYAML && format(output) != asJSON {
				return fmt.Errorf("cannot print profiles as %q: use -o yaml or -o json", output)
			}
			files, err := manifest.ReadPaths(args, command.InOrStdin())
			if err != nil {
				return err
			}
			var converter kubeone.Converter
			if command.Flags().Changed("addon") {
				converter.AddOn = &addOn
			}
			for _, file := range files {
				if file.Name != args[0] && file.IsSheet() {
					continue // it only lies in the same folder
				}
				if err := converter.Read(file.Name, file.Data); err != nil {
					return err
				}
			}
			for _, note := range converter.Notes {
				fmt.Fprintln(command.ErrOrStderr(), "note:", printable(note.String()))
			}
			return printProfiles(command.OutOrStdout(), format(output), converter.Profiles)
		},
	}
	command.Flags().StringVarP(&output, "output", "o", string(asYAML), "the `format`: yaml or json")
	completeFlag(command, "output", string(asYAML), string(asJSON))
	command.Flags().BoolVar(&addOn, "addon", false, "the file is a KubeOne add-on, with its templates escaped (default: told from the templates)")
	return command
}

func printProfiles(out io.Writer, output format, profiles []*api.Profile) error {
	switch {
	case len(profiles) == 0:
		return errors.New("there is nothing to convert: the input has no OperatingSystemProfile")
	case len(profiles) > 1 && output == asJSON:
		return output.print(out, map[string]any{"items": profiles}, nil)
	}
	for i, profile := range profiles {
		if i > 0 {
			fmt.Fprintln(out, "---")
		}
		if err := output.print(out, profile, nil); err != nil {
			return err
		}
	}
	return nil
}
