package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/api/client"
)

func newAssetsCommand() *cobra.Command {
	return newGroup("assets", "Upload the files that are served under /assets/", newAssetsPutCommand())
}

// The line that sha256sum prints will do, as it does for install.sha256.
var digestPattern = regexp.MustCompile(`^(?i)\s*(?:sha256[:-])?([0-9a-f]{64})(?:\s.*)?\s*$`)

// digestFlag reads the value of --sha256, which is "" only if the flag was left out.
func digestFlag(command *cobra.Command, value string) (string, error) {
	if match := digestPattern.FindStringSubmatch(value); match != nil {
		return match[1], nil
	} else if command.Flags().Changed("sha256") {
		return "", fmt.Errorf("--sha256: %.80q is not 64 hex digits", value)
	}
	return "", nil
}

func newAssetsPutCommand() *cobra.Command {
	var digest string
	var output format
	command := &cobra.Command{
		Use:   "put FILE|- [NAME]",
		Short: "Upload a kernel, an image or any other file, and print its path for a profile",
		Long: `Upload a file of any size to the daemon's assets/, and print the path to use in a profile.

NAME may have slashes, and is by default the file's own. One that ends in / is a folder for the file.
A file of that name is replaced only once the new one is whole and on the disk.

A pipe that ends early looks like a short file, so give --sha256 with standard input.`,
		Example: "  firesteel assets put vmlinuz\n  firesteel assets put disk.raw.xz images/ --sha256 \"$(cat disk.raw.xz.sha256)\"",
		Args:    takes(1, 2),
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
			if len(args) == 0 {
				return nil, cobra.ShellCompDirectiveDefault
			}
			return nil, noFiles
		},
		RunE: withClient(func(command *cobra.Command, daemon *client.Client, args []string) error {
			digest, err := digestFlag(command, digest)
			if err != nil {
				return err
			}
			options := client.PutAssetOptions{SHA256: digest}
			name, err := assetName(args[0], strings.Join(args[1:], ""))
			if err != nil {
				return err
			}
			source := io.NopCloser(command.InOrStdin())
			if args[0] != "-" {
				if source, options.Size, err = openUpload(args[0]); err != nil {
					return err
				}
			}
			defer source.Close()
			asset, err := upload(command, daemon, name, source, options)
			if err != nil {
				return err
			}
			if asset.Bytes == 0 {
				command.PrintErrln("warning: the file is empty")
			}
			return output.print(command.OutOrStdout(), asset, func() { fmt.Fprintln(command.OutOrStdout(), "/assets/"+printable(asset.Name)) })
		}),
	}
	command.Flags().StringVar(&digest, "sha256", "", "store the file only if it has this `digest`")
	completeFlag(command, "sha256")
	addFormatFlag(command, &output)
	return command
}

// assetName is where file goes within assets/. Like a profile, name may spell out that folder.
func assetName(file, name string) (string, error) {
	if name = strings.TrimPrefix(name, "/"); name == "assets" {
		name = ""
	}
	if name = strings.TrimPrefix(name, "assets/"); name != "" && !strings.HasSuffix(name, "/") {
		return name, nil
	}
	if file == "-" {
		return "", errors.New("standard input has no name; give one, as in `firesteel assets put - images/disk.raw`")
	}
	return name + filepath.Base(file), nil
}

// openUpload gives a size of 0 for a pipe or a device.
func openUpload(path string) (_ io.ReadCloser, size int64, _ error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, 0, fmt.Errorf("cannot read %s: %w", path, errors.Unwrap(err))
	case info.IsDir():
		return nil, 0, fmt.Errorf("%s is a folder; upload its files one by one", path)
	case info.Mode().IsRegular():
		size = info.Size()
	}
	file, err := os.Open(path)
	return file, size, err
}

func upload(command *cobra.Command, daemon *client.Client, name string, content io.Reader, options client.PutAssetOptions) (api.Asset, error) {
	ctx := command.Context()
	source := &uploadSource{ctx: ctx, content: content, stream: options.Size == 0}
	var asset api.Asset
	done := make(chan error)
	go func() {
		var err error
		asset, err = daemon.PutAsset(ctx, name, source, options)
		done <- err
	}()
	meter := newMeter(command.ErrOrStderr())
	defer meter.close()
	for tick := time.Tick(100 * time.Millisecond); ; {
		select {
		case <-tick:
			meter.show(transfer{name: name, bytes: source.bytes.Load(), total: options.Size})
		case err := <-done:
			if err == nil {
				meter.show(transfer{name: name, bytes: asset.Bytes, total: asset.Bytes, end: "stored"})
			} else if ctx.Err() != nil {
				err = fmt.Errorf("stopped the upload; unless all of it had been sent, /assets/%s is as it was", name)
			}
			return asset, err
		}
	}
}

// uploadSource counts what is read.
type uploadSource struct {
	ctx     context.Context
	content io.Reader
	stream  bool
	bytes   atomic.Int64
}

func (s *uploadSource) Read(data []byte) (int, error) {
	n, err := s.content.Read(data)
	s.bytes.Add(int64(n))
	if s.stream && errors.Is(err, io.EOF) {
		// Ctrl-C also ends the program that feeds a pipe, and that end can be here before the signal.
		select {
		case <-s.ctx.Done():
			err = s.ctx.Err()
		case <-time.After(250 * time.Millisecond):
		}
	}
	return n, err
}
