//go:build unix

// Package commands runs a profile's beforeReboot commands.
package commands

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// How much of a command is reported. Both are cut between words, since part of a ticket would not be known for one and hidden.
const keptText, keptOutput = 200, 1000

func inWord(r rune) bool { return r > ' ' }

// Run runs each command with sh, until one fails. Where they are confidential, its error has no text or output of theirs.
func Run(ctx context.Context, commands []string, diskPath string, confidential bool) error {
	for i, text := range commands {
		output, err := run(ctx, text, diskPath)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err == nil:
			continue
		case confidential:
			return fmt.Errorf("beforeReboot command %d failed with %w; its text and output are withheld, since they may hold a Secret", i+1, err)
		}
		if len(text) > keptText {
			text = strings.TrimRightFunc(text[:keptText], inWord) + "..."
		}
		return fmt.Errorf("beforeReboot command %d (%s) failed with %w; its last output: %s", i+1, text, err, output)
	}
	return nil
}

func run(ctx context.Context, text, diskPath string) (*tail, error) {
	output := new(tail)
	command := exec.CommandContext(ctx, "sh", "-c", text)
	command.Env = append(os.Environ(), "FIRESTEEL_DISK="+diskPath)
	command.Stdout, command.Stderr = output, output
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	command.WaitDelay = time.Second // a process left in the background keeps the output open
	if err := command.Run(); !errors.Is(err, exec.ErrWaitDelay) {
		return output, err
	}
	return output, nil
}

// tail keeps the end of what is written to it.
type tail struct {
	kept []byte
	cut  bool
}

func (t *tail) Write(data []byte) (int, error) {
	if t.kept = append(t.kept, data...); len(t.kept) > keptOutput {
		t.kept, t.cut = t.kept[len(t.kept)-keptOutput:], true
	}
	return len(data), nil
}

func (t *tail) String() string {
	text := strings.TrimSpace(string(t.kept))
	if t.cut {
		return "..." + strings.TrimLeftFunc(text, inWord)
	} else if text == "" {
		return "none"
	}
	return text
}
