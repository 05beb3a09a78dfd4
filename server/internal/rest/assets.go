package rest

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humachi"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/confine"
	"github.com/firesteel/firesteel/server/internal/access"
	"github.com/firesteel/firesteel/server/internal/upload"
)

// An upload may take any time, as long as it moves.
const uploadStallLimit = 2 * time.Minute

type assetInput struct {
	Name   string `path:"*" doc:"Within assets/. It may have slashes, and missing folders are made."`
	SHA256 string `query:"sha256" pattern:"^[0-9a-fA-F]{64}$" patternDescription:"64 hex digits" doc:"A body with another digest is not stored."`

	body movingBody
}

// Resolve implements huma.Resolver.
func (a *assetInput) Resolve(ctx huma.Context) []error {
	a.body.request, a.body.writer = humachi.Unwrap(ctx)
	return nil
}

// movingBody puts the server's deadline off at every read, and ends with the caller's token. Its errors are problems.
type movingBody struct {
	request *http.Request
	writer  http.ResponseWriter
	bytes   int64
}

func (b *movingBody) Read(data []byte) (int, error) {
	_ = http.NewResponseController(b.writer).SetReadDeadline(time.Now().Add(uploadStallLimit)) // if the client has gone, Read says so
	n, err := b.request.Body.Read(data)
	b.bytes += int64(n)
	switch ended := context.Cause(b.request.Context()); {
	case errors.Is(ended, access.ErrEnded):
		err = refusalIn(ended)
	case errors.Is(err, os.ErrDeadlineExceeded):
		err = newProblem(http.StatusRequestTimeout, fmt.Sprintf("the upload stood still for %s after %d bytes; nothing was stored, so send it again", api.Duration(uploadStallLimit), b.bytes))
	case err != nil && !errors.Is(err, io.EOF):
		err = newProblem(http.StatusBadRequest, fmt.Sprintf("the upload broke off after %d bytes: %v; nothing was stored, so send it again", b.bytes, err))
	}
	return n, err
}

func (h *handlers) registerAssets() {
	register(h, admin, huma.Operation{
		Method: http.MethodPut, Path: prefix + "/assets/*", OperationID: "put-asset", Tags: []string{"assets"},
		Summary:     "Create or replace a file under /assets/, whole or not at all",
		RequestBody: fileBody("The file, of any size."),
		Errors:      []int{http.StatusBadRequest, http.StatusRequestTimeout, http.StatusConflict, http.StatusInsufficientStorage},
	}, h.putAsset)
	h.documentWildcard(prefix + "/assets/")
}

func fileBody(description string) *huma.RequestBody {
	return &huma.RequestBody{Required: true, Description: description, Content: map[string]*huma.MediaType{
		"application/octet-stream": {Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}},
	}}
}

// documentWildcard renames the PUT under folder: only chi's * takes slashes, and OpenAPI has no such thing.
func (h *handlers) documentWildcard(folder string) {
	routed, documented := folder+"*", folder+"{path}"
	paths := h.api.OpenAPI().Paths
	paths[documented] = paths[routed]
	delete(paths, routed)
	for _, parameter := range paths[documented].Put.Parameters {
		if parameter.In == "path" {
			parameter.Name = "path"
		}
	}
}

func (h *handlers) putAsset(_ context.Context, input *assetInput) (*body[api.Asset], error) {
	if err := upload.CheckName(input.Name); err != nil {
		return nil, newProblem(http.StatusBadRequest, fmt.Sprintf("%.200q is not a file in assets/: %v", input.Name, err))
	}
	switch request := input.body.request; {
	case input.SHA256 == "" && request.URL.Query().Has("sha256"): // as from a variable that is not set
		return nil, newProblem(http.StatusBadRequest, "sha256 is empty; give 64 hex digits, or leave it out")
	case request.Header.Get("Content-Range") != "", strings.HasPrefix(request.Header.Get("Content-Type"), "multipart/"):
		return nil, newProblem(http.StatusBadRequest, "the body must be the whole file, and no form; send it as `curl -T FILE` does")
	}
	asset, err := h.storeAsset(input)
	if err != nil {
		return nil, storeProblem(h.Site.Assets, input.Name, err)
	}
	h.Log.Info("stored an asset", "name", asset.Name, "bytes", asset.Bytes, "sha256", asset.SHA256)
	return &body[api.Asset]{asset}, nil
}

func (h *handlers) storeAsset(input *assetInput) (api.Asset, error) {
	file, err := upload.Begin(h.Site.Assets, input.Name, input.body.request.ContentLength)
	if err != nil {
		return api.Asset{}, err
	}
	defer file.Close()
	hash := sha256.New()
	size, err := io.Copy(io.MultiWriter(file, hash), &input.body)
	if err != nil {
		return api.Asset{}, err
	}
	asset := api.Asset{Name: input.Name, Bytes: size, SHA256: hex.EncodeToString(hash.Sum(nil))}
	if input.SHA256 != "" && !strings.EqualFold(input.SHA256, asset.SHA256) {
		return api.Asset{}, newProblem(http.StatusUnprocessableEntity, fmt.Sprintf(
			"the %d bytes that came for %q have the SHA-256 %s, and not %s; nothing was stored, so check the file and the digest",
			size, input.Name, asset.SHA256, input.SHA256))
	}
	return asset, file.Commit()
}

func storeProblem(folder, name string, err error) error {
	if _, worded := errors.AsType[*problem](err); worded {
		return err
	}
	cannot := fmt.Sprintf("cannot store %q in %s: ", name, folder)
	switch {
	case errors.Is(err, confine.ErrOutside):
		return newProblem(http.StatusConflict, cannot+"a link on its way leads outside that folder; give another name")
	case errors.Is(err, syscall.EISDIR):
		return newProblem(http.StatusConflict, cannot+"that is a folder; end the name with a / and the file's own")
	case errors.Is(err, syscall.ENOTDIR), errors.Is(err, syscall.ELOOP):
		return newProblem(http.StatusConflict, cannot+"something on its way is not a folder; give another name")
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return newProblem(http.StatusInsufficientStorage, cannot+"its disk has too little room; nothing was stored, so free some, as with `firesteel os prune`")
	case errors.Is(err, os.ErrPermission):
		return fmt.Errorf("%s%w; let the daemon's user write there", cannot, err)
	}
	return fmt.Errorf("%s%w", cannot, err)
}
