// Package child runs the real programs that tests need beside them, none of which outlives the test's own.
package child

import (
	"fmt"
	"net"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"github.com/firesteel/firesteel/internal/testkit"
)

const (
	patience = 3 * time.Minute // for a start on a busy machine
	tick     = 100 * time.Millisecond
)

// Process is one such program. Stop and Running also take nil.
type Process struct {
	command *exec.Cmd
	log     testkit.LogBuffer
	ended   chan struct{}
}

// FreeAddress returns a host:port for a program to listen on.
func FreeAddress(host string) (string, error) {
	listener, err := net.Listen("tcp", host+":0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// Start runs program in folder.
func Start(folder, program string, args ...string) (*Process, error) {
	p := &Process{command: exec.Command(program, args...), ended: make(chan struct{})}
	p.command.Dir = folder
	p.command.Env = []string{"ETCD_UNSUPPORTED_ARCH=" + runtime.GOARCH} // and no proxy
	p.command.Stdout, p.command.Stderr = &p.log, &p.log
	p.command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	started := make(chan error)
	go func() {
		defer close(p.ended)
		// The signal comes when the thread that started the program ends, so that thread is kept.
		runtime.LockOSThread()
		err := p.command.Start()
		started <- err
		if err == nil {
			_ = p.command.Wait() // it is killed, or leaves etcd
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// Await returns when ready has no error, or the program has ended.
func (p *Process) Await(ready func() error) error {
	deadline := time.After(patience)
	for {
		err := ready()
		if err == nil {
			return nil
		}
		select {
		case <-time.After(tick):
			continue
		case <-p.ended:
		case <-deadline:
		}
		log := p.log.String()
		return fmt.Errorf("%s did not start: %w\n%s", p.command.Path, err, log[max(0, len(log)-4000):])
	}
}

// Stop kills it.
func (p *Process) Stop() {
	if p != nil {
		_ = p.command.Process.Kill() // it may have ended
		<-p.ended
	}
}

// Log is all that it has printed.
func (p *Process) Log() string { return p.log.String() }

// Running reports whether it has yet to end.
func (p *Process) Running() bool {
	if p == nil {
		return false
	}
	select {
	case <-p.ended:
		return false
	default:
		return true
	}
}
