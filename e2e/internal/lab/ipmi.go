//go:build linux

package lab

import (
	"bufio"
	"crypto/sha256"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

// Both are on the loopback of the BMC's own host.
const (
	controlPort = "7001"
	solPort     = "7002"
)

// ipmi_sim runs this for each chassis command. It hands its arguments to an ipmiControl, and prints the answer.
const ipmiRelay = `exec 3<>/dev/tcp/127.0.0.1/` + controlPort + `
echo "$*" >&3
read -r answer <&3 && echo "$answer"
`

const ipmiSettings = `name "lab"
set_working_mc 0x20
user 2 true "` + BMCUser + `" "` + BMCPassword + `" admin 32 md5
chassis_control "bash relay"
sol "tcp:127.0.0.1:` + solPort + `" 115200
startlan 1
  addr %s 623
  guid %.16x
  priv_limit admin
  allowed_auths_user md5
  allowed_auths_operator md5
  allowed_auths_admin md5
endlan
`

// One controller, which says that it is a chassis device.
const ipmiController = `mc_setbmc 0x20
mc_add 0x20 0 no-device-sdrs 1 1 0 0x80 0 1
mc_enable 0x20
`

// StartIPMI gives the chassis a BMC that is OpenIPMI's simulator, with serial over LAN. Use cipher suite 3.
// The simulator does not pass on whether a boot device is for once or for UEFI: each is taken as once.
func (c *Chassis) StartIPMI() (url string, err error) {
	host, address, err := c.lab.newBMCHost()
	if err != nil {
		return "", err
	}
	control := &ipmiControl{chassis: c, bootDevice: "none"}
	for port, handle := range map[string]func(net.Conn){controlPort: control.serve, solPort: c.attach} {
		if err := c.lab.accept(host, "127.0.0.1:"+port, handle); err != nil {
			return "", err
		}
	}
	command := exec.Command("ipmi_sim", "--config-file", "settings", "--command-file", "controller", "--state-dir", ".", "--nostdio", "--nopersist")
	if command.Dir, err = os.MkdirTemp(c.lab.Dir, "ipmi-"); err != nil {
		return "", err
	}
	for name, text := range map[string]string{"relay": ipmiRelay, "controller": ipmiController, "settings": fmt.Sprintf(ipmiSettings, address, sha256.Sum256([]byte(address)))} {
		if err := os.WriteFile(filepath.Join(command.Dir, name), []byte(text), 0o600); err != nil {
			return "", err
		}
	}
	simulator, err := host.Start(command)
	if err != nil {
		return "", err
	}
	// It prints nothing when it is ready.
	if _, err := host.Run(exec.Command("bash", "-c", `until ss -Hlun sport 623 | grep -q .; do sleep 0.05; done`)); err != nil {
		return "", fmt.Errorf("ipmi_sim does not listen: %w: %s", err, simulator.Output())
	}
	return "ipmi://" + address, nil
}

// accept hands each connection to handle, until the lab closes.
func (l *Lab) accept(host *Host, address string, handle func(net.Conn)) error {
	listener, err := host.listen(address)
	if err != nil {
		return err
	}
	l.onClose(func() { listener.Close() })
	go func() {
		for {
			connection, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer connection.Close()
				handle(connection)
			}()
		}
	}()
	return nil
}

// ipmiControl carries out ipmi_sim's chassis commands.
type ipmiControl struct {
	chassis *Chassis

	mu         sync.Mutex
	bootDevice string // in ipmi_sim's words, where the disk is "default"
}

func (i *ipmiControl) serve(connection net.Conn) {
	if request := bufio.NewScanner(connection); request.Scan() {
		if answer, known := i.do(request.Text()); known {
			fmt.Fprintln(connection, answer)
		}
	}
}

func (i *ipmiControl) do(request string) (answer string, known bool) {
	i.mu.Lock()
	defer i.mu.Unlock()
	switch request {
	case "get power":
		if i.chassis.On() {
			return "power:1", true
		}
		return "power:0", true
	case "get boot":
		return "boot:" + i.bootDevice, true
	case "set boot none", "set boot pxe", "set boot default":
		i.bootDevice = strings.TrimPrefix(request, "set boot ")
	case "set power 0":
		i.chassis.PowerOff()
	case "set power 1":
		if !i.chassis.On() {
			i.powerOn()
		}
	case "set reset 1":
		if i.chassis.On() {
			i.chassis.PowerOff()
			i.powerOn()
		}
	case "set shutdown 1":
		i.chassis.Shutdown()
	default:
		return "", false
	}
	return "", true
}

func (i *ipmiControl) powerOn() {
	i.chassis.powerOn(i.bootDevice == "default")
	i.bootDevice = "none"
}
