package main

import (
	"fmt"
	"log"
	"os"
	"slices"
	"time"

	"github.com/firesteel/firesteel/cmd/firesteel-agent/internal/drivers"
	"github.com/firesteel/firesteel/cmd/firesteel-agent/internal/network"
)

// startMachine returns once the disks have appeared and a port has an address.
func startMachine(bootPort string, console *log.Logger) error {
	console.Print("loading drivers")
	loader, err := drivers.ForThisKernel(console)
	if err != nil {
		return fmt.Errorf("vmlinuz and initrd.img are not from one build of the agent's image: %w", err)
	}
	loader.Load("loop")
	ports := network.New(bootPort, console)
	loader.Settle(func() []string {
		ports.Update(machine.Ports(), false) // a link and a lease take time too
		return machine.Starting()
	})
	for waited := 1; !network.HasLease(); waited++ {
		ports.Update(machine.Ports(), true)
		if waited%30 == 0 {
			console.Printf("no DHCP server has answered yet; the ports that have a driver: %+v", machine.Ports())
		}
		time.Sleep(time.Second)
		if loader.Scan() {
			loader.Settle(machine.Starting)
		}
	}
	return nil
}

// kernelLog is the path of the kernel's log, from where a line goes to every console.
type kernelLog string

func (k kernelLog) Write(text []byte) (int, error) {
	const critical, maxRecord = "<2>", 900 // that level passes the kernel argument quiet
	file, err := os.OpenFile(string(k), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return os.Stderr.Write(text)
	}
	defer file.Close()
	for record := range slices.Chunk(text, maxRecord) {
		if _, err := file.WriteString(critical + string(record)); err != nil {
			return 0, err
		}
	}
	return len(text), nil
}
