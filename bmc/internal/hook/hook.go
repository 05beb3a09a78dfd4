// Package hook controls a machine through a program that the administrator has installed.
package hook

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/bmc/internal/fault"
	"github.com/firesteel/firesteel/bmc/internal/provider"
)

const (
	maxOutput    = 4096
	exitTryLater = 75 // EX_TEMPFAIL of sysexits.h
)

// Provider runs one program for one machine.
type Provider struct {
	Folder, Program string
	Machine         string
	MACs            []api.MAC
	Firmware        api.Firmware
	TimeLimit       time.Duration // of each run
	fault.Quoter
}

// Name implements provider.Provider.
func (*Provider) Name() string { return "exec" }

// Open checks that hooks are in use, since a program without a folder would be sought elsewhere.
func (p *Provider) Open(context.Context) error {
	if p.Folder == "" {
		return fault.Refused.Errorf("cannot run, because there is no hooks folder; start the daemon with --hooks-dir")
	}
	return nil
}

// Close has nothing to release.
func (*Provider) Close(context.Context) error { return nil }

// PowerStateGet runs the verb status.
func (p *Provider) PowerStateGet(ctx context.Context) (string, error) {
	output, err := p.run(ctx, "status")
	if state := strings.ToLower(strings.TrimSpace(output)); state == provider.On || state == provider.Off {
		return state, err
	}
	return provider.Unknown, err
}

// PowerSet runs the verb on, off or soft.
func (p *Provider) PowerSet(ctx context.Context, state string) (bool, error) {
	_, err := p.run(ctx, state)
	return err == nil, err
}

// BootDeviceSet runs the verb boot-network or boot-disk.
func (p *Provider) BootDeviceSet(ctx context.Context, device string, _, _ bool) (bool, error) {
	_, err := p.run(ctx, "boot-"+device, "FIRESTEEL_FIRMWARE="+string(p.Firmware))
	return err == nil, err
}

func (p *Provider) run(ctx context.Context, verb string, variables ...string) (string, error) {
	path, err := filepath.Abs(filepath.Join(p.Folder, p.Program))
	if err != nil {
		return "", fault.Refused.Errorf("cannot be found (%v); give --hooks-dir as an absolute path", err)
	}
	ctx, cancel := context.WithTimeout(ctx, p.TimeLimit)
	defer cancel()
	var stdout, stderr head
	command := exec.CommandContext(ctx, path)
	command.Env = append(p.environment(verb), variables...)
	command.Stdout, command.Stderr = &stdout, &stderr
	command.WaitDelay = 500 * time.Millisecond // something that it left running may hold its output open
	killAsGroup(command)

	err = command.Run()
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return string(stdout), nil
	case ctx.Err() != nil:
		return "", fault.Silent.Errorf("did not finish %q within %s, and was killed; check what %s waits for", verb, p.TimeLimit, path)
	case exited:
		kind := fault.Refused
		if exit.ExitCode() == exitTryLater {
			kind = fault.Temporary
		}
		said := cmp.Or(p.Quote(string(stderr)), p.Quote(string(stdout)), "no output")
		return "", kind.Errorf("failed at %q with %v (%s); run %s by hand with FIRESTEEL_VERB=%s", verb, exit, said, path, verb)
	}
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return "", whyUnstarted(path, err)
}

// whyUnstarted looks at the file, since a missing interpreter gives the same error as a missing hook.
func whyUnstarted(path string, err error) error {
	file, openErr := os.Open(path)
	if errors.Is(openErr, fs.ErrNotExist) {
		return fault.Refused.Errorf("cannot be started: there is no such file as %s", path)
	} else if openErr == nil {
		defer file.Close()
		if line, _ := bufio.NewReader(io.LimitReader(file, maxOutput)).ReadString('\n'); strings.HasSuffix(line, "\r\n") || strings.HasPrefix(line, "\ufeff") {
			return fault.Refused.Errorf("cannot be started: %s was saved with Windows line endings or a byte-order mark; run dos2unix on it", path)
		}
	}
	return fault.Refused.Errorf("cannot be started (%v); %s must be an executable program, or a script whose #! line names one", err, path)
}

func (p *Provider) environment(verb string) []string {
	mac := ""
	if len(p.MACs) > 0 {
		mac = p.MACs[0].String()
	}
	return []string{
		"PATH=" + cmp.Or(os.Getenv("PATH"), "/usr/local/bin:/usr/bin:/bin"),
		"FIRESTEEL_MACHINE=" + p.Machine,
		"FIRESTEEL_MAC=" + mac,
		"FIRESTEEL_VERB=" + verb,
	}
}

// head keeps the start of what is written to it.
type head []byte

func (h *head) Write(data []byte) (int, error) {
	*h = append(*h, data[:min(len(data), maxOutput-len(*h))]...)
	return len(data), nil
}
