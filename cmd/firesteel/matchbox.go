package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"
	"github.com/spf13/cobra"

	"github.com/firesteel/firesteel/internal/version"
	"github.com/firesteel/firesteel/server"
)

// matchboxName is the command, and also the name under which the program is that command.
const matchboxName = "matchbox"

// arguments is the command line for cobra, which would take the value in -data-path certs for a command.
func arguments(line []string) []string {
	args := line[1:]
	if filepath.Base(line[0]) == matchboxName {
		args = append([]string{matchboxName}, args...)
	}
	if len(args) < 2 || args[0] != matchboxName {
		return args
	} else if args[1] != "certs" {
		return slices.Concat([]string{matchboxName, "--"}, args[1:])
	}
	for i, arg := range args { // one dash will do there too
		if len(arg) > 2 && arg[0] == '-' && arg[1] != '-' {
			args[i] = "-" + arg
		}
	}
	return args
}

// matchboxSettings is all that Matchbox's flags set.
type matchboxSettings struct {
	folder   server.MatchboxConfig
	listener server.MatchboxListener
	logLevel string
	version  bool
}

// flags uses Go's own syntax, as Matchbox does: one dash or two.
func (s *matchboxSettings) flags() *flag.FlagSet {
	flags := flag.NewFlagSet(matchboxName, flag.ContinueOnError)
	flags.StringVar(&s.listener.Address, "address", "127.0.0.1:8080", "the `address` for HTTP")
	flags.StringVar(&s.folder.DataPath, "data-path", "/var/lib/matchbox", "the `folder` of groups, profiles and templates")
	flags.StringVar(&s.folder.AssetsPath, "assets-path", "/var/lib/matchbox/assets", "the `folder` that is served under /assets/; empty for none")
	flags.StringVar(&s.logLevel, "log-level", "info", "the lowest `level` to log: debug, info, warn or error")
	flags.BoolVar(&s.listener.TLS, "web-ssl", false, "serve HTTPS in place of HTTP")
	flags.StringVar(&s.listener.CertFile, "web-cert-file", "/etc/matchbox/ssl/server.crt", "the certificate's `file` for HTTPS")
	flags.StringVar(&s.listener.KeyFile, "web-key-file", "/etc/matchbox/ssl/server.key", "the key's `file` for HTTPS")
	flags.BoolVar(&s.version, "version", false, "print the version")
	flags.Bool("yes", false, "has no effect here")
	addFolderFlags(&s.folder, flags.StringVar)
	return flags
}

// addFolderFlags defines the flags that serve has too, under a prefix.
func addFolderFlags(config *server.MatchboxConfig, define func(value *string, name, fallback, usage string)) {
	define(&config.RPCAddress, "rpc-address", "", "the `address` for Matchbox's gRPC, such as 0.0.0.0:8081 (default none)")
	define(&config.CertFile, "cert-file", "/etc/matchbox/server.crt", "the certificate's `file` for gRPC")
	define(&config.KeyFile, "key-file", "/etc/matchbox/server.key", "the key's `file` for gRPC")
	define(&config.CAFile, "ca-file", "/etc/matchbox/ca.crt", "the `file` of the CAs that gRPC clients' certificates must chain to")
	define(&config.KeyRingPath, "key-ring-path", "", "the `file` of an OpenPGP secret key for .sig and .asc, unlocked by MATCHBOX_PASSPHRASE")
	config.Passphrase = os.Getenv("MATCHBOX_PASSPHRASE")
}

// parse reads the variables, and then args over them.
func (s *matchboxSettings) parse(args []string) error {
	flags := s.flags()
	flags.SetOutput(io.Discard)
	err := flags.Parse(args)
	given := map[string]bool{"version": true} // an image may well set MATCHBOX_VERSION to its own
	flags.Visit(func(f *flag.Flag) { given[f.Name] = true })
	flags.VisitAll(func(f *flag.Flag) {
		variable := "MATCHBOX_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
		if value := os.Getenv(variable); value != "" && !given[f.Name] && err == nil && f.Value.Set(value) != nil {
			err = fmt.Errorf("%s: %q is neither true nor false", variable, value)
		}
	})
	if err == nil && flags.NArg() > 0 {
		// Matchbox passes over it, and over every flag that follows.
		fmt.Fprintf(os.Stderr, "warning: %q and all that follows it has no effect; write a switch as -web-ssl=true\n", flags.Arg(0))
	}
	return err
}

var matchboxLevels = map[string]slog.Level{
	"trace": slog.LevelDebug, "debug": slog.LevelDebug, "info": slog.LevelInfo, "notice": slog.LevelInfo, "warn": slog.LevelWarn, "warning": slog.LevelWarn,
	"error": slog.LevelError, "critical": slog.LevelError, "fatal": slog.LevelError, "panic": slog.LevelError,
}

func newMatchboxCommand() *cobra.Command {
	var usage strings.Builder
	defaults := new(matchboxSettings).flags()
	defaults.SetOutput(&usage)
	defaults.PrintDefaults()
	command := &cobra.Command{
		Use:   matchboxName + " [-FLAG VALUE]...",
		Short: "Run in the place of Matchbox, with its flags, folder, routes and gRPC",
		Long: `Run in the place of Matchbox, with its flags, folder, routes and gRPC, and nothing else. So does this
program when it is started under the name matchbox. For DHCP and TFTP too, use serve --matchbox-dir.

Each flag is also a variable, such as MATCHBOX_RPC_ADDRESS. A flag wins over its variable.

` + strings.ReplaceAll(usage.String(), "\t", "    "),
		DisableFlagParsing: true, DisableFlagsInUseLine: true, Args: cobra.ArbitraryArgs,
		RunE: runMatchbox,
	}
	command.SetUsageTemplate("To make the certificates for gRPC, see `firesteel matchbox certs --help`.\n")
	command.AddCommand(newCertsCommand())
	return command
}

func runMatchbox(command *cobra.Command, args []string) error {
	if len(args) > 0 && args[0] == "--" {
		args = args[1:]
	}
	var settings matchboxSettings
	if err := settings.parse(args); errors.Is(err, flag.ErrHelp) {
		return command.Help()
	} else if err != nil {
		return fmt.Errorf("%w; see `firesteel matchbox -help`", err)
	}
	if settings.version {
		fmt.Fprintf(command.OutOrStdout(), "firesteel %s, in the place of Matchbox v0.11\n", version.String())
		return nil
	}
	level, ok := matchboxLevels[strings.ToLower(settings.logLevel)]
	if !ok {
		return fmt.Errorf("-log-level %q: use debug, info, warn or error", settings.logLevel)
	}
	log := slog.New(slog.NewTextHandler(command.ErrOrStderr(), &slog.HandlerOptions{Level: level}))
	return server.ServeMatchbox(command.Context(), settings.folder, settings.listener, log, func() { notifySystemd(log, daemon.SdNotifyReady) })
}

func newCertsCommand() *cobra.Command {
	var folder string
	var days int
	command := &cobra.Command{
		Use:   "certs HOST...",
		Short: "Make the CA, server and client files for gRPC",
		Long: `Make ca, server and client .crt and .key for gRPC. Each HOST is a name or an address that clients dial.

No file is replaced. To renew a pair, delete it and run this again: the CA that is there signs the new one.`,
		Example: "  firesteel matchbox certs matchbox.example.test 192.0.2.10 --dir /etc/matchbox",
		Args:    takes(1, 100),
		RunE: func(command *cobra.Command, hosts []string) error {
			if days < 1 || days > 36_500 {
				return errors.New("--days: use 1 to 36500")
			}
			written, err := server.MakeMatchboxCertificates(folder, hosts, time.Duration(days)*24*time.Hour)
			for _, path := range written {
				fmt.Fprintln(command.OutOrStdout(), "wrote "+printable(path))
			}
			return err
		},
	}
	command.SetUsageTemplate(new(cobra.Command).UsageTemplate())
	command.Flags().StringVar(&folder, "dir", ".", "the `folder` for the files")
	command.Flags().IntVar(&days, "days", 365, "the `number` of days that the server's and the client's last")
	return command
}
