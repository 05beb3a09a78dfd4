//go:build linux

package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/firesteel/firesteel/e2e/internal/crowd"
	"github.com/firesteel/firesteel/e2e/internal/lab"
)

const stormMemoryTarget = 250 // MiB

// benchStorm boots the whole fleet at once, from a daemon that has just started and has rendered nothing.
func benchStorm(l *lab.Lab, program string) error {
	fmt.Printf("%d machines start within 10 s\n", fleetSize)
	var v verdicts
	for _, mode := range [][]string{{"--dhcp", "proxy"}, crowd.OwnDHCP} {
		for _, loss := range []int{0, 5} {
			if err := storm(&v, l, program, mode, loss); err != nil {
				return err
			}
		}
	}
	return v.missed
}

func storm(v *verdicts, parent *lab.Lab, program string, mode []string, loss int) error {
	l, err := parent.NewLab()
	if err != nil {
		return err
	}
	defer l.Close()
	hall, err := crowd.NewHall(l)
	if err != nil {
		return err
	}
	daemon, err := l.NewDaemon(program)
	if err == nil {
		err = crowd.Serve(daemon, fleetSize, mode...)
	}
	if err != nil {
		return err
	}
	endLoss, err := hall.Lose(loss)
	if err != nil {
		return err
	}
	storm, target := crowd.Storm{Machines: fleetSize, Within: 10 * time.Second}, 60.0
	if loss > 0 {
		storm.Restarts, target = 1, 90
	}
	outcome, err := hall.Boot(storm)
	lost, lossErr := endLoss()
	usage, usageErr := daemon.Usage()
	if err := errors.Join(err, lossErr, usageErr); err != nil {
		return err
	}
	fmt.Printf("--dhcp %s, %d%% loss (%d packets): %s; the daemon took %.0f s of CPU\n", mode[1], loss, lost, outcome, usage.CPU.Seconds())
	v.atMost("99th percentile", outcome.Percentile(99), target)
	v.atMost("MiB", usage.PeakMiB, stormMemoryTarget)
	v.missed = errors.Join(v.missed, outcome.Err())
	return nil
}
