package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/exec"
	"runtime/debug"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/firesteel/firesteel/cmd/firesteel-agent/internal/agent"
	"github.com/firesteel/firesteel/cmd/firesteel-agent/internal/drive"
	"github.com/firesteel/firesteel/cmd/firesteel-agent/internal/failover"
	"github.com/firesteel/firesteel/cmd/firesteel-agent/internal/report"
	"github.com/firesteel/firesteel/internal/agentwire"
	"github.com/firesteel/firesteel/internal/hardware"
)

const (
	// memoryLimit has the collector run before garbage doubles a 64 MiB dictionary.
	memoryLimit = 84 << 20
	// unwantedPause leaves time to read the console, and keeps a refused machine from booting in a tight loop.
	unwantedPause = 30 * time.Second
)

var machine = hardware.At("/")

func main() {
	reportURL := flag.String("report", "", "the report `URL` (default: the kernel argument "+agentwire.KernelArgument+")")
	fromInit := flag.Bool("from-init", false, "for the agent's own image: load drivers, set up the network and log to every console")
	flag.Parse()
	console := log.New(os.Stderr, "firesteel-agent: ", 0)
	if err := run(*reportURL, *fromInit, console); err != nil {
		console.Fatal(err)
	}
}

func run(reportURL string, fromInit bool, console *log.Logger) error {
	if flag.NArg() > 0 {
		return errors.New("it takes no arguments but flags; see --help")
	}
	if fromInit {
		if os.Getppid() != 1 {
			return errors.New("--from-init is only for the first process of the agent's image")
		}
		console.SetOutput(kernelLog("/dev/kmsg"))
	}
	debug.SetMemoryLimit(memoryLimit)
	commandLine, _ := os.ReadFile("/proc/cmdline") // without it, the URL is missing
	if reportURL = cmp.Or(reportURL, kernelArgument(string(commandLine), agentwire.KernelArgument)); reportURL == "" {
		return fmt.Errorf("there is no daemon to ask: give the kernel argument %s=URL, or --report URL", agentwire.KernelArgument)
	}
	transport := failover.New(http.DefaultTransport, reportURL, kernelArgument(string(commandLine), agentwire.OthersArgument))
	daemon, err := report.New(reportURL, transport, console)
	if err != nil {
		return err
	}
	if fromInit {
		if err := startMachine(kernelArgument(string(commandLine), "BOOTIF"), console); err != nil {
			return err
		}
	}
	outcome := agent.Agent{Daemon: daemon, Hardware: machine, OpenDisk: drive.Open, Transport: transport}.Run(context.Background())
	return leave(outcome, fromInit, console)
}

// kernelArgument returns the last value given for name.
func kernelArgument(commandLine, name string) (value string) {
	for word := range strings.FieldsSeq(strings.ReplaceAll(commandLine, `"`, "")) {
		if rest, ok := strings.CutPrefix(word, name+"="); ok {
			value = rest
		}
	}
	return value
}

func leave(outcome agent.Outcome, fromInit bool, console *log.Logger) error {
	program, request := "reboot", unix.LINUX_REBOOT_CMD_RESTART
	switch {
	case outcome == agent.PowerOff:
		program, request = "poweroff", unix.LINUX_REBOOT_CMD_POWER_OFF
	case outcome == agent.Unwanted && fromInit:
		console.Printf("restarting in %s", unwantedPause)
		time.Sleep(unwantedPause)
	case outcome != agent.Restart:
		return errors.New("nothing more will happen until the machine is provisioned again")
	}
	unix.Sync()
	if fromInit {
		return os.NewSyscallError(program, unix.Reboot(request))
	}
	// Another's system has its own way of shutting down.
	if output, err := exec.Command(program).CombinedOutput(); err != nil {
		return fmt.Errorf("the job is done, but %s failed: %w: %s", program, err, output)
	}
	return nil
}
