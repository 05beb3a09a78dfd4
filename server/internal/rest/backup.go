package rest

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/firesteel/firesteel/api"
)

const tarType = "application/x-tar"

type backupInput struct {
	Without []string `query:"without" enum:"assets,os" doc:"Folders to leave out."`
}

func (h *handlers) registerBackup() {
	register(h, admin, huma.Operation{
		Method: http.MethodGet, Path: prefix + "/backup", OperationID: "backup",
		Summary: "Get the data folder, with the key to its Secrets, as a tar archive", Responses: fileResponse(tarType),
	}, h.backup)
}

func (h *handlers) backup(ctx context.Context, input *backupInput) (*huma.StreamResponse, error) {
	var without []api.BackupFolder
	for _, name := range input.Without {
		without = append(without, api.BackupFolder(name))
	}
	return &huma.StreamResponse{Body: func(reply huma.Context) {
		reply.SetHeader("Content-Type", tarType)
		reply.SetStatus(http.StatusOK)
		if err := h.Backup(ctx, reply.BodyWriter(), without); err != nil {
			if ctx.Err() == nil {
				h.Log.Error("a backup failed", "error", err)
			}
			panic(http.ErrAbortHandler) // only a broken connection tells every client that the reply is not whole
		}
		h.BackedUp()
	}}, nil
}
