package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/api/client"
	"github.com/firesteel/firesteel/internal/suggest"
)

func newPowerCommand() *cobra.Command {
	const status = "status"
	words := []string{string(api.SwitchOn), string(api.SwitchOff), string(api.SoftOff), string(api.Cycle), status}
	var output format
	command := &cobra.Command{
		Use:   "power MACHINE on|off|soft|cycle|status",
		Short: "Switch a machine on or off, or ask whether it is on",
		Long: `Switch a machine on or off through its BMC, and wait until that shows it.

off cuts the power, and soft asks the operating system to shut down. cycle switches on a machine that is off.`,
		Args:              takes(2, 2),
		ValidArgsFunction: completeMachineThen(words...),
		RunE: withClient(func(command *cobra.Command, daemon *client.Client, args []string) (err error) {
			var power api.Power
			switch {
			case !slices.Contains(words, args[1]) && slices.Contains(words, args[0]):
				return fmt.Errorf("the machine comes first: firesteel power %s %s", args[1], args[0])
			case !slices.Contains(words, args[1]):
				return errors.New(suggest.Unknown("action", args[1], words))
			case args[1] == status:
				power, err = daemon.Power(command.Context(), args[0])
			default:
				power, err = daemon.SetPower(command.Context(), args[0], api.PowerChange(args[1]))
			}
			if err != nil {
				return err
			}
			return output.print(command.OutOrStdout(), power, func() {
				if power.State == api.PowerUnknown {
					fmt.Fprintf(command.OutOrStdout(), "%s: unknown; Wake-on-LAN cannot tell, and a hook must print just on or off\n", power.Machine)
				} else {
					fmt.Fprintf(command.OutOrStdout(), "%s is %s\n", power.Machine, power.State)
				}
			})
		}),
	}
	addFormatFlag(command, &output)
	return command
}
