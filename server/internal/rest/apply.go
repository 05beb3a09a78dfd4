package rest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"reflect"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humachi"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/manifest"
	"github.com/firesteel/firesteel/server/internal/inventory"
)

// Upload is a request's body. huma does not decode it, since errors are to name lines, and YAML is to be
// read as people type it.
type Upload struct{ request *http.Request }

// Resolve implements huma.Resolver.
func (u *Upload) Resolve(ctx huma.Context) []error {
	u.request, _ = humachi.Unwrap(ctx)
	return nil
}

func (u *Upload) read() ([]byte, error) {
	tooLarge := newProblem(http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is too large: the limit is %d MiB", manifest.MaxBytes>>20))
	if u.request.ContentLength > manifest.MaxBytes {
		return nil, tooLarge
	}
	data, err := io.ReadAll(io.LimitReader(u.request.Body, manifest.MaxBytes+1))
	if err != nil {
		return nil, newProblem(http.StatusBadRequest, "cannot read the body: "+err.Error())
	}
	if len(data) > manifest.MaxBytes {
		return nil, tooLarge
	}
	return data, nil
}

// files returns each part of a form as a file, and any other body as one file.
func (u *Upload) files() ([]manifest.File, error) {
	data, err := u.read()
	if err != nil {
		return nil, err
	}
	mediaType, parameters, _ := mime.ParseMediaType(u.request.Header.Get("Content-Type"))
	if mediaType == "text/csv" {
		return []manifest.File{{Name: "body.csv", Data: data}}, nil
	}
	if mediaType != "multipart/form-data" {
		return []manifest.File{{Data: data}}, nil
	}
	var files []manifest.File
	form := multipart.NewReader(bytes.NewReader(data), parameters["boundary"])
	for {
		part, err := form.NextPart()
		if err == io.EOF { //nolint:errorlint // a form that is cut short gives a wrapped EOF
			return files, nil
		}
		var file manifest.File
		if err == nil {
			file.Data, err = io.ReadAll(part)
		}
		if err != nil {
			return nil, newProblem(http.StatusBadRequest, "cannot read the form: "+err.Error())
		}
		// Part.FileName would drop the folders, which tell two files of one name apart.
		_, disposition, _ := mime.ParseMediaType(part.Header.Get("Content-Disposition"))
		file.Name = disposition["filename"]
		files = append(files, file)
	}
}

func requestBody(schema *huma.Schema) *huma.RequestBody {
	return &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{
		"application/json": {Schema: schema}, "application/yaml": {Schema: schema},
	}}
}

type applyInput struct {
	Confirmable
	Upload
	DryRun bool `query:"dryRun" doc:"Check the write and return its diffs, without making it."`
}

func (h *handlers) registerApply() {
	resource := &huma.Schema{}
	for _, kind := range api.Kinds() {
		resource.AnyOf = append(resource.AnyOf, h.api.OpenAPI().Components.Schemas.Schema(reflect.TypeOf(kind.New()), true, ""))
	}
	documents := requestBody(&huma.Schema{Type: huma.TypeArray, Items: resource})
	documents.Description = "Resources as a list, as {items: [...]}, as documents one after the other, or as the files of a form. Machines also as CSV."
	documents.Content["text/csv"] = &huma.MediaType{Schema: &huma.Schema{Type: huma.TypeString}}
	documents.Content["multipart/form-data"] = &huma.MediaType{Schema: &huma.Schema{Type: huma.TypeObject, Properties: map[string]*huma.Schema{
		"file": {Type: huma.TypeArray, Items: &huma.Schema{Type: huma.TypeString, Format: "binary"}},
	}}}
	register(h, admin, huma.Operation{
		Method: http.MethodPost, Path: prefix + "/apply", OperationID: "apply",
		Summary: "Create or replace many resources, all or none", RequestBody: documents,
	}, h.apply)
}

func (h *handlers) apply(ctx context.Context, input *applyInput) (*body[api.Result], error) {
	files, err := input.files()
	if err != nil {
		return nil, err
	}
	documents, faults := manifest.Parse(files...)
	if len(faults) > 0 {
		return nil, inventory.Invalid(faults)
	}
	result, _, err := h.write(ctx, inventory.Write{Apply: documents, DryRun: input.DryRun}, input.Confirmable)
	return &body[api.Result]{result}, err
}

func (h *handlers) write(ctx context.Context, w inventory.Write, c Confirmable) (api.Result, *inventory.View, error) {
	w.Confirm = c.Confirm
	result, view, err := h.Control.Write(ctx, w, c.Plan)
	if errors.Is(err, context.Canceled) {
		err = newProblem(http.StatusServiceUnavailable, "the request was cancelled; nothing was changed")
	}
	if err == nil && !w.DryRun {
		inventory.Log(h.Log, result)
	}
	return result, view, err
}
