package boothttp

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/firesteel/firesteel/server/internal/grub"
	"github.com/firesteel/firesteel/tftp"
)

// ForGRUB reports whether a name asked for by TFTP is one of the routes that a GRUB without HTTP needs.
func ForGRUB(name string) bool {
	return strings.HasPrefix(name, "grub?") || strings.HasPrefix(name, "assets/") || strings.HasPrefix(name, "os/")
}

// OpenByTFTP has routes answer a request by TFTP, so that both ways give, and record, the same.
func OpenByTFTP(routes http.Handler, request tftp.Request) (io.ReadSeekCloser, error) {
	ctx := context.WithValue(context.Background(), http.LocalAddrContextKey, net.TCPAddrFromAddrPort(netip.AddrPortFrom(request.Local, 0)))
	r, err := http.NewRequestWithContext(ctx, http.MethodGet, "/"+request.Name, nil)
	if err != nil {
		return nil, fs.ErrNotExist
	}
	r.RemoteAddr = netip.AddrPortFrom(request.Client, 0).String()
	r.Header.Set("User-Agent", "a TFTP client")
	if r.URL.Path != "/grub" || slices.Contains(strings.Split(r.URL.RawQuery, "&"), grub.Mark) {
		r.Header.Set("User-Agent", grubAgent+" by TFTP")
	}
	body, sink := io.Pipe()
	reply := &pipedReply{PipeWriter: sink, header: http.Header{}, started: make(chan struct{})}
	file := &pipedFile{PipeReader: body, served: make(chan struct{})}
	go func() {
		defer close(file.served)
		defer sink.Close()
		defer reply.WriteHeader(http.StatusInternalServerError)
		defer func() { _ = recover() }() // as net/http does: one request must not end the daemon
		routes.ServeHTTP(reply, r)
	}()
	<-reply.started
	if file.size = reply.size; reply.status == http.StatusOK && file.size >= 0 {
		return file, nil
	}
	file.Close()
	if reply.status == http.StatusNotFound {
		return nil, fs.ErrNotExist
	}
	return nil, fs.ErrPermission
}

// pipedReply is an http.ResponseWriter whose body is read as it is written.
type pipedReply struct {
	*io.PipeWriter
	header  http.Header
	once    sync.Once
	started chan struct{} // closed once status and size are set
	status  int
	size    int64 // -1 if it is not stated
}

func (p *pipedReply) Header() http.Header { return p.header }

func (p *pipedReply) WriteHeader(status int) {
	p.once.Do(func() {
		defer close(p.started)
		var err error
		p.status = status
		if p.size, err = strconv.ParseInt(p.header.Get("Content-Length"), 10, 64); err != nil {
			p.size = -1
		}
	})
}

func (p *pipedReply) Write(data []byte) (int, error) {
	p.WriteHeader(http.StatusOK)
	return p.PipeWriter.Write(data)
}

// pipedFile is a reply's body. It seeks only so far as to tell its size before it is read.
type pipedFile struct {
	*io.PipeReader
	size   int64
	served chan struct{}
}

func (p *pipedFile) Seek(offset int64, whence int) (int64, error) {
	switch {
	case offset == 0 && whence == io.SeekEnd:
		return p.size, nil
	case offset == 0 && whence == io.SeekStart:
		return 0, nil
	}
	return 0, errors.ErrUnsupported
}

func (p *pipedFile) Close() error {
	err := p.PipeReader.Close()
	<-p.served
	return err
}
