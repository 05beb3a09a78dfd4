package rpc

import (
	"context"
	"fmt"
	"log/slog"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/peer"

	"github.com/firesteel/firesteel/server/internal/matchbox/folder"
)

// store is what the services share.
type store struct {
	folder *folder.Folder
	log    *slog.Logger
}

// logged passes on the outcome of a write, and logs a success. It is never given content, which may be secret.
func (s store) logged(ctx context.Context, what, name string, err error) error {
	if err == nil {
		s.log.Info(what, "name", fmt.Sprintf("%.200s", name), caller(ctx))
	}
	return err
}

func caller(ctx context.Context) slog.Attr {
	address, name := clientOf(ctx)
	return slog.Group("", "from", address, "client", name)
}

// clientOf gives the client's address, and the name in its certificate.
func clientOf(ctx context.Context) (address, name string) {
	client, ok := peer.FromContext(ctx)
	if !ok {
		return "", ""
	}
	if info, ok := client.AuthInfo.(credentials.TLSInfo); ok && len(info.State.PeerCertificates) > 0 {
		name = info.State.PeerCertificates[0].Subject.CommonName
	}
	return client.Addr.String(), name
}
