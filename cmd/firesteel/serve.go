package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/coreos/go-systemd/v22/daemon"
	"github.com/spf13/cobra"

	"github.com/firesteel/firesteel/server"
)

func newServeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run the daemon: DHCP, TFTP, boot HTTP and the API",
		Long: `Run the daemon: DHCP, TFTP, boot HTTP and the API.

Each flag is also a variable, such as FIRESTEEL_DATA_DIR, and a key in the YAML file given by --config.
A flag wins over a variable, and a variable over the file. SIGHUP applies the --load files again.`,
		Example: "  firesteel serve --interface eth1 --load rack.yaml",
		Args:    takes(0, 0),
	}
	read := addServeFlags(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		config, err := read()
		if err != nil {
			return err
		}
		return serve(command.Context(), config)
	}
	return command
}

// addServeFlags gives command the daemon's flags. read completes them from the environment and the config file.
func addServeFlags(command *cobra.Command) (read func() (server.Config, error)) {
	config := server.DefaultConfig()
	var logLevel, logFormat string
	flags := command.Flags()
	flags.String("config", "", "a YAML `file` with these flags as its keys")
	flags.StringSliceVar(&config.Interfaces, "interface", nil, "the `name` of an interface for DHCP; repeatable (default all)")
	flags.StringVar(&config.Advertise, "advertise", "", "the IPv4 `address`, with a port if need be, that machines are told to use (default the one that each request arrived on)")
	flags.StringVar(&config.DHCP, "dhcp", config.DHCP, "the `mode` of DHCP: proxy beside the site's server, server to give addresses too, or off")
	networks := addNetworkFlags(flags)
	flags.StringVar(&config.TFTP, "tftp", config.TFTP, "the `address` for TFTP, or off")
	flags.IntVar(&config.TFTPBlockSize, "tftp-block-size", config.TFTPBlockSize, "the largest TFTP block, in `bytes`")
	flags.BoolVar(&config.TFTPSinglePort, "tftp-single-port", false, "do whole TFTP transfers from the listening port, for firewalls and NAT")
	flags.StringVar(&config.HTTP, "http", config.HTTP, "the `address` for boot files, or off")
	flags.Var(manyOf(&config.BootNetworks, server.ParseBootNetwork), "boot-network", "a network, as a `CIDR`, that may fetch boot files by HTTP and TFTP; repeatable (default any address)")
	flags.StringVar(&config.API, "api", config.API, "the `address` for the REST API and the web page, or off; off loopback it has TLS")
	flags.StringVar(&config.APICert, "api-cert", "", "the API's certificate and chain, a PEM `file` that is reloaded when it changes (default a generated one, off loopback)")
	flags.StringVar(&config.APIKey, "api-key", "", "the PEM `file` of that certificate's key")
	flags.StringVar(&config.RouterAdvert, "router-advert", config.RouterAdvert, "the `mode` for ending iPXE's 16 s wait for an IPv6 router on links that have none: auto or off")
	flags.StringSliceVar(&config.Loaders, "loader", nil, "`[FIRMWARE=]PATH`: a file in loaders/ to offer in place of iPXE, such as shimx64.efi; repeatable")
	flags.StringArrayVar(&config.Load, "load", nil, "a file or folder `path` to apply at start; repeatable")
	flags.BoolVar(&config.Discover, "discover", false, "boot each unknown machine into the agent once, which only reads its hardware")
	flags.StringSliceVar(&config.OSMirrors, "os-mirror", nil, "`NAME=URL`: a mirror in place of the publisher of a system in the catalogue; repeatable")
	flags.StringVar(&config.Webhook, "webhook", "", "a `URL` that is told of each change of a machine's phase")
	flags.StringVar(&config.WebhookKeyFile, "webhook-key-file", "", "a `file` with the key, in base64, that signs the webhook's messages")
	flags.StringVar(&config.HooksDir, "hooks-dir", "", "the `folder` of the programs that exec:// names (default hooks in the data folder)")
	flags.StringVar(&config.Matchbox.DataPath, "matchbox-dir", "", "a Matchbox data `folder`, served live to the machines that the inventory has no work for")
	flags.StringVar(&config.Matchbox.AssetsPath, "matchbox-assets-path", "", "the `folder` of its assets (default assets in it)")
	flags.BoolVar(&config.MatchboxAnswerAll, "matchbox-answer-all", false, "have DHCP answer every MAC, and not only those that a group or a machine names")
	addFolderFlags(&config.Matchbox, func(value *string, name, fallback, usage string) {
		flags.StringVar(value, "matchbox-"+name, fallback, usage)
	})
	addStoreFlags(flags, &config.Store)
	flags.StringVar(&logLevel, "log-level", "info", "the lowest `level` to log: debug, info, warn or error")
	flags.StringVar(&logFormat, "log-format", "text", "the log's `format`: text or json")
	completeFlag(command, "dhcp", "proxy", "server", server.Off)
	completeFlag(command, "router-advert", "auto", server.Off)
	completeFlag(command, "log-level", "debug", "info", "warn", "error")
	completeFlag(command, "log-format", "text", "json")
	return func() (_ server.Config, err error) {
		if err := fillFlags(flags, sections{networksKey: networks.readList}); err != nil {
			return config, err
		}
		if config.Log, err = newLogger(command.ErrOrStderr(), logLevel, logFormat); err != nil {
			return config, err
		}
		for _, stray := range strayVariables(flags) {
			config.Log.Warn(stray)
		}
		config.DataDir = command.Flag("data-dir").Value.String()
		config.DHCPNetworks, err = networks.networks()
		return config, err
	}
}

func newLogger(out io.Writer, levelName, format string) (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(levelName)) != nil {
		return nil, fmt.Errorf("--log-level %q: use debug, info, warn or error", levelName)
	}
	switch options := (&slog.HandlerOptions{Level: level}); format {
	case "text":
		return slog.New(slog.NewTextHandler(out, options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(out, options)), nil
	}
	return nil, fmt.Errorf("--log-format %q: use text or json", format)
}

func notifySystemd(log *slog.Logger, state string) {
	if _, err := daemon.SdNotify(false, state); err != nil {
		log.Warn("cannot notify systemd", "error", err)
	}
}

func serve(ctx context.Context, config server.Config) error {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	running, err := server.Open(ctx, config)
	if err != nil {
		return err
	}
	go paceCollector(ctx)
	notifySystemd(config.Log, daemon.SdNotifyReady)
	go func() {
		for {
			select {
			case <-hangups:
				if err := running.Load(ctx); err != nil {
					config.Log.Error("the --load files were refused, and the last good state is served", "error", err)
				} else {
					config.Log.Info("applied the --load files again")
				}
			case <-ctx.Done():
				notifySystemd(config.Log, daemon.SdNotifyStopping)
				return
			}
		}
	}()
	return running.Run(ctx)
}
