//go:build linux

package lab

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// The main thread cannot end, so no Host may be given it.
func init() { runtime.LockOSThread() }

// Host is a network namespace. It has no name and is held by one thread, so that it vanishes, with the
// processes in it, however this program ends.
type Host struct {
	path      string // of the namespace, for ip
	work      chan func()
	mu        sync.Mutex
	processes []*Process
}

func newHost() (*Host, error) {
	h := &Host{work: make(chan func())}
	entered := make(chan error)
	go func() {
		runtime.LockOSThread() // for good: the thread ends with the goroutine
		h.path = fmt.Sprintf("/proc/%d/task/%d/ns/net", os.Getpid(), unix.Gettid())
		err := unix.Unshare(unix.CLONE_NEWNET)
		if entered <- err; err != nil {
			return
		}
		for work := range h.work {
			work()
		}
	}()
	if err := <-entered; err != nil {
		return nil, fmt.Errorf("cannot make a network namespace (this needs root): %w", err)
	}
	return h, h.IP("link set lo up")
}

// Namespace is its path, for nsenter.
func (h *Host) Namespace() string { return h.path }

// Do runs work in the namespace. A socket that it opens stays there.
func (h *Host) Do(work func() error) error {
	result := make(chan error)
	h.work <- func() { result <- work() }
	return <-result
}

func (h *Host) listen(address string) (listener net.Listener, err error) {
	err = h.Do(func() error {
		listener, err = net.Listen("tcp4", address)
		return err
	})
	return listener, err
}

// IP runs each line as a command of ip.
func (h *Host) IP(lines ...string) error {
	command := exec.Command("ip", "-batch", "-")
	command.Stdin = strings.NewReader(strings.Join(lines, "\n") + "\n")
	if output, err := h.Run(command); err != nil {
		return fmt.Errorf("ip %s: %w: %s", strings.Join(lines, "; "), err, output)
	}
	return nil
}

// Run runs command to its end, for a minute at most, and returns all that it printed.
func (h *Host) Run(command *exec.Cmd) (string, error) {
	p, err := h.Start(command)
	if err != nil {
		return "", err
	}
	err = p.Wait(time.Minute)
	return p.Output(), err
}

// Start starts command in the namespace. It ends with the lab at the latest. If command has a Stdout, that
// gets a copy of all that it prints.
func (h *Host) Start(command *exec.Cmd) (*Process, error) {
	p := &Process{command: command, ended: make(chan struct{})}
	var output io.Writer = p
	if command.Stdout != nil {
		output = io.MultiWriter(p, command.Stdout)
	}
	command.Stdout, command.Stderr, command.WaitDelay = output, output, time.Second
	if command.SysProcAttr == nil {
		command.SysProcAttr = new(syscall.SysProcAttr)
	}
	command.SysProcAttr.Pdeathsig = syscall.SIGKILL
	if err := h.Do(command.Start); err != nil {
		return nil, err
	}
	go func() {
		p.err = command.Wait()
		close(p.ended)
	}()
	h.mu.Lock()
	defer h.mu.Unlock()
	h.processes = append(h.processes, p)
	return p, nil
}

func (h *Host) close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, p := range h.processes {
		_ = p.Stop() // most end by the signal
	}
	close(h.work)
}

// Process is a program in a Host.
type Process struct {
	command *exec.Cmd
	ended   chan struct{}
	err     error
	transcript
}

// Output is what the process has printed so far.
func (p *Process) Output() string { return p.text() }

// WaitFor waits until the process has printed text.
func (p *Process) WaitFor(text string, limit time.Duration) error {
	return p.WaitForCount(text, 1, limit)
}

// WaitForCount waits until the process has printed text count times.
func (p *Process) WaitForCount(text string, count int, limit time.Duration) error {
	return p.waitFor(p.command.Path, text, count, limit, p.ended)
}

// Wait returns how the process ended. It is killed at the limit.
func (p *Process) Wait(limit time.Duration) error {
	defer time.AfterFunc(limit, func() { p.Signal(syscall.SIGKILL) }).Stop()
	<-p.ended
	return p.err
}

// Signal signals the process, unless it has ended.
func (p *Process) Signal(signal syscall.Signal) { _ = p.command.Process.Signal(signal) }

// Stop sends SIGTERM, and SIGKILL after ten seconds. It returns how the process ended.
func (p *Process) Stop() error {
	p.Signal(syscall.SIGTERM)
	return p.Wait(10 * time.Second)
}
