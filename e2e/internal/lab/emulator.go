//go:build linux

package lab

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// emulator is QEMU for one boot of a chassis, with a line to its monitor.
type emulator struct {
	*Process
	keyboard io.Writer // the serial port's input
	monitor  *os.File
}

func startEmulator(host *Host, command *exec.Cmd, console io.Writer) (*emulator, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	e, theirs := &emulator{monitor: os.NewFile(uintptr(pair[0]), "monitor")}, os.NewFile(uintptr(pair[1]), "monitor")
	defer theirs.Close()
	command.Args = append(command.Args, "-chardev", "socket,id=monitor,fd=3", "-mon", "chardev=monitor,mode=control")
	command.ExtraFiles, command.Stdout = []*os.File{theirs}, console
	if e.keyboard, err = command.StdinPipe(); err == nil {
		e.Process, err = host.Start(command)
	}
	if err != nil {
		e.monitor.Close()
		return nil, err
	}
	e.execute("qmp_capabilities") // no events come before it
	return e, nil
}

// execute sends a command to the monitor. That fails only once QEMU has ended.
func (e *emulator) execute(command string) { fmt.Fprintf(e.monitor, "{\"execute\": %q}\n", command) }

// wait waits for QEMU's end, and says whether the guest asked to restart.
func (e *emulator) wait() (restart bool) {
	defer e.monitor.Close()
	for messages := json.NewDecoder(e.monitor); ; {
		var message struct {
			Event string
			Data  struct{ Reason string }
		}
		if messages.Decode(&message) != nil {
			<-e.ended
			return restart
		}
		if message.Event == "SHUTDOWN" {
			restart = message.Data.Reason == "guest-reset"
		}
	}
}

func (e *emulator) kill() {
	e.Signal(syscall.SIGKILL)
	<-e.ended
}
