// Package installscript writes install.sh, which runs in a vendor's live system, before and after its installer.
//
// The script keeps to POSIX sh, and to the programs that debian-installer's busybox has. Its own names start with _,
// which leaves the others to an entry's hooks.
package installscript

import (
	"cmp"
	_ "embed"
	"encoding/base64"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/survey"
)

var (
	//go:embed report.sh
	report string
	//go:embed disks.sh
	disks string
	//go:embed commands.sh
	commands string
)

// Script is install.sh for one attempt. All but Hooks is text, and never code.
type Script struct {
	ReportURL, Hostname, Hooks string
	OtherReportURLs            []string // for when that does not answer
	MAC                        api.MAC
	Release                    api.Release
	PublisherArch, URL, Origin string
	KernelArgs                 []string   // each one word, as iPXE passed it
	Ignition                   string     // for write_ignition; "" if there is none
	Files                      []api.File // for write_config, by Path, Mode and Content
	BeforeReboot               []string
	// Confidential is set where those commands may hold a Secret. Their text and output then stay on the machine.
	Confidential bool
}

// Text returns the script. It is one block, so that a shell runs nothing of a copy that was cut short.
func (s Script) Text() string {
	parts := []string{s.variables(), report, survey.Shell(), disks, commands, s.writers(), s.beforeReboot(), s.Hooks}
	for i, part := range parts {
		parts[i] = strings.TrimPrefix(part, "# shellcheck shell=sh\n\n")
	}
	return "#!/bin/sh\n{\n" + strings.Join(parts, "\n") + "\n\n_main \"$@\"\n}\n"
}

var notInTicket = regexp.MustCompile(`[^A-Za-z0-9_-]`)

func (s Script) variables() string {
	var text strings.Builder
	for _, variable := range [][2]string{
		{"HOSTNAME", s.Hostname}, {"MAC", s.MAC.String()}, {"ARCH", string(s.Release.Arch)}, {"KERNEL_ARGS", strings.Join(s.KernelArgs, " ")},
		{"OS_CHANNEL", s.Release.Channel}, {"OS_VERSION", s.Release.Version}, {"OS_ARCH", s.PublisherArch}, {"OS_URL", s.URL}, {"OS_ORIGIN", s.Origin},
	} {
		fmt.Fprintf(&text, "export FIRESTEEL_%s=%s\n", variable[0], quote(variable[1]))
	}
	fmt.Fprintf(&text, "_report_urls=%s\n", quote(strings.Join(append([]string{s.ReportURL}, s.OtherReportURLs...), " ")))
	fmt.Fprintf(&text, "_ticket_pattern=%s\n", quote(notInTicket.ReplaceAllString(path.Base(s.ReportURL), ".")))
	fmt.Fprintf(&text, "_confidential=%t\n", s.Confidential)
	return text.String() + "_machine='' # what comes before /dev, /proc, /run and /sys\n"
}

func (s Script) writers() string {
	var text strings.Builder
	text.WriteString("write_ignition() {\n")
	if s.Ignition == "" {
		text.WriteString("\tfail 'the hooks call write_ignition, but the config of this system is not Ignition'\n")
	} else {
		text.WriteString(writeFile(`"$1"`, "0600", s.Ignition))
	}
	text.WriteString("}\n\nwrite_config() {\n\t[ -d \"$1\" ] || fail \"write_config needs the folder that the new system is mounted on, and got '$1'\"\n")
	for _, file := range s.Files {
		text.WriteString(writeFile(`"$1"`+quote(file.Path), cmp.Or(file.Mode, "0644"), file.Content))
	}
	return text.String() + "}\n"
}

// writeFile uses base64, since a shell takes neither every byte nor an argument of any length.
func writeFile(pathWord, mode, content string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "\t_write_file %s %s <<'END.'\n", pathWord, quote(mode))
	for line := range slices.Chunk([]byte(content), 57) {
		text.WriteString(base64.StdEncoding.EncodeToString(line) + "\n")
	}
	return text.String() + "END.\n"
}

func (s Script) beforeReboot() string {
	var text strings.Builder
	text.WriteString("_before_reboot() {\n\t:\n")
	for i, command := range s.BeforeReboot {
		fmt.Fprintf(&text, "\t# shellcheck disable=SC1003,SC2016\n\t_run_command %d %s\n", i+1, quote(command))
	}
	return text.String() + "}\n"
}

// A shell would drop a zero byte, and so join what is on its two sides.
var inQuotes = strings.NewReplacer("'", `'\''`, "\x00", "\uFFFD")

func quote(text string) string { return "'" + inQuotes.Replace(text) + "'" }
