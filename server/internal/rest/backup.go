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

type claimsInput struct{ api.ClaimsOptions }

func (h *handlers) registerBackup() {
	register(h, admin, huma.Operation{
		Method: http.MethodGet, Path: prefix + "/backup", OperationID: "backup",
		Summary: "Get the data folder, with the key to its Secrets, as a tar archive", Responses: fileResponse(tarType),
	}, h.backup)

	register(h, operator, huma.Operation{
		Method: http.MethodPost, Path: prefix + "/claims/resume", OperationID: "resume-claims", Tags: []string{api.KindPool.Plural()},
		Summary: "Let pools claim and release machines again after a restore", Errors: []int{http.StatusConflict},
	}, func(ctx context.Context, input *claimsInput) (*body[api.CommandResult], error) {
		result, err := h.Control.ResumeClaims(ctx, input.ClaimsOptions)
		if err == nil && !input.DryRun {
			h.Log.Info("claims resumed", "machines", len(result.Effects))
		}
		return &body[api.CommandResult]{result}, err
	})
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
