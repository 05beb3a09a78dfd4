package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/firesteel/firesteel/internal/loaderset"
)

// A download may take any time, as long as it moves.
const downloadStallLimit = time.Minute

func readLoaderSource(command *cobra.Command, from string) ([]byte, error) {
	if from == "" {
		return nil, errors.New("--from is empty; give a URL or a file, or leave it out")
	} else if !strings.Contains(from, "://") {
		if info, err := os.Stat(from); err == nil && info.IsDir() {
			return nil, fmt.Errorf("%s is a folder; name the release's ipxeboot.tar.gz itself", from)
		}
		return readLoaderFile(from)
	}
	address, err := url.Parse(from)
	if err != nil || address.Host == "" || (address.Scheme != "https" && address.Scheme != "http") {
		return nil, errors.New("--from takes an https:// or http:// URL, or a file's path")
	}
	meter := newMeter(command.ErrOrStderr())
	defer meter.close()
	data, err := download(command.Context(), http.DefaultClient, from, meter)
	if err == nil {
		return data, nil
	}
	advice := "check the URL and " + strings.ToUpper(address.Scheme) + "_PROXY, or bring the file here and name it with --from"
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		advice = "check this host's clock, or name the site's authority in SSL_CERT_FILE"
	}
	address.User, address.RawQuery = nil, "" // either may hold a token
	return nil, fmt.Errorf("cannot get %s: %w; %s", address, err, advice)
}

// download follows any redirect, since it is the digest that is trusted.
func download(ctx context.Context, web *http.Client, address string, meter meter) ([]byte, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(downloadStallLimit, func() { cancel(fmt.Errorf("nothing came for %.0f s", downloadStallLimit.Seconds())) })
	defer stall.Stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	// Some servers call a .gz file compressed, and it would arrive unpacked.
	request.Header = http.Header{"User-Agent": {"firesteel"}, "Accept-Encoding": {"identity"}}
	response, err := web.Do(request)
	if err != nil {
		return nil, errors.Unwrap(err) // without the URL, which after a redirect may hold a token
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("it answers %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	progress := transfer{name: "ipxeboot.tar.gz", total: max(0, response.ContentLength)}
	data, err := readBounded(io.TeeReader(response.Body, counter(func(n int) {
		stall.Reset(downloadStallLimit)
		progress.bytes += int64(n)
		meter.show(progress)
	})))
	if err == nil {
		progress.total, progress.end = progress.bytes, "downloaded"
		meter.show(progress)
	}
	return data, err
}

type counter func(bytes int)

func (c counter) Write(data []byte) (int, error) {
	c(len(data))
	return len(data), nil
}

func readLoaderFile(path string) ([]byte, error) {
	file, _, err := openUpload(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := readBounded(file)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", path, err)
	}
	return data, nil
}

func readBounded(source io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(source, loaderset.MaxBytes+1))
	if len(data) > loaderset.MaxBytes {
		return nil, fmt.Errorf("it has more than the %d MiB that a loader or a release may have", loaderset.MaxBytes>>20)
	}
	return data, err
}
