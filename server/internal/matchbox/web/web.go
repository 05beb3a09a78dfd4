// Package web answers Matchbox's HTTP routes from a folder.
package web

import (
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/firesteel/firesteel/server/internal/matchbox/folder"
)

// Site is what the routes serve from.
type Site struct {
	Folder *folder.Folder
	Assets string  // a folder, or "" for none
	Signer *Signer // nil for no signatures
	Log    *slog.Logger
}

// Twins is the suffixes under which each rendering is served: as it is, and as its two signatures.
var Twins = []string{"", ".sig", ".asc"}

// ChainPaths is where ChainScript is served.
var ChainPaths = []string{"/boot.ipxe", "/boot.ipxe.0"}

// Handler serves all that Matchbox does, to any method.
func (s *Site) Handler() http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "matchbox\n") })
	for _, twin := range Twins {
		for _, chain := range ChainPaths {
			routes.HandleFunc(chain+twin, s.ServeChain)
		}
		for _, route := range Routes {
			routes.HandleFunc(string(route)+twin, func(w http.ResponseWriter, r *http.Request) {
				query := ParseQuery(r.URL.RawQuery)
				group := s.Folder.Select(query.Labels)
				switch _, err := s.Serve(w, r, route, group, query); {
				case err == nil:
					s.Log.Info("served", "path", r.URL.Path, "group", group.File, "mac", query.Labels["mac"], "address", r.RemoteAddr)
				case group == nil:
					s.Log.Info("refused", "path", r.URL.Path, "reason", err, "address", r.RemoteAddr)
				default:
					s.Log.Warn("refused", "path", r.URL.Path, "reason", err, "address", r.RemoteAddr)
				}
			})
		}
	}
	if s.Assets != "" {
		routes.HandleFunc("/assets/", func(w http.ResponseWriter, r *http.Request) {
			if err := s.ServeAsset(w, r); err != nil {
				s.Log.Warn("refused", "path", r.URL.Path, "reason", err, "folder", s.Assets, "address", r.RemoteAddr)
			}
		})
	}
	routes.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		err := errors.New("there is no such route")
		if strings.HasPrefix(r.URL.Path, "/assets/") {
			err = errors.New("assets are turned off")
		}
		Refuse(w, err)
		s.Log.Info("refused", "path", r.URL.Path, "reason", err, "address", r.RemoteAddr)
	})
	return routes
}

// ServeAsset serves a path under /assets/ with Go's file server, which lists folders and follows links.
// It returns an error if there is no such file.
func (s *Site) ServeAsset(w http.ResponseWriter, r *http.Request) error {
	if _, err := os.Stat(filepath.Join(s.Assets, path.Clean("/"+strings.TrimPrefix(r.URL.Path, "/assets/")))); errors.Is(err, fs.ErrNotExist) {
		err = errors.New("there is no such file among the assets")
		Refuse(w, err)
		return err
	}
	http.StripPrefix("/assets/", http.FileServer(http.Dir(s.Assets))).ServeHTTP(w, r)
	return nil
}

// ServeChain serves ChainScript, or its signature.
func (s *Site) ServeChain(w http.ResponseWriter, r *http.Request) {
	err := s.reply(w, r, "", ChainScript)
	s.Log.Debug("asked for the chain script", "path", r.URL.Path, "address", r.RemoteAddr, "error", err)
}

// Serve answers route, or its twin, for group, which may be nil. It returns the rendering, or why it refused.
func (s *Site) Serve(w http.ResponseWriter, r *http.Request, route Route, group *folder.Entry, query Query) (string, error) {
	text, err := s.Render(route, group, query)
	if err != nil {
		// Matchbox would sign its refusal. Ours repeats the request's own words, which must not be signed.
		Refuse(w, err)
		return "", err
	}
	return text, s.reply(w, r, route, text)
}

// Refuse answers as Matchbox does, with a second line that says why.
func Refuse(w http.ResponseWriter, reason error) {
	http.Error(w, "404 page not found\n"+reason.Error(), http.StatusNotFound)
}

var contentTypes = map[Route]string{Ignition: "application/json", Metadata: "plain/text"}

func (s *Site) reply(w http.ResponseWriter, r *http.Request, route Route, text string) (err error) {
	if armored := strings.HasSuffix(r.URL.Path, ".asc"); armored || strings.HasSuffix(r.URL.Path, ".sig") {
		if s.Signer == nil {
			err = errors.New("there are no signatures without a keyring")
			Refuse(w, err)
			return err
		}
		if text, err = s.Signer.sign(text, armored); err != nil {
			http.Error(w, "cannot sign: "+err.Error(), http.StatusInternalServerError)
			return err
		}
		route = ""
	}
	if route == Cloud || route == Generic {
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(text))
		return nil
	}
	if contentType := contentTypes[route]; contentType != "" {
		w.Header().Set("Content-Type", contentType)
	}
	w.Header().Set("Content-Length", strconv.Itoa(len(text)))
	_, _ = io.WriteString(w, text) // a client that has gone will ask again
	return nil
}
