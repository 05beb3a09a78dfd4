//go:build linux

package lab

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"sync"
)

// AgentImage returns a folder with the vmlinuz and initrd.img that deploy/build-agent-image makes. The agent in
// it is the program that FIRESTEEL_AGENT names, or else is built from the source. The working folder must be e2e.
var AgentImage = sync.OnceValues(func() (string, error) { return agentImage("amd64", os.Getenv("FIRESTEEL_AGENT")) })

func agentImage(arch, agent string) (string, error) {
	if agent == "" {
		folder, err := os.MkdirTemp("", "firesteel-agent-")
		if err != nil {
			return "", err
		}
		defer os.RemoveAll(folder)
		agent = filepath.Join(folder, "firesteel-agent")
		const build = `CGO_ENABLED=0 GOARCH=$2 go build -trimpath -buildvcs=false -ldflags '-s -w' -o "$1" ../cmd/firesteel-agent`
		if _, err := shell(".", build, agent, arch); err != nil {
			return "", err
		}
	}
	sums, err := shell(".", `cat "$1" ../deploy/build-agent-image ../deploy/agent-image/* | sha256sum`, agent)
	if err != nil {
		return "", err
	}
	image := fmt.Sprintf("agent-%.6x", sha256.Sum256([]byte(sums)))
	return cached(image, func(folder, scratch string) error {
		packages := filepath.Join(filepath.Dir(scratch), "agent-packages")
		_, err := shell(".", `../deploy/build-agent-image --agent "$1" --packages "$2" --arch "$3" "$4"`, agent, packages, arch, folder)
		return err
	})
}

// AddAgentImage puts the agent's kernel and initrd where the daemon looks for them.
func (d *Daemon) AddAgentImage() error {
	image, err := AgentImage()
	if err != nil {
		return err
	}
	return os.CopyFS(filepath.Join(d.DataDir, "assets", "agent", "amd64"), os.DirFS(image))
}

// AddARM64AgentImage does the same for arm64, with the agent that FIRESTEEL_AGENT_ARM64 names.
func (d *Daemon) AddARM64AgentImage() error {
	image, err := agentImage("arm64", os.Getenv("FIRESTEEL_AGENT_ARM64"))
	if err != nil {
		return err
	}
	return os.CopyFS(filepath.Join(d.DataDir, "assets", "agent", "arm64"), os.DirFS(image))
}
