package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/firesteel/firesteel/api/client"
	"github.com/firesteel/firesteel/internal/suggest"
)

func newRenderCommand() *cobra.Command {
	renderings := []string{"ipxe", "grub", "ignition", "user-data", "meta-data", "vendor-data", "network-config", "installer", "template"}
	var options client.RenderOptions
	var output format
	command := &cobra.Command{
		Use:   "render MACHINE ipxe|grub|ignition|user-data|installer [FILE]|template NAME",
		Short: "Print the script or the config that a machine gets",
		Long: `Print the script or the config that a machine gets, with any Secrets in it unless it is masked. This records no event.
Where no attempt is open, a config is shown as the next one would serve it.

meta-data, vendor-data and network-config are cloud-init's other files. installer is the answers for the installer
of an os, or another of its files, such as install.sh. template is one of the profile's templates.

The default is the text as it is served. With -o json or yaml a config is indented, and a script is one string.`,
		Args:              takes(2, 3),
		ValidArgsFunction: completeMachineThen(renderings...),
		RunE: withClient(func(command *cobra.Command, daemon *client.Client, args []string) error {
			if !slices.Contains(renderings, args[1]) {
				return errors.New(suggest.Unknown("rendering", args[1], renderings))
			}
			if options.File = strings.Join(args[2:], ""); args[1] != "installer" && (args[1] == "template") != (options.File != "") {
				return errors.New("usage: " + command.UseLine())
			}
			if options.Arch != "" && !slices.Contains(architectures, string(options.Arch)) {
				return errors.New(suggest.Unknown("architecture", string(options.Arch), architectures))
			}
			text, err := daemon.Render(command.Context(), args[0], args[1], options)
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
	command.Flags().StringVar((*string)(&options.Arch), "arch", "", "the `architecture` to render for: amd64 or arm64 (default the machine's, or else amd64)")
	command.Flags().BoolVar(&options.Provisioning, "provisioning", false, "for ipxe and grub: the script that provision would give a machine that is now sent to its disk")
	command.Flags().BoolVar(&options.Masked, "masked", false, "put placeholders in the place of Secrets, a cluster's keys and the ticket; always so below the role admin")
	completeFlag(command, "arch", architectures...)
	addFormatFlag(command, &output)
	return command
}
