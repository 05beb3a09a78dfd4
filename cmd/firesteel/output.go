package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/yamldoc"
)

// format is the value of -o.
type format string

const (
	asTable format = "table"
	asJSON  format = "json"
	asYAML  format = "yaml"
)

func addFormatFlag(command *cobra.Command, f *format) {
	*f = asTable
	command.Flags().VarP(f, "output", "o", "table, json or yaml")
	completeFlag(command, "output", string(asTable), string(asJSON), string(asYAML))
}

func (f *format) String() string { return string(*f) }
func (f *format) Type() string   { return "format" }

func (f *format) Set(name string) error {
	if !slices.Contains([]format{asTable, asJSON, asYAML}, format(name)) {
		return errors.New("use table, json or yaml")
	}
	*f = format(name)
	return nil
}

// print writes value as JSON or YAML, or else has table write it for people.
func (f *format) print(out io.Writer, value any, table func()) error {
	switch *f {
	case asJSON:
		encoder := json.NewEncoder(out)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		return encoder.Encode(value)
	case asYAML:
		text, err := yamldoc.Marshal(value)
		if err == nil {
			_, err = out.Write(text)
		}
		return err
	default:
		table()
		return nil
	}
}

// progress is where to tell of work under way, which must not mix with JSON or YAML.
func (f *format) progress(command *cobra.Command) io.Writer {
	if *f == asTable {
		return command.OutOrStdout()
	}
	return command.ErrOrStderr()
}

func printTable(out io.Writer, rows [][]string) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			if row[i] = printable(cell); cell == "" {
				row[i] = "-"
			}
		}
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	table.Flush()
}

// printable spells out control characters, so that text from a label or the boot network cannot drive the terminal.
func printable(text string) string {
	var shown strings.Builder
	for _, char := range text {
		if unicode.IsGraphic(char) {
			shown.WriteRune(char)
		} else {
			shown.WriteString(strings.Trim(strconv.QuoteRune(char), "'"))
		}
	}
	return shown.String()
}

func printableLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = printable(line)
	}
	return strings.Join(lines, "\n")
}

func yesOrNo(yes bool) string {
	if yes {
		return "yes"
	}
	return "no"
}

// listOf is items as the API lists them: never null.
func listOf[T any](items []T) api.List[T] { return api.List[T]{Items: append([]T{}, items...)} }
