package rest

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humachi"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/loaderset"
	"github.com/firesteel/firesteel/server/internal/upload"
)

// LoaderUpload is a body for loaders/.
type LoaderUpload struct {
	SHA256 string `query:"sha256" pattern:"^[0-9a-fA-F]{64}$" patternDescription:"64 hex digits" doc:"A body with another digest is refused. For an archive, the default is that of the pinned release."`
	Force  bool   `query:"force" doc:"Replace files that differ, and store a file that seems unfit."`

	body movingBody
}

// Resolve implements huma.Resolver.
func (u *LoaderUpload) Resolve(ctx huma.Context) []error {
	u.body.request, u.body.writer = humachi.Unwrap(ctx)
	return nil
}

// read returns the body, if it has the digest that was given, or else the usual one, if any.
func (u *LoaderUpload) read(usual string) ([]byte, error) {
	if u.SHA256 == "" && u.body.request.URL.Query().Has("sha256") { // as from a variable that is not set
		return nil, newProblem(http.StatusBadRequest, "sha256 is empty; give 64 hex digits, or leave it out")
	}
	data, err := io.ReadAll(io.LimitReader(&u.body, loaderset.MaxBytes+1))
	if err != nil {
		return nil, err
	} else if len(data) > loaderset.MaxBytes {
		return nil, newProblem(http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is too large for a loader: the limit is %d MiB", loaderset.MaxBytes>>20))
	}
	got, want := fmt.Sprintf("%x", sha256.Sum256(data)), strings.ToLower(cmp.Or(u.SHA256, usual))
	if want == "" || got == want {
		return data, nil
	}
	advice := "so check the file and the digest"
	if strings.HasPrefix(http.DetectContentType(data), "text/html") {
		advice = "since that is a web page; check where it came from"
	} else if u.SHA256 == "" {
		advice = "since that is not iPXE " + loaderset.Release + "; for another release, give its publisher's digest with --sha256"
	}
	return nil, newProblem(http.StatusUnprocessableEntity, fmt.Sprintf("the %d bytes that came have the SHA-256 %s, and not %s; nothing was stored, %s", len(data), got, want, advice))
}

type loaderInput struct {
	Name string `path:"*" doc:"Within loaders/. It may have slashes, and missing folders are made."`
	LoaderUpload
}

func (h *handlers) registerLoaders() {
	operation := func(method, path, id, summary, takes string) huma.Operation {
		o := huma.Operation{Method: method, Path: prefix + "/loaders" + path, OperationID: id, Summary: summary, Tags: []string{"loaders"}}
		if takes != "" {
			o.RequestBody = fileBody(takes)
			o.Errors = []int{http.StatusBadRequest, http.StatusRequestTimeout, http.StatusConflict, http.StatusRequestEntityTooLarge, http.StatusInsufficientStorage}
		}
		return o
	}
	var writing sync.Mutex // so that no file appears between the look at its place and its rename
	store := func(ctx context.Context, files []loaderset.File, force bool) ([]api.StoredLoader, error) {
		writing.Lock()
		defer writing.Unlock()
		return h.storeLoaders(ctx, files, force)
	}
	register(h, viewer, operation(http.MethodGet, "", "list-loaders", "List the loaders that are there or missing, and their problems", ""),
		func(context.Context, *struct{}) (*body[api.List[api.Loader]], error) {
			return listed(loaderset.List(h.Site.Loaders, h.Inventory.NamedLoaders()), nil)
		})
	register(h, admin, operation(http.MethodPost, "", "install-ipxe", "Install the loaders of an iPXE release", "The release's ipxeboot.tar.gz."),
		func(ctx context.Context, input *LoaderUpload) (*body[api.List[api.StoredLoader]], error) {
			archive, err := input.read(loaderset.ReleaseSHA256)
			if err != nil {
				return nil, err
			}
			files, err := loaderset.Unpack(archive)
			if err != nil {
				return nil, newProblem(http.StatusUnprocessableEntity, fmt.Sprintf("cannot use the archive: %v; nothing was stored, so give the ipxeboot.tar.gz of an iPXE release", err))
			}
			return listed(store(ctx, files, input.Force))
		})
	register(h, admin, operation(http.MethodPut, "/*", "put-loader", "Store one file in loaders/", "The file."),
		func(ctx context.Context, input *loaderInput) (*body[api.StoredLoader], error) {
			if err := cmp.Or(api.CheckLoaderName(input.Name), upload.CheckName(input.Name)); err != nil {
				return nil, newProblem(http.StatusBadRequest, err.Error())
			}
			content, err := input.read("")
			if err != nil {
				return nil, err
			}
			stored, err := store(ctx, []loaderset.File{{Name: input.Name, Content: content}}, input.Force)
			if err != nil {
				return nil, err
			}
			return &body[api.StoredLoader]{stored[0]}, nil
		})
	h.documentWildcard(prefix + "/loaders/")
}
