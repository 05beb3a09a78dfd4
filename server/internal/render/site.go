package render

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/confine"
	"github.com/firesteel/firesteel/ipxe"
	"github.com/firesteel/firesteel/profiles"
)

// Site is what this server has to boot machines with.
type Site struct {
	Daemons func() []api.Daemon // nil for a daemon on its own
	Assets  string              // the folder
	// MoreAssets is a Matchbox folder's, for the names that Assets lacks, or "". Its links may lead anywhere.
	MoreAssets string
	Loaders    *ipxe.Loaders
	// Unfit says why a loader that is there may not do its job, or is "".
	Unfit func(name string) string
	// URL is the boot files' address, as well as it can be told without a request to go by.
	URL func() string
}

// Vault has what only an admin, or the holder of a ticket, may see.
type Vault interface {
	Secret(name, key string) (string, error)
	Node(*api.Machine, profiles.Host) (api.System, error)
}

// NewInput describes machine, with no ticket.
func NewInput(machine *api.Machine, mac api.MAC, arch api.Arch, server string, vault Vault) profiles.Input {
	return profiles.Input{Machine: machine, MAC: mac, Arch: arch, Server: server, Secret: vault.Secret,
		Node: func(host profiles.Host) (api.System, error) { return vault.Node(machine, host) }}
}

// OtherServers is where an attempt goes on if the daemon that it began with is lost.
func (s Site) OtherServers(in profiles.Input) []string {
	const most = 4
	if s.Daemons == nil || in.Ticket == "" {
		return nil
	}
	var urls []string
	for _, daemon := range s.Daemons() {
		if daemon.BootURL != "" && daemon.BootURL != in.Server {
			urls = append(urls, daemon.BootURL)
		}
	}
	slices.Sort(urls)
	urls = slices.Compact(urls)
	return urls[:min(len(urls), most)]
}

// Input describes machine as it would boot from its first port, for an admin's eyes.
func (s Site) Input(machine *api.Machine, vault Vault) profiles.Input {
	in := NewInput(machine, machine.MACs[0], api.AMD64, s.URL(), vault)
	in.Private, in.Ticket = true, profiles.SampleTicket
	if machine.Firmware == api.UEFIARM64 {
		in.Arch = api.ARM64
	}
	return in
}

// AssetProblem puts the error from opening an asset into words.
func (s Site) AssetProblem(name string, err error) string {
	switch {
	case errors.Is(err, fs.ErrNotExist) && (path.Dir(name) == "agent/amd64" || path.Dir(name) == "agent/arm64"):
		return fmt.Sprintf("the agent's image is missing; build it with `make agent-image ARCH=%s DATA_DIR=%s`, or from a package as `man firesteel-agent-image` shows",
			path.Base(path.Dir(name)), filepath.Dir(s.Assets))
	case errors.Is(err, fs.ErrNotExist) && s.MoreAssets != "":
		return fmt.Sprintf("there is no file %.200q, in %s or in %s", name, s.MoreAssets, s.Assets)
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Sprintf("there is no file %.200q", filepath.Join(s.Assets, name))
	case errors.Is(err, confine.ErrOutside):
		return fmt.Sprintf("%.200q leads outside %s; copy the file there, or make the folder itself a link", name, s.Assets)
	}
	return fmt.Sprintf("the daemon cannot read %.200q: %v", filepath.Join(s.Assets, name), err)
}

// AgentProblem says why no machine could boot the agent, or is "".
func (s Site) AgentProblem() string {
	if s.Examine("agent/arm64/vmlinuz") == "" {
		return ""
	}
	return s.Examine("agent/amd64/vmlinuz")
}

func (s Site) open(name string) (*os.File, fs.FileInfo, error) {
	file, info, err := confine.Open(s.Assets, name)
	if errors.Is(err, fs.ErrNotExist) && s.MoreAssets != "" {
		if target, linkErr := filepath.EvalSymlinks(s.amongMore(name)); linkErr == nil {
			return confine.Open(filepath.Split(target))
		}
	}
	return file, info, err
}

func (s Site) amongMore(name string) string { return filepath.Join(s.MoreAssets, path.Clean("/"+name)) }

// Examine says why the asset called name cannot be a kernel, an initrd or an image, or is "".
func (s Site) Examine(name string) string {
	file, _, err := s.open(name)
	if err != nil {
		return s.AssetProblem(name, err)
	}
	defer file.Close()
	found := filepath.Clean(file.Name())
	start := make([]byte, 512)
	n, _ := file.Read(start)
	switch kind := http.DetectContentType(start[:n]); {
	case n == 0:
		return fmt.Sprintf("%.200q is empty", found)
	case bytes.HasPrefix(start, []byte("QFI\xfb")):
		return fmt.Sprintf("%.200q is a qcow2 image; make it raw with `qemu-img convert -O raw`", found)
	case strings.HasPrefix(kind, "text/html") || strings.HasPrefix(kind, "text/xml"):
		return fmt.Sprintf("%.200q is a web page, as a failed download leaves", found)
	}
	return ""
}

// lookFor says why a link to the asset called name would fail, or is "". A link may also be to a folder,
// such as a package repository.
func (s Site) lookFor(name string) string {
	if _, err := os.Lstat(s.amongMore(name)); err == nil && s.MoreAssets != "" {
		return ""
	}
	if _, err := os.Lstat(filepath.Join(s.Assets, name)); err != nil {
		return s.AssetProblem(name, errors.Unwrap(err))
	}
	return ""
}

// LoaderFlaw is what Unfit says, if that is set.
func (s Site) LoaderFlaw(name string) string {
	if s.Unfit == nil || name == "" {
		return ""
	}
	return s.Unfit(name)
}

func (s Site) loaderProblem(name string) string {
	if err := s.Loaders.Check(name); err != nil {
		return err.Error()
	}
	return ""
}
