package boothttp

import (
	"errors"
	"io"
	"io/fs"
	"net/http"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/firesteel/firesteel/server/internal/timeline"
	"github.com/firesteel/firesteel/tftp"
)

// Loaders is what TFTP serves from. UEFI HTTP boot gets the same files.
type Loaders interface {
	OpenLoader(tftp.Request) (io.ReadSeekCloser, error)
	LoaderDone(tftp.Transfer)
}

func (h *routes) loader(w http.ResponseWriter, r *http.Request) {
	v := h.newVisit(r, firmwareAgent, grubAgent)
	name := strings.TrimPrefix(strings.TrimPrefix(path.Clean(r.URL.Path), timeline.LoaderPrefix), "/")
	transfer := tftp.Transfer{Request: tftp.Request{Name: name, Client: v.address(), Local: localAddress(r)}}
	file, err := h.Loaders.OpenLoader(transfer.Request)
	if transfer.Err = err; errors.Is(err, fs.ErrNotExist) {
		http.Error(w, "there is no such loader; see `firesteel loaders list`", http.StatusNotFound)
	} else if err != nil {
		http.Error(w, "this name leads outside loaders/, or the daemon's user may not read the file", http.StatusForbidden)
	} else {
		w.Header().Set("Content-Type", "application/efi") // without it, firmware goes by the name's ending
		w.Header().Set("X-Content-Type-Options", "nosniff")
		download := &countingWriter{ResponseWriter: w}
		http.ServeContent(download, r, "", time.Time{}, file)
		file.Close()
		if transfer.Bytes = download.sent; strconv.FormatInt(download.sent, 10) != w.Header().Get("Content-Length") {
			transfer.Err = errors.New("the client hung up")
		}
	}
	// Firmware starts with HEAD, and asks no more if that fails.
	if v.own || (err != nil && strings.HasPrefix(r.UserAgent(), firmwareAgent)) {
		transfer.Duration = time.Since(v.started)
		h.Loaders.LoaderDone(transfer)
	}
}
