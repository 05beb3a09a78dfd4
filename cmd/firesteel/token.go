package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/api/client"
)

func newTokenCommand() *cobra.Command {
	return newGroup("token", "Make, list and revoke the API's tokens", newTokenCreateCommand(), newTokenListCommand(), newTokenRevokeCommand())
}

func newTokenCreateCommand() *cobra.Command {
	var request api.TokenRequest
	var output format
	command := &cobra.Command{
		Use:   "create NAME",
		Short: "Make a token, and show its secret once",
		Long: `Make a token, and show its secret once. Only the secret goes to standard output.

A viewer reads, but no secret. An operator also runs machines: power, console, provision and the like, and rollouts.
An admin also writes resources and files, and has the secrets, the tokens and the audit trail.`,
		Example:           "  firesteel token create on-call --role operator --expires 30d",
		Args:              takes(1, 1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: withClient(func(command *cobra.Command, daemon *client.Client, args []string) error {
			request.Name = args[0]
			token, err := daemon.CreateToken(command.Context(), request)
			if err != nil {
				return err
			}
			return output.print(command.OutOrStdout(), token, func() {
				command.PrintErrf("token %s has the role %s until %s; its secret, for FIRESTEEL_TOKEN, is shown only now:\n", token.Name, token.Role, localTime(token.Expires))
				fmt.Fprintln(command.OutOrStdout(), token.Secret)
			})
		}),
	}
	command.Flags().StringVar((*string)(&request.Role), "role", string(api.RoleViewer), "the `role`: viewer, operator or admin")
	command.Flags().StringVar(&request.Lifetime, "expires", "90d", "its `lifetime`, as in 12h or 30d, up to 3650d")
	completeFlag(command, "role", string(api.RoleViewer), string(api.RoleOperator), string(api.RoleAdmin))
	addFormatFlag(command, &output)
	return command
}

func newTokenListCommand() *cobra.Command {
	var output format
	command := &cobra.Command{
		Use: "list", Short: "List the tokens, those that have ended too", Args: takes(0, 0),
		RunE: withClient(func(command *cobra.Command, daemon *client.Client, _ []string) error {
			tokens, err := daemon.Tokens(command.Context())
			if err != nil {
				return err
			}
			return output.print(command.OutOrStdout(), listOf(tokens), func() { printTokens(command, tokens...) })
		}),
	}
	addFormatFlag(command, &output)
	return command
}

func newTokenRevokeCommand() *cobra.Command {
	var output format
	command := &cobra.Command{
		Use: "revoke NAME", Short: "End a token at once, with its logins and consoles", Args: takes(1, 1), ValidArgsFunction: completeActiveToken,
		RunE: withClient(func(command *cobra.Command, daemon *client.Client, args []string) error {
			revoked, err := daemon.RevokeToken(command.Context(), args[0])
			if err != nil {
				return err
			}
			return output.print(command.OutOrStdout(), listOf(revoked), func() {
				outcome := "revoked"
				if len(revoked) == 0 {
					outcome = "had already ended"
				}
				fmt.Fprintln(command.OutOrStdout(), "token", args[0], outcome)
			})
		}),
	}
	addFormatFlag(command, &output)
	return command
}

func completeActiveToken(command *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	if daemon, err := connect(command); err == nil && len(args) == 0 {
		tokens, _ := daemon.Tokens(command.Context()) // a shell has no place for an error
		for _, token := range tokens {
			if token.State == api.TokenActive && token.ID != "" {
				names = append(names, token.Name)
			}
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func newWhoAmICommand() *cobra.Command {
	var output format
	command := &cobra.Command{
		Use: "whoami", Short: "Show the name, role and expiry of the token in use", Args: takes(0, 0),
		RunE: withClient(func(command *cobra.Command, daemon *client.Client, _ []string) error {
			token, err := daemon.WhoAmI(command.Context())
			if err != nil {
				return err
			}
			return output.print(command.OutOrStdout(), token, func() { printTokens(command, token) })
		}),
	}
	addFormatFlag(command, &output)
	return command
}

func printTokens(command *cobra.Command, tokens ...api.Token) {
	rows := [][]string{{"NAME", "ROLE", "STATE", "EXPIRES", "CREATED", "BY", "ID"}}
	for _, token := range tokens {
		rows = append(rows, []string{token.Name, string(token.Role), string(token.State), localTime(token.Expires), localTime(token.Created), token.CreatedBy, token.ID})
	}
	printTable(command.OutOrStdout(), rows)
}

func localTime(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return at.Local().Format(time.DateTime)
}
