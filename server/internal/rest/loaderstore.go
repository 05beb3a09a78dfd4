package rest

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/confine"
	"github.com/firesteel/firesteel/internal/loaderset"
	"github.com/firesteel/firesteel/server/internal/upload"
)

// storeLoaders refuses all files or none, and writes them all before it gives any its name.
func (h *handlers) storeLoaders(ctx context.Context, files []loaderset.File, force bool) ([]api.StoredLoader, error) {
	folder := h.Site.Loaders.Folder()
	var stored []api.StoredLoader
	var differing []string
	for _, file := range files {
		if problem := loaderset.Problem(h.Site.Loaders, file); problem != "" && !force {
			return nil, newProblem(http.StatusUnprocessableEntity, problem+". Nothing was stored; --force stores it all the same")
		}
		outcome := outcomeOf(folder, file)
		if outcome == api.Updated {
			differing = append(differing, file.Name)
		}
		stored = append(stored, api.StoredLoader{Name: file.Name, Bytes: int64(len(file.Content)), SHA256: fmt.Sprintf("%x", sha256.Sum256(file.Content)), Outcome: outcome})
	}
	if len(differing) > 0 && !force {
		return nil, newProblem(http.StatusConflict, fmt.Sprintf("%s already has a different %s; nothing was stored, so rename what is yours, or pass --force to replace it",
			folder, strings.Join(differing, ", ")))
	}
	written := make([]*upload.File, len(files))
	for i, file := range files {
		if stored[i].Outcome == api.Unchanged {
			continue
		}
		var err error
		if written[i], err = upload.Begin(folder, file.Name, stored[i].Bytes); err == nil {
			defer written[i].Close()
			_, err = written[i].Write(file.Content)
		}
		if err != nil {
			return nil, storeProblem(folder, file.Name, err)
		}
	}
	for i, file := range written {
		if file == nil {
			continue
		}
		if err := file.Commit(); err != nil {
			return nil, fmt.Errorf("cannot store %q in %s: %w; any files before it were stored, so mend that and try again", stored[i].Name, folder, err)
		}
		actOf(ctx).Touch("Loader", string(stored[i].Outcome), stored[i].Name)
		h.Log.Info("stored a loader", "name", stored[i].Name, "bytes", stored[i].Bytes, "sha256", stored[i].SHA256)
	}
	return stored, nil
}

// outcomeOf takes whatever has the file's name and cannot be read, such as a link to nothing, for the operator's own.
func outcomeOf(folder string, file loaderset.File) api.Outcome {
	old, _, err := confine.Open(folder, file.Name)
	if err != nil {
		if info, err := os.Lstat(filepath.Join(folder, file.Name)); err != nil || info.IsDir() { // the write says what is in its way
			return api.Created
		}
		return api.Updated
	}
	defer old.Close()
	if content, err := io.ReadAll(io.LimitReader(old, int64(len(file.Content))+1)); err == nil && bytes.Equal(content, file.Content) {
		return api.Unchanged
	}
	return api.Updated
}
