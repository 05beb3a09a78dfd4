package main

import (
	"flag"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/firesteel/firesteel/internal/promise"
	. "github.com/firesteel/firesteel/internal/testkit"
)

func TestPromisedCommands(t *testing.T) {
	t.Setenv("STATE_DIRECTORY", "BY-HOST") // in place of a default that depends on the host
	root := newRootCommand()
	root.InitDefaultCompletionCmd()
	root.InitDefaultVersionFlag()
	facts := commandFacts(root)
	new(matchboxSettings).flags().VisitAll(func(f *flag.Flag) { // which cobra does not see
		facts["firesteel matchbox -"+f.Name] = flagTraits(pflag.PFlagFromGoFlag(f))
	})
	facts.Hold(t, "testdata/promised/commands.txt", breaksCommands)
}

func commandFacts(root *cobra.Command) promise.Facts {
	facts := promise.Facts{}
	var add func(*cobra.Command)
	add = func(command *cobra.Command) {
		facts[command.CommandPath()] = promise.Traits{"aliases": promise.List(command.Aliases), "arguments": argumentCounts(command)}
		addFlag := func(f *pflag.Flag) { facts[command.CommandPath()+" --"+f.Name] = flagTraits(f) }
		command.InheritedFlags().VisitAll(addFlag)
		command.LocalFlags().VisitAll(addFlag)
		for _, child := range command.Commands() {
			add(child)
		}
	}
	add(root)
	return facts
}

// argumentCounts is how many arguments a command takes, as far as four.
func argumentCounts(command *cobra.Command) string {
	var counts []string
	for count := range 5 {
		if command.ValidateArgs(slices.Repeat([]string{"a"}, count)) == nil {
			counts = append(counts, strconv.Itoa(count))
		}
	}
	return promise.List(counts)
}

func flagTraits(f *pflag.Flag) promise.Traits {
	traits := promise.Traits{
		"type": f.Value.Type(), "short": f.Shorthand, "default": f.DefValue,
		"required": promise.List(f.Annotations[cobra.BashCompOneRequiredFlag]),
	}
	if f.Value.Type() != "bool" {
		traits["bare"] = f.NoOptDefVal
	}
	if parsed, ok := f.Value.(*parsedFlag); ok && parsed.isList {
		traits["type"] = "stringSlice"
	}
	return traits
}

func breaksCommands(c promise.Change, baseline promise.Facts) bool {
	switch c.Trait {
	case "required":
		command, _, _ := strings.Cut(c.Name, " --")
		return c.Now != "" && baseline[command] != nil
	case "aliases", "arguments", "short":
		return c.Shrinks()
	}
	return !c.New
}

func TestWhatBreaksACommand(t *testing.T) {
	sample := func(edit func(*cobra.Command)) promise.Facts {
		command := &cobra.Command{Use: "get", Aliases: []string{"list"}, Args: takes(1, 2)}
		command.Flags().StringP("output", "o", "table", "")
		command.Flags().Int("limit", 1, "")
		edit(command)
		return commandFacts(command)
	}
	baseline := sample(func(*cobra.Command) {}).String()
	for want, edit := range map[string]func(*cobra.Command){
		"": func(c *cobra.Command) {
			c.Aliases, c.Args, c.Flag("limit").Shorthand = []string{"list", "ls"}, takes(0, 3), "n"
			c.Flags().Bool("new", false, "")
			c.AddCommand(&cobra.Command{Use: "more"})
		},
		"get --limit: removed\nget --output: removed":   func(c *cobra.Command) { c.ResetFlags() },
		"get: aliases was list, and is unset":           func(c *cobra.Command) { c.Aliases = nil },
		"get: arguments was 1,2, and is 2":              func(c *cobra.Command) { c.Args = takes(2, 2) },
		"get --output: short was o, and is O":           func(c *cobra.Command) { c.Flag("output").Shorthand = "O" },
		"get --output: default was table, and is json":  func(c *cobra.Command) { c.Flag("output").DefValue = "json" },
		"get --output: type was string, and is int":     func(c *cobra.Command) { c.Flag("output").Value = c.Flag("limit").Value },
		"get --output: required was unset, and is true": func(c *cobra.Command) { Must(t, c.MarkFlagRequired("output")) },
	} {
		Equal(t, "the breaks", strings.Join(sample(edit).Breaks(baseline, breaksCommands), "\n"), want)
	}
}
