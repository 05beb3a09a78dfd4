package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/spf13/cobra"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/api/client"
	"github.com/firesteel/firesteel/internal/archive"
	"github.com/firesteel/firesteel/internal/durable"
	"github.com/firesteel/firesteel/internal/wording"
)

func newBackupCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "backup FILE|-",
		Short: "Save the running daemon's data folder, with the key to its Secrets",
		Long: `Save the running daemon's data folder as a tar archive of mode 0600, for "firesteel restore".
It holds the key to the Secrets and the admin's token, so guard it as you do those.

A FILE that ends in .gz or .zst is compressed. It is written only once all has arrived and passed its checksums.`,
		Example: "  sudo firesteel backup firesteel.tar\n  sudo firesteel backup --without assets,os firesteel.tar.zst",
		Args:    takes(1, 1),
	}
	leftOut := addWithoutFlag(command, "`folders` to leave out: assets, os, or both")
	command.RunE = withClient(func(command *cobra.Command, daemon *client.Client, args []string) error {
		without, err := leftOut()
		if err == nil {
			err = checkDestination(command, args[0])
		}
		if err != nil {
			return err
		}
		download, err := daemon.Backup(command.Context(), without...)
		if err != nil {
			return err
		}
		defer download.Close()
		if args[0] == "-" {
			_, err = copyBackup(command, command.OutOrStdout(), download)
			return err
		}
		var summary archive.Summary
		err = durable.Replace(args[0], func(file *os.File) error {
			out := compressorFor(args[0], file)
			summary, err = copyBackup(command, out, download)
			return errors.Join(err, out.Close())
		})
		if err != nil {
			return fmt.Errorf("%s was not written: %w", args[0], err)
		}
		fmt.Fprintf(command.OutOrStdout(), "saved %d files, %s, in %s\n", summary.Files, wording.Bytes(summary.Bytes), args[0])
		return nil
	})
	return command
}

func addWithoutFlag(command *cobra.Command, usage string) (read func() ([]api.BackupFolder, error)) {
	names := command.Flags().StringSlice("without", nil, usage)
	completeFlag(command, "without", string(api.BackupAssets), string(api.BackupOS))
	return func() (folders []api.BackupFolder, _ error) {
		for _, name := range *names {
			folder := api.BackupFolder(filepath.Clean(name))
			if folder != api.BackupAssets && folder != api.BackupOS {
				return nil, fmt.Errorf("--without %q: use assets, os, or assets,os", name)
			}
			folders = append(folders, folder)
		}
		return folders, nil
	}
}

// copyBackup fails unless what it has copied is a whole backup.
func copyBackup(command *cobra.Command, out io.Writer, download io.Reader) (archive.Summary, error) {
	saved := &watchedWriter{Writer: out}
	summary, err := archive.Read(io.TeeReader(download, saved), func(archive.Entry, io.Reader) error { return nil })
	switch {
	case saved.err != nil:
		return summary, saved.err
	case command.Context().Err() != nil:
		return summary, command.Context().Err()
	case err != nil:
		return summary, fmt.Errorf("%w; see the daemon's log, and try again", err)
	}
	for _, skipped := range summary.Skipped {
		command.PrintErrln(printable("warning: the backup lacks " + skipped))
	}
	return summary, nil
}

// watchedWriter keeps an error, such as a full disk, that would be taken for one of the download.
type watchedWriter struct {
	io.Writer
	err error
}

func (w *watchedWriter) Write(data []byte) (n int, _ error) {
	if w.err == nil {
		n, w.err = w.Writer.Write(data)
	}
	return n, w.err
}

func compressorFor(name string, out io.Writer) io.WriteCloser {
	switch filepath.Ext(name) {
	case ".gz", ".tgz":
		return gzip.NewWriter(out)
	case ".zst":
		compressor, _ := zstd.NewWriter(out) // only an option can fail
		return compressor
	}
	return uncompressed{out}
}

type uncompressed struct{ io.Writer }

func (uncompressed) Close() error { return nil }

// checkDestination lets a backup take the place only of nothing, of an empty file, or of an earlier backup.
func checkDestination(command *cobra.Command, path string) error {
	if _, atTerminal := terminal(command.OutOrStdout()); path == "-" && atTerminal {
		return errors.New("a backup is not written to a terminal; give a file's name, or a pipe")
	}
	if ending := filepath.Ext(path); ending == ".xz" || ending == ".bz2" || ending == ".zip" {
		return fmt.Errorf("%s: a backup is not written as %s; end the name in .tar, .tar.gz or .tar.zst", path, ending)
	}
	info, err := os.Stat(path)
	if path == "-" || errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if info.Mode().IsRegular() {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		if info.Size() == 0 || archive.Recognise(file) {
			return nil
		}
	}
	return fmt.Errorf("%s exists and is not a backup; give another name, or - for standard output", path)
}
