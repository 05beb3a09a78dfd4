//go:build unix

// Package agent asks the daemon for a job, does it, and reports how that went.
package agent

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/cmd/firesteel-agent/internal/drive"
	"github.com/firesteel/firesteel/cmd/firesteel-agent/internal/report"
	"github.com/firesteel/firesteel/internal/agentwire"
)

// Hardware is a view of the machine.
type Hardware interface {
	Describe() api.Hardware
	Disks() []api.Disk
	// Unready names what may hide a disk.
	Unready() []string
}

// Agent is what one boot works with.
type Agent struct {
	Daemon    *report.Client
	Hardware  Hardware
	OpenDisk  func(path string) (drive.Drive, error)
	Transport http.RoundTripper // for the image
}

// Outcome is what should become of the machine.
type Outcome string

// The outcomes.
const (
	Restart  Outcome = "restart"
	PowerOff Outcome = "power off"
	Unwanted Outcome = "unwanted" // the daemon gave no job, and nothing was touched
	Stopped  Outcome = "stopped"  // the job failed or was ended, and the console says why
)

// Run does one job. It returns Restart or PowerOff only once the daemon knows that the job is done.
func (a Agent) Run(ctx context.Context) Outcome {
	job, err := a.Daemon.Start(ctx, agentwire.Start{Boot: rand.Text(), Hardware: a.Hardware.Describe()})
	if refused(err) {
		a.Daemon.Log("there is no job for this machine: %v", err)
		return Unwanted
	} else if err != nil {
		return a.fail(ctx, err)
	}
	if job.Task == agentwire.Inspect {
		a.Daemon.Log("the hardware is reported")
		return Restart
	}

	timeline, whileOpen := a.Daemon.Timeline(ctx)
	done, err := work{a, job, timeline}.do(whileOpen)
	if err != nil && whileOpen.Err() == nil {
		a.Daemon.Log("failed: %v", err) // now, since the daemon may be away
	}
	ended := timeline.Close()
	switch {
	case ended != nil && err != nil:
		a.Daemon.Log("stopped: %v", err)
		return Stopped
	case err != nil:
		return a.report(ctx, err)
	}
	// A refused line need not mean a refused Done, and only the reply to that decides.
	if err := a.Daemon.Done(ctx, done); err != nil {
		a.Daemon.Log("stopped with the work complete: %v", err)
		return Stopped
	}
	a.Daemon.Log("done")
	if job.Task == agentwire.Wipe {
		return PowerOff
	}
	return Restart
}

func (a Agent) fail(ctx context.Context, reason error) Outcome {
	a.Daemon.Log("failed: %v", reason)
	return a.report(ctx, reason)
}

func (a Agent) report(ctx context.Context, reason error) Outcome {
	if err := a.Daemon.Failed(ctx, reason); err != nil {
		a.Daemon.Log("cannot report that: %v", err)
	}
	return Stopped
}

func refused(err error) bool {
	_, ok := errors.AsType[*report.Refusal](err)
	return ok
}

// work is a job that writes.
type work struct {
	Agent
	job      agentwire.Job
	timeline *report.Timeline
}

func (w work) do(ctx context.Context) (done agentwire.Done, err error) {
	defer func() {
		// A decoder that trips over an image should not leave the operator to wait for the deadline.
		if problem := recover(); problem != nil {
			err = fmt.Errorf("the agent crashed, which is a bug: %v", problem)
		}
	}()
	do := w.install
	if w.job.Task == agentwire.Wipe {
		do = w.wipe
	} else if w.job.Task != agentwire.Install {
		return done, fmt.Errorf("the agent does not know the task %.40q; build the agent's image again", w.job.Task)
	}
	disks, err := w.openDisks()
	defer disks.close()
	if err != nil {
		return done, err
	}
	if disks.chosen != nil {
		done.Disk = &disks.chosen.Disk
	}
	return done, do(ctx, disks)
}
