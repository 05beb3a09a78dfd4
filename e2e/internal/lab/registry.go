//go:build linux

package lab

import (
	"archive/tar"
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

const manifestType = "application/vnd.oci.image.manifest.v1+json"

// registry is as much of an image registry as a pull needs.
type registry struct {
	blobs     map[string][]byte // by digest
	manifests map[string]string // the digest, by the image's name
}

// ServeRegistry starts an image registry on the site host, and returns its certificate, which is for host. Each
// image is given by its command, holds only that program of this machine with its libraries, and has every tag.
func (l *Lab) ServeRegistry(host string, images map[string][]string) (certificate string, err error) {
	r := &registry{blobs: map[string][]byte{}, manifests: map[string]string{}}
	for name, command := range images {
		if err := r.addImage(name, command, filepath.Join(l.Dir, l.newPort())); err != nil {
			return "", fmt.Errorf("image %s: %w", name, err)
		}
	}
	public, private, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return "", err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "lab-registry"}, DNSNames: []string{host}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(0, 0, 1),
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		return "", err
	}
	listener, err := l.Site.listen(SiteAddress + ":443")
	if err != nil {
		return "", err
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /v2/{image}/manifests/{tag}", func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Content-Type", manifestType)
		r.send(w, request, r.manifests[request.PathValue("image")])
	})
	routes.HandleFunc("GET /v2/{image}/blobs/{digest}", func(w http.ResponseWriter, request *http.Request) {
		r.send(w, request, request.PathValue("digest"))
	})
	l.serve(tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{signed}, PrivateKey: private}}}), routes)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})), nil
}

func (r *registry) send(w http.ResponseWriter, request *http.Request, digest string) {
	blob, found := r.blobs[digest]
	if !found {
		http.NotFound(w, request)
		return
	}
	w.Header().Set("Docker-Content-Digest", digest)
	http.ServeContent(w, request, "", time.Time{}, bytes.NewReader(blob))
}

type descriptor struct {
	MediaType string `json:"mediaType"`
	Digest    string `json:"digest"`
	Size      int    `json:"size"`
}

func (r *registry) addBlob(mediaType string, blob []byte) descriptor {
	digest := fmt.Sprintf("sha256:%x", sha256.Sum256(blob))
	r.blobs[digest] = blob
	return descriptor{mediaType, digest, len(blob)}
}

// addImage leaves the layer uncompressed, which an emulated guest takes faster.
func (r *registry) addImage(name string, command []string, scratch string) error {
	type object = map[string]any
	program, err := exec.LookPath(command[0])
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if err := addProgram(scratch, program); err != nil {
		return err
	}
	// Kubernetes' programs need the loader, which ldd does not list for one that has no library.
	const loader = "/lib64/ld-linux-x86-64.so.2"
	if err := CopyFile(loader, filepath.Join(scratch, loader), 0o755); err != nil {
		return err
	}
	var files bytes.Buffer
	archive := tar.NewWriter(&files)
	if err := errors.Join(archive.AddFS(os.DirFS(scratch)), archive.Close()); err != nil {
		return err
	}
	layer := r.addBlob("application/vnd.oci.image.layer.v1.tar", files.Bytes())
	config, err := json.Marshal(object{
		"os": "linux", "architecture": "amd64",
		"config": object{"Env": []string{"PATH=/bin"}, "Entrypoint": command},
		"rootfs": object{"type": "layers", "diff_ids": []string{layer.Digest}},
	})
	if err != nil {
		return err
	}
	manifest, err := json.Marshal(object{
		"schemaVersion": 2, "mediaType": manifestType,
		"config": r.addBlob("application/vnd.oci.image.config.v1+json", config), "layers": []descriptor{layer},
	})
	r.manifests[name] = r.addBlob(manifestType, manifest).Digest
	return err
}
