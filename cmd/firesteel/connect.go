package main

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/api/client"
	"github.com/firesteel/firesteel/server"
)

// withClient makes a command's RunE from a function that needs the daemon.
func withClient(run func(*cobra.Command, *client.Client, []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		daemon, err := connect(command)
		if err != nil {
			return err
		}
		err = run(command, daemon, args)
		if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" {
			return fmt.Errorf("%w; start it with `firesteel serve`, or set FIRESTEEL_SERVER", err)
		}
		if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
			return fmt.Errorf("%w; if `firesteel fingerprint` prints the same on the daemon's host, set FIRESTEEL_FINGERPRINT to it, "+
				"or else set FIRESTEEL_CA to the file of its CA and dial a name that it has", err)
		}
		return err
	}
}

func connect(command *cobra.Command) (*client.Client, error) {
	trust, err := givenTrust()
	if err != nil {
		return nil, err
	}
	folder, given := localFolder(command), os.Getenv("FIRESTEEL_SERVER")
	local, err := server.ReadEndpoint(folder)
	if _, unreadable := errors.AsType[*fs.PathError](err); err != nil && !unreadable && given == "" {
		return nil, err
	}
	scheme := "http://"
	if trust != nil {
		scheme = "https://"
	}
	address := cmp.Or(given, local.URL, scheme+server.DefaultConfig().API)
	if trust != nil && strings.HasPrefix(strings.ToLower(given), "http://") {
		return nil, errors.New("FIRESTEEL_SERVER starts with http://, so no certificate would be checked; use https://, or unset FIRESTEEL_FINGERPRINT and FIRESTEEL_CA")
	}
	onThisHost, isLocalDaemon := locate(address, local)
	if trust == nil && isLocalDaemon {
		trust = []client.Option{client.WithFingerprint(local.Fingerprint)}
	}
	token := strings.TrimSpace(os.Getenv("FIRESTEEL_TOKEN"))
	var tokenErr error
	if token == "" && onThisHost {
		token, tokenErr = localToken(folder)
	} else if token == "" {
		tokenErr = errors.New("FIRESTEEL_SERVER is another host, so set FIRESTEEL_TOKEN to a token of that daemon's")
	}
	var told sync.Once
	daemon, err := client.New(address, token, append(trust, client.WithStaleNotice(func(cause string) {
		told.Do(func() { command.PrintErrln(printable("warning: " + cause)) })
	}))...)
	if err != nil {
		return nil, fmt.Errorf("FIRESTEEL_SERVER: %w", err)
	}
	return daemon, tokenErr
}

// givenTrust reads the pin or the CA that the user has set. It is nil without either.
func givenTrust() ([]client.Option, error) {
	switch pin, path := strings.TrimSpace(os.Getenv("FIRESTEEL_FINGERPRINT")), os.Getenv("FIRESTEEL_CA"); {
	case pin != "" && path != "":
		return nil, errors.New("FIRESTEEL_FINGERPRINT and FIRESTEEL_CA are both set; unset one")
	case pin != "":
		fingerprint, err := parseText[api.Fingerprint](pin)
		if err != nil {
			return nil, fmt.Errorf("FIRESTEEL_FINGERPRINT: %w, as `firesteel fingerprint` prints it on the daemon's host", err)
		}
		return []client.Option{client.WithFingerprint(fingerprint)}, nil
	case path != "":
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("FIRESTEEL_CA: %w; give the path of a file in PEM", err)
		}
		authorities := x509.NewCertPool()
		if !authorities.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("FIRESTEEL_CA: %s holds no certificate in PEM; `openssl x509 -inform der` converts one", path)
		}
		return []client.Option{client.WithAuthorities(authorities)}, nil
	}
	return nil, nil
}

// locate tells whether address is this host's, and whether it is where the data folder says that its daemon listens.
func locate(address string, local server.Endpoint) (onThisHost, isLocalDaemon bool) {
	dialled, err := url.Parse(address)
	own, ownErr := url.Parse(local.URL)
	if err != nil || ownErr != nil {
		return false, false
	}
	loopback := dialled.Hostname() == "localhost" || net.ParseIP(dialled.Hostname()).IsLoopback()
	isLocalDaemon = dialled.Scheme == own.Scheme && (dialled.Host == own.Host || (loopback && dialled.Port() == own.Port()))
	return loopback || isLocalDaemon, isLocalDaemon
}

// localFolder is the data folder that was named, or else this user's or, if only that has been used, the system's.
func localFolder(command *cobra.Command) string {
	flag := command.Flag("data-dir")
	if flag.Changed {
		return flag.Value.String()
	}
	if folder := os.Getenv(variableFor(flag.Name)); folder != "" {
		return folder
	}
	for _, folder := range []string{flag.Value.String(), systemDataDir} {
		if _, err := os.Stat(filepath.Join(folder, server.TokenFile)); !errors.Is(err, fs.ErrNotExist) {
			return folder
		}
	}
	return flag.Value.String()
}

// localToken reads the local daemon's token, which is never sent to another host.
func localToken(folder string) (string, error) {
	token, err := os.ReadFile(filepath.Join(folder, server.TokenFile))
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("there is no %s in %s; start the daemon with `firesteel serve`, pass its --data-dir, or set FIRESTEEL_TOKEN", server.TokenFile, folder)
	} else if err != nil {
		return "", fmt.Errorf("cannot read the token: %w; use sudo, or set FIRESTEEL_TOKEN", err)
	}
	return strings.TrimSpace(string(token)), nil
}
