//go:build linux

package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/firesteel/firesteel/api/client"
	"github.com/firesteel/firesteel/e2e/internal/crowd"
)

// compareAdding times the apply of one new machine. The target allows for the noise of a median of fsyncs.
func compareAdding(v *verdicts, ours, large *contender) error {
	const additions, target = 301, 1.1
	var times [2][]float64
	var clients [2]*client.Client
	for i, c := range []*contender{ours, large} {
		c.signal(syscall.SIGCONT)
		defer c.signal(syscall.SIGSTOP)
		var err error
		if clients[i], err = c.daemon.API(); err != nil {
			return err
		}
	}
	for n := range additions {
		for i, c := range clients {
			started := time.Now()
			if err := crowd.Apply(c, crowd.Machine(large.machines+n).Document()); err != nil {
				return err
			}
			times[i] = append(times[i], 1000*time.Since(started).Seconds())
		}
	}
	fmt.Printf("Milliseconds to add a machine: %s, and %s with %d machines\n", spread(times[0]), spread(times[1]), large.machines)
	v.atMost("large fleet to small", ratio(times[1], times[0]), target)
	return nil
}

// timeProfileEdit has machines fetch their configs, one after the other, while the profile of all is edited.
func timeProfileEdit(v *verdicts, c *contender) error {
	const target = 500 // milliseconds
	api, err := c.daemon.API()
	if err != nil {
		return err
	}
	return c.turn(func() error {
		edited, started := make(chan error, 1), time.Now()
		go func() { edited <- crowd.Apply(api, crowd.Profile("edited")+crowd.UnitOfItsOwn) }()
		var waits []float64
		for done := false; !done; {
			done = len(edited) > 0
			asked := time.Now()
			config, err := c.hall.Config(crowd.Machine(rand.IntN(c.machines)))
			if waits = append(waits, 1000*time.Since(asked).Seconds()); err != nil {
				return err
			}
			if done && !strings.Contains(config, "edited") {
				return errors.Join(<-edited, errors.New("the request after an edit did not see it"))
			}
		}
		took := 1000 * time.Since(started).Seconds()
		fmt.Printf("An edit of the profile took %.0f ms; the %d configs meanwhile took %s ms, and the next had the edit\n", took, len(waits)-1, spread(waits))
		v.atMost("slowest config", slices.Max(waits), target)
		return <-edited
	})
}

// timeStart kills the daemon, with all the events that it has stored by now, and times it until a machine has its config.
func timeStart(v *verdicts, c *contender) error {
	const target = 5
	var seconds []float64
	for range rounds {
		c.daemon.Signal(syscall.SIGKILL)
		_ = c.daemon.Stop() // by that signal
		started := time.Now()
		if err := c.daemon.Start(); err != nil {
			return err
		}
		if _, err := c.hall.Config(0); err != nil {
			return err
		}
		seconds = append(seconds, time.Since(started).Seconds())
	}
	fmt.Printf("Seconds from a start to the first config, with %d machines: %s\n", c.machines, spread(seconds))
	v.atMost("seconds", median(seconds), target)
	return nil
}
