package main

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/api/client"
)

const noFiles = cobra.ShellCompDirectiveNoFileComp

func completeFlag(command *cobra.Command, flag string, values ...string) {
	cobra.CheckErr(command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, noFiles)))
}

// ask calls the daemon, and has nothing to offer if that fails or is slow.
func ask[T any](command *cobra.Command, call func(*client.Client, context.Context) (T, error)) (answer T) {
	if daemon, err := connect(command); err == nil {
		ctx, cancel := context.WithTimeout(command.Context(), 3*time.Second)
		defer cancel()
		answer, _ = call(daemon, ctx)
	}
	return answer
}

func storedNames(command *cobra.Command, kind api.Kind, prefix string) []string {
	items := ask(command, func(daemon *client.Client, ctx context.Context) ([]api.Resource, error) {
		return daemon.List(ctx, kind, "")
	})
	var names []string
	for _, item := range items {
		if name := item.Metadata().Name; strings.HasPrefix(name, prefix) {
			names = append(names, name)
		}
	}
	return names
}

func completeNames(kind api.Kind) cobra.CompletionFunc {
	return func(command *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
		return storedNames(command, kind, prefix), noFiles
	}
}

// completeOneName completes the only argument.
func completeOneName(kind api.Kind) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, noFiles
		}
		return storedNames(command, kind, prefix), noFiles
	}
}

func completePoolThenMachines(command *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	if len(args) == 0 {
		return storedNames(command, api.KindPool, prefix), noFiles
	}
	var names []string
	for _, member := range ask(command, func(daemon *client.Client, ctx context.Context) (api.Rollout, error) {
		return daemon.Rollout(ctx, args[0])
	}).Machines {
		if strings.HasPrefix(member.Machine, prefix) && !slices.Contains(args[1:], member.Machine) {
			names = append(names, member.Machine)
		}
	}
	return names, noFiles
}

func completeKindAndName(command *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	switch isGet := command.Name() == "get"; {
	case len(args) == 0 && isGet:
		return append(kindNames(), leasesName), noFiles
	case len(args) == 0:
		return kindNames(), noFiles
	case isGet && namesLeases(args[0]):
		return storedNames(command, api.KindMachine, prefix), noFiles
	}
	kind, err := parseKind(args[0])
	if err != nil {
		return nil, noFiles
	}
	return storedNames(command, kind, prefix), noFiles
}

// completeMachineThen completes a machine's name, and then one of words.
func completeMachineThen(words ...string) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		switch len(args) {
		case 0:
			return storedNames(command, api.KindMachine, prefix), noFiles
		case 1:
			return words, noFiles
		}
		return nil, noFiles
	}
}

func completeProfiles(command *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	return storedNames(command, api.KindProfile, prefix), noFiles
}

// completeProfileThenRevisions completes a profile's name, and then up to count of its revisions.
func completeProfileThenRevisions(count int) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		switch {
		case len(args) == 0:
			return completeProfiles(command, args, prefix)
		case len(args) <= count:
			return completeRevision(command, args[0])
		}
		return nil, noFiles
	}
}

func completeRevision(command *cobra.Command, profile string) ([]string, cobra.ShellCompDirective) {
	var numbers []string
	for _, revision := range ask(command, func(daemon *client.Client, ctx context.Context) ([]api.Revision, error) {
		return daemon.Revisions(ctx, profile)
	}) {
		numbers = append(numbers, strconv.FormatUint(revision.Revision, 10))
	}
	return numbers, noFiles | cobra.ShellCompDirectiveKeepOrder
}

func completeOSName(command *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	var names []string
	if len(args) == 0 {
		for _, entry := range ask(command, (*client.Client).ListOS).Catalogue {
			names = append(names, cobra.CompletionWithDesc(entry.Name, printable(entry.Title)))
		}
	}
	return names, noFiles
}

func completeChannel(command *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	for _, entry := range ask(command, (*client.Client).ListOS).Catalogue {
		if len(args) > 0 && entry.Name == args[0] {
			return entry.Channels, noFiles
		}
	}
	return nil, noFiles
}
