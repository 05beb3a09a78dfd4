package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/firesteel/firesteel/internal/version"
)

// newManCommand is for the packages. cobra's own generator would take our plain help for Markdown.
func newManCommand() *cobra.Command {
	return &cobra.Command{
		Use: "man FOLDER", Short: "Write a man page for each command", Hidden: true, Args: takes(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			command.Flag("data-dir").DefValue = systemDataDir // and not that of whoever builds
			return writeManPages(command.Root(), args[0])
		},
	}
}

func writeManPages(command *cobra.Command, folder string) error {
	for _, child := range shownCommands(command) {
		if err := writeManPages(child, folder); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(folder, manName(command)+".1"), []byte(manPage(command)), 0o644)
}

func shownCommands(parent *cobra.Command) []*cobra.Command {
	return slices.DeleteFunc(slices.Clone(parent.Commands()), func(child *cobra.Command) bool { return !child.IsAvailableCommand() })
}

func manName(command *cobra.Command) string {
	return strings.ReplaceAll(command.CommandPath(), " ", "-")
}

const manFiles = `.SH FILES
.TP
.I /etc/firesteel/config.yaml
The service's settings; see
.BR firesteel\-serve (1).
.TP
.I /var/lib/firesteel
The service's data, which outlasts the package.
.TP
.I /usr/share/doc/firesteel
The manual, and examples.
`

func manPage(command *cobra.Command) string {
	var page strings.Builder
	name, usage := roff(manName(command)), command.UseLine()
	if command.HasSubCommands() {
		usage = command.CommandPath() + " COMMAND"
	}
	fmt.Fprintf(&page, ".TH %s 1 \"\" \"firesteel %s\" \"firesteel manual\"\n.nh\n.ad l\n", strings.ToUpper(name), roff(version.String()))
	fmt.Fprintf(&page, ".SH NAME\n%s \\- %s\n.SH SYNOPSIS\n%s\n.SH DESCRIPTION\n", name, roff(command.Short), roff(usage))
	for paragraph := range strings.SplitSeq(cmp.Or(command.Long, command.Short+"."), "\n\n") {
		fmt.Fprintf(&page, ".PP\n%s\n", roff(paragraph))
	}
	if command.HasAvailableSubCommands() {
		page.WriteString(".SH COMMANDS\n")
	}
	for _, child := range shownCommands(command) {
		fmt.Fprintf(&page, ".TP\n.BR %s (1)\n%s\n", roff(manName(child)), roff(child.Short))
	}
	page.WriteString(".SH OPTIONS\n")
	for _, flags := range []*pflag.FlagSet{command.LocalFlags(), command.InheritedFlags()} {
		flags.VisitAll(func(flag *pflag.Flag) { page.WriteString(manOption(flag)) })
	}
	if command.Example != "" {
		fmt.Fprintf(&page, ".SH EXAMPLES\n%s\n", roff(command.Example))
	}
	if command.HasParent() {
		fmt.Fprintf(&page, ".SH SEE ALSO\n.BR %s (1)\n", roff(manName(command.Parent())))
	} else {
		page.WriteString(manFiles)
	}
	return page.String()
}

func manOption(flag *pflag.Flag) string {
	if flag.Hidden {
		return ""
	}
	names := "--" + flag.Name
	if flag.Shorthand != "" {
		names = "-" + flag.Shorthand + ", " + names
	}
	value, usage := pflag.UnquoteUsage(flag)
	if !slices.Contains([]string{"", "false", "0", "0s", "[]"}, flag.DefValue) {
		usage += " (default " + flag.DefValue + ")"
	}
	return fmt.Sprintf(".TP\n\\fB%s\\fR \\fI%s\\fR\n%s\n", roff(names), roff(value), roff(usage))
}

var roffEscapes = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "~", `\(ti`, "^", `\(ha`, "\n.", "\n\\&.")

// roff keeps text as it is, also for copying into a shell. An indented line stays a line of its own.
func roff(text string) string { return roffEscapes.Replace("\n" + strings.TrimRight(text, "\n"))[1:] }
