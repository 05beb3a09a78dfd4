//go:build unix

package bmc

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/firesteel/firesteel/api"
	. "github.com/firesteel/firesteel/internal/testkit"
)

const (
	simulatorChassis = `case $1 in
	get) value=$(cat "$2" 2>/dev/null); case $2 in power) echo "power:${value:-0}" ;; *) echo "boot:${value:-none}" ;; esac ;;
	set) echo "$2=$3" >>log; case $2 in shutdown) echo 0 >power ;; *) echo "$3" >"$2" ;; esac ;;
	esac`
	simulatorLAN = `name "test"
set_working_mc 0x20
startlan 1
  addr 127.0.0.1 %d
  priv_limit admin
  allowed_auths_admin md5
  guid 0123456789abcdef0123456789abcdef
endlan
chassis_control "./chassis"
sol "tcp:%s" 115200
user 2 true "admin" %q admin 8 md5
`
	simulatorBoard = "mc_setbmc 0x20\nmc_add 0x20 0 no-device-sdrs 1 1 0 0x80 0 1\nsel_enable 0x20 16 0\nmc_enable 0x20\n"
)

// simulator is OpenIPMI's ipmi_sim.
type simulator struct {
	folder
	process *os.Process
	target  Target
	serial  net.Listener // which it dials as its machine's serial port
}

func startSimulator(t *testing.T) simulator {
	program, err := exec.LookPath("ipmi_sim")
	if err != nil {
		Unavailable(t, fmt.Errorf("install openipmi: %w", err))
	}
	serial, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	t.Cleanup(func() { serial.Close() })
	free, err := net.ListenPacket("udp", "127.0.0.1:0")
	Must(t, err)
	Must(t, free.Close())

	dir := writeScript(t, "chassis", simulatorChassis)
	WriteFile(t, filepath.Join(string(dir), "lan"), fmt.Sprintf(simulatorLAN, free.LocalAddr().(*net.UDPAddr).Port, serial.Addr(), password))
	WriteFile(t, filepath.Join(string(dir), "board"), simulatorBoard)
	command := exec.Command(program, "-c", "lan", "-f", "board", "-s", ".", "-p")
	command.Dir = string(dir)
	Must(t, errorOf(command.StdinPipe())) // it ends with its input, and so cannot outlive a test that crashes
	Must(t, command.Start())
	t.Cleanup(func() {
		Must(t, command.Process.Kill())
		_ = command.Wait() // it was killed
	})
	s := simulator{dir, command.Process, machine("ipmi://" + free.LocalAddr().String()), serial}
	eventually(t, "ipmi_sim", func() bool { return errorOf(New(Config{}).Power(t.Context(), s.target)) == nil })
	return s
}

func TestOpenIPMIPowerAndBootDevice(t *testing.T) {
	s, fleet := startSimulator(t), New(Config{})
	setPower(t, fleet, s.target, api.SwitchOff, api.PowerOff)
	Must(t, fleet.SetNextBoot(t.Context(), s.target, Network))
	setPower(t, fleet, s.target, api.Cycle, api.PowerOn)
	power(t, fleet, s.target, api.PowerOn)
	Must(t, fleet.SetNextBoot(t.Context(), s.target, Disk))
	setPower(t, fleet, s.target, api.Cycle, api.PowerOn)
	setPower(t, fleet, s.target, api.SoftOff, api.PowerOff)
	Equal(t, "done", s.words("log"), "boot=pxe power=1 boot=default power=0 power=1 shutdown=1")
}

func TestOpenIPMIWrongLogins(t *testing.T) {
	s := startSimulator(t)
	wrongPassword, wrongUser := s.target, s.target
	wrongPassword.BMC.Password, wrongUser.BMC.Username = "mistyped", "nobody"
	// More than it has sessions, so none may be left half open.
	for range 70 {
		fails(t, errorOf(New(Config{}).SetPower(t.Context(), wrongPassword, api.SwitchOn)), nil, "bmc.password")
	}
	fails(t, errorOf(New(Config{}).SetPower(t.Context(), wrongUser, api.SwitchOn)), nil, "bmc.username")
	power(t, New(Config{}), s.target, api.PowerOff)
}

func TestOpenIPMIFallsSilent(t *testing.T) {
	t.Parallel()
	s, fleet := startSimulator(t), New(Config{})
	Must(t, s.process.Signal(syscall.SIGSTOP))
	fails(t, errorOf(fleet.Power(t.Context(), s.target)), ErrTemporary, "does not answer", "IPMI over LAN")
	Must(t, s.process.Signal(syscall.SIGCONT))
	power(t, fleet, s.target, api.PowerOff)
}

func TestOpenIPMIConsoleOutlastsTheSessionTimer(t *testing.T) {
	t.Parallel()
	s, fleet := startSimulator(t), New(Config{})
	sockets, dial := new(journal), fleet.dial
	fleet.dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		sockets.add("%s", network)
		return dial(ctx, network, address)
	}
	s.target.BMC.CipherSuite = 3
	console := openConsole(t, fleet, s.target)
	setPower(t, New(Config{}), s.target, api.Cycle, api.PowerOn)
	Must(t, s.serial.(*net.TCPListener).SetDeadline(time.Now().Add(20*time.Second)))
	port, err := s.serial.Accept()
	Must(t, err)
	defer port.Close()
	Must(t, port.SetDeadline(time.Now().Add(time.Minute)))

	length := 34 * time.Second // its timer runs out after 30
	if testing.Short() {
		length = time.Second
	}
	for i, start := 0, time.Now(); time.Since(start) < length; i++ {
		screen := strings.Repeat(fmt.Sprintf("line %d\r\n", i), 100)
		Must(t, errorOf(io.WriteString(port, screen)))
		expect(t, console, screen)
		Must(t, errorOf(io.WriteString(console, "\r~.\x03\xff")))
		expect(t, port, "\r~.\x03\xff")
		time.Sleep(200 * time.Millisecond)
	}
	Equal(t, "sockets", sockets.String(), "udp")
	Must(t, console.Close())
	openConsole(t, fleet, s.target)
}
