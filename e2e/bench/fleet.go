//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/firesteel/firesteel/e2e/internal/crowd"
	"github.com/firesteel/firesteel/e2e/internal/lab"
)

const (
	fleetSize, largeFleetSize = 10_000, 100_000
	fleetRounds               = 9
	scaleTarget               = 0.8
	memoryTarget              = 150 // MiB
	memoryGrowthTarget        = 5
)

// contender is the servers of one lab. They are stopped outside their turn, so that what they put off counts in their own.
type contender struct {
	lab       *lab.Lab
	hall      *crowd.Hall
	machines  int
	daemon    *lab.Daemon // nil for the peers
	processes []*lab.Process
}

func (c *contender) signal(signal syscall.Signal) {
	for _, process := range c.processes {
		process.Signal(signal)
	}
}

func (c *contender) turn(work func() error) error {
	c.signal(syscall.SIGCONT)
	defer c.signal(syscall.SIGSTOP)
	return work()
}

func (c *contender) close() {
	c.signal(syscall.SIGCONT)
	c.lab.Close()
}

func (c *contender) cpu() (sum time.Duration, _ error) {
	for _, process := range c.processes {
		usage, err := process.Usage()
		if err != nil {
			return 0, err
		}
		sum += usage.CPU
	}
	return sum, nil
}

// newContender makes a lab within parent, and has start fill it.
func newContender(parent *lab.Lab, machines int, start func(*contender) error) (_ *contender, err error) {
	c := &contender{machines: machines}
	if c.lab, err = parent.NewLab(); err != nil {
		return nil, err
	}
	if c.hall, err = crowd.NewHall(c.lab); err == nil {
		err = start(c)
	}
	c.signal(syscall.SIGSTOP)
	return c, err
}

func (c *contender) startDaemon(program string) (err error) {
	if c.daemon, err = c.lab.NewDaemon(program); err != nil {
		return err
	}
	if err := crowd.Serve(c.daemon, c.machines); err != nil {
		return err
	}
	c.processes = []*lab.Process{c.daemon.Process}
	return c.daemon.AddGuestImage()
}

// startPeers gives nginx the very files that like serves to one machine.
func (c *contender) startPeers(like *contender) error {
	folder := filepath.Join(c.lab.Dir, "peer")
	if err := lab.CopyGuestImage(filepath.Join(folder, "assets", "lab")); err != nil {
		return err
	}
	for _, name := range []string{"ipxe", "ignition"} {
		err := like.turn(func() error {
			text, err := like.daemon.Client("", "render", crowd.Machine(0).Name(), name)
			return errors.Join(err, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o644))
		})
		if err != nil {
			return err
		}
	}
	var err error
	c.processes, err = startFleetPeers(c.lab, folder)
	return err
}

// benchFleet measures a daemon with 10,000 machines beside its peers, and beside one with 100,000.
func benchFleet(l *lab.Lab, program string) error {
	daemon := func(c *contender) error { return c.startDaemon(program) }
	ours, err := newContender(l, fleetSize, daemon)
	if err != nil {
		return err
	}
	defer ours.close()
	large, err := newContender(l, largeFleetSize, daemon)
	if err != nil {
		return err
	}
	defer large.close()
	peers, err := newContender(l, fleetSize, func(c *contender) error { return c.startPeers(ours) })
	if err != nil {
		return err
	}
	defer peers.close()

	var v verdicts
	for _, step := range []func() error{
		func() error { return compareRates(&v, ours, peers, large) },
		func() error { return compareMemory(&v, ours, large) },
		func() error { return compareAdding(&v, ours, large) },
		func() error { return timeProfileEdit(&v, ours) },
		func() error { return compareSlowConfigs(&v, ours, peers) },
		func() error { return timeStart(&v, large) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return v.missed
}

func compareMemory(v *verdicts, ours, large *contender) error {
	usage, err := ours.daemon.Usage()
	largeUsage, largeErr := large.daemon.Usage()
	fmt.Printf("Peak memory: %.0f MiB, and %.0f MiB with %d machines\n", usage.PeakMiB, largeUsage.PeakMiB, large.machines)
	v.atMost("MiB", usage.PeakMiB, memoryTarget)
	v.atMost("large fleet to small", largeUsage.PeakMiB/usage.PeakMiB, memoryGrowthTarget)
	return errors.Join(err, largeErr)
}
