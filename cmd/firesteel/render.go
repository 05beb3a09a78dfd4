package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/api/client"
	"github.com/firesteel/firesteel/internal/suggest"
)

func newRenderCommand() *cobra.Command {
	renderings := []string{"ipxe", "ignition", "user-data"}
	var arch string
	var output format
	command := &cobra.Command{
		Use:   "render MACHINE ipxe|ignition|user-data",
		Short: "Print the script or the config that a machine gets",
		Long: `Print the script or the config that a machine gets, with any Secrets in it. This records no event.
Where no attempt is open, a config is shown as the next one would serve it.

The default is the text as it is served. With -o json or yaml a config is indented, and a script is one string.`,
		Args:              takes(2, 2),
		ValidArgsFunction: completeMachineThen(renderings...),
		RunE: withClient(func(command *cobra.Command, daemon *client.Client, args []string) error {
			if !slices.Contains(renderings, args[1]) {
				return errors.New(suggest.Unknown("rendering", args[1], renderings))
			}
			text, err := daemon.Render(command.Context(), args[0], args[1], api.Arch(arch))
			if err != nil {
				return err
			}
			out := command.OutOrStdout()
			switch {
			case output == asTable:
				_, err = out.Write(append(bytes.TrimSuffix(text, []byte("\n")), '\n'))
				return err
			case args[1] == "ignition":
				return output.print(out, json.RawMessage(text), nil)
			}
			return output.print(out, string(text), nil)
		}),
	}
	command.Flags().StringVar(&arch, "arch", string(api.AMD64), "the `architecture` that templates see: amd64 or arm64")
	completeFlag(command, "arch", string(api.AMD64), string(api.ARM64))
	addFormatFlag(command, &output)
	return command
}
