//go:build unix

package hook

import (
	"os/exec"
	"syscall"
)

// killAsGroup has the end of the command's context kill its children too.
func killAsGroup(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
}
