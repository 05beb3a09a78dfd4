//go:build linux

package lab

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Daemon is the real firesteel program on the lab's server host.
type Daemon struct {
	*Process
	DataDir string
	// Capabilities is all that it may do beyond an ordinary user. The default is what the systemd unit grants.
	Capabilities []uintptr
	Env          []string
	Descriptors  int // its limit, if not this program's

	host    *Host
	program string
}

const nobody = 65534

// NewDaemon copies program into the lab, and makes an empty data folder.
func (l *Lab) NewDaemon(program string) (*Daemon, error) {
	folder := filepath.Join(l.Dir, l.newPort())
	d := &Daemon{
		DataDir: filepath.Join(folder, "data"), Capabilities: []uintptr{unix.CAP_NET_BIND_SERVICE, unix.CAP_NET_RAW},
		host: l.Server, program: filepath.Join(folder, "firesteel"),
	}
	if err := CopyFile(program, d.program, 0o755); err != nil {
		return nil, err
	}
	if err := os.Mkdir(d.DataDir, 0o700); err != nil {
		return nil, err
	}
	return d, os.Chown(d.DataDir, nobody, nobody)
}

func (d *Daemon) command(args ...string) *exec.Cmd {
	command := exec.Command(d.program, args...)
	command.Dir, command.Env = "/", append([]string{"STATE_DIRECTORY=" + d.DataDir}, d.Env...)
	return command
}

// Start runs `firesteel serve` as the user nobody, and waits until it is ready.
func (d *Daemon) Start(args ...string) error {
	if err := d.Launch(args...); err != nil {
		return err
	}
	return d.WaitFor("msg=ready", time.Minute)
}

// Launch is Start without the wait.
func (d *Daemon) Launch(args ...string) (err error) {
	command := d.command(append([]string{"serve"}, args...)...)
	if d.Descriptors > 0 {
		command.Path, command.Args = "/usr/bin/prlimit", append([]string{"prlimit", fmt.Sprint("--nofile=", d.Descriptors)}, command.Args...)
	}
	command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}, AmbientCaps: d.Capabilities}
	d.Process, err = d.host.Start(command)
	return err
}

// Client runs one of firesteel's client commands, and returns all that it printed.
func (d *Daemon) Client(stdin string, args ...string) (string, error) {
	command := d.command(args...)
	command.Stdin = strings.NewReader(stdin)
	return d.host.Run(command)
}

// StartClient starts a client command that may take long.
func (d *Daemon) StartClient(stdin string, args ...string) (*Process, error) {
	command := d.command(args...)
	command.Stdin = strings.NewReader(stdin)
	return d.host.Start(command)
}

// AddAsset copies a file to /assets/name.
func (d *Daemon) AddAsset(path, name string) error {
	return CopyFile(path, filepath.Join(d.DataDir, "assets", name), 0o644)
}

// WriteAsset makes /assets/name, in a folder that has had a start.
func (d *Daemon) WriteAsset(name string, content []byte) error {
	return d.host.Do(func() error { return os.WriteFile(filepath.Join(d.DataDir, "assets", name), content, 0o644) })
}

// AddGuestImage puts the guest's kernel and initrd under /assets/lab/.
func (d *Daemon) AddGuestImage() error {
	return CopyGuestImage(filepath.Join(d.DataDir, "assets", "lab"))
}

// RouterProbeTime is how long a new daemon may need to find that the lab has no IPv6 router: for its
// link-local address to become usable, and then for a router to answer.
const RouterProbeTime = 7 * time.Second

// Profile boots the lab's guest, and has Ignition write the machine's name.
const Profile = `kind: Profile
name: lab
boot:
  kernel: /assets/lab/vmlinuz
  initrd: [/assets/lab/initrd.img]
  args: [console=ttyS0, quiet]
maxIgnitionVersion: 3.3.0
ignition: |
  variant: flatcar
  version: 1.0.0
  storage:
    files:
      - path: /etc/hostname
        contents:
          inline: {{ .Name | quote }}
`

// Machine is a document for a machine with the lab's profile, to follow another document.
func Machine(name string, macs ...string) string {
	return "---\nkind: Machine\nname: " + name + "\nprofile: lab\nmacs: [" + strings.Join(macs, ", ") + "]\n"
}

// Serve starts program with the guest's image, and applies resources.
func (l *Lab) Serve(program, resources string, args ...string) (*Daemon, error) {
	d, err := l.NewDaemon(program)
	if err != nil {
		return nil, err
	}
	if err := d.Start(args...); err != nil {
		return nil, err
	}
	if err := d.AddGuestImage(); err != nil {
		return nil, err
	}
	if output, err := d.Client(resources, "apply", "-f", "-"); err != nil {
		return nil, fmt.Errorf("apply: %w: %s", err, output)
	}
	return d, nil
}
