package main

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/firesteel/firesteel/api/client"
)

const leaveKey = 0x1d // Ctrl-]

func newConsoleCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "console MACHINE",
		Short: "Connect to a machine's serial port, by IPMI",
		Long: `Connect to a machine's serial port, by IPMI serial over LAN. Ctrl-] leaves.

Where the input is not a terminal, its end does not end the console; Ctrl-C does.`,
		Args:              takes(1, 1),
		ValidArgsFunction: completeMachineThen(),
		RunE: withClient(func(command *cobra.Command, daemon *client.Client, args []string) error {
			ctx, leave := context.WithCancel(command.Context())
			defer leave()
			port, err := daemon.Console(ctx, args[0])
			if err != nil {
				return err
			}
			defer port.Close()
			command.PrintErrf("connected to %s; Ctrl-] leaves\n", printable(args[0]))
			if descriptor, ok := terminal(command.InOrStdin()); ok {
				before, err := term.MakeRaw(descriptor)
				if err != nil {
					return err
				}
				defer func() { _ = term.Restore(descriptor, before) }() // nothing else could mend it
			}
			go func() {
				if sendKeys(port, command.InOrStdin()) {
					leave()
				}
			}()
			if _, err := io.Copy(command.OutOrStdout(), port); err != nil && ctx.Err() == nil {
				return fmt.Errorf("the console has ended: %w", err)
			}
			return nil
		}),
	}
}

// sendKeys reports whether it stopped at the key that leaves.
func sendKeys(port io.Writer, keyboard io.Reader) bool {
	buffer := make([]byte, 1024)
	for {
		n, readErr := keyboard.Read(buffer)
		keys, _, left := bytes.Cut(buffer[:n], []byte{leaveKey})
		var err error
		if len(keys) > 0 {
			_, err = port.Write(keys)
		}
		if left || err != nil || readErr != nil {
			return left
		}
	}
}
