//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/api/client"
	"github.com/firesteel/firesteel/e2e/internal/crowd"
	"github.com/firesteel/firesteel/e2e/internal/lab"
)

const (
	sizedFleet = 100_000
	perWrite   = 5000
)

// sizing is what one daemon takes for the fleet.
type sizing struct {
	apply, adopt, add, start float64 // seconds, but for add in milliseconds
	memory                   float64 // at its peak after a start, in MiB
}

// benchEtcd sizes two daemons on three members, beside one daemon on bbolt. Its only target is the takeover's.
func benchEtcd(parent *lab.Lab, program string) error {
	alone, err := sizeAlone(parent, program)
	if err != nil {
		return err
	}
	l, err := parent.NewLab()
	if err != nil {
		return err
	}
	defer l.Close()
	etcd, err := l.StartEtcd("--max-txn-ops=20000", "--max-request-bytes=10485760", "--quota-backend-bytes=8589934592")
	if err != nil {
		return err
	}
	args := []string{"--store", etcd.URL()}
	first, err := l.Serve(program, crowd.Profile("first"), args...)
	if err != nil {
		return err
	}
	second, err := l.NewTwin(first)
	if err == nil {
		err = second.Start(args...)
	}
	if err != nil {
		return err
	}
	shared, err := size(second, args...)
	if err != nil {
		return err
	}
	fmt.Printf("%d machines: with etcd, with bbolt, and the ratio\n", sizedFleet)
	row := func(what string, ours, theirs float64) {
		fmt.Printf("  %-44s %7.1f %7.1f %5.2f\n", what, ours, theirs, ours/theirs)
	}
	row("seconds to apply all", shared.apply, alone.apply)
	row("seconds to adopt all", shared.adopt, alone.adopt)
	row("milliseconds to add one", shared.add, alone.add)
	row("seconds to start", shared.start, alone.start)
	row("MiB after a start", shared.memory, alone.memory)
	return errors.Join(sizeMembers(etcd, first), timeTakeover(first, second))
}

func sizeAlone(parent *lab.Lab, program string) (sizing, error) {
	l, err := parent.NewLab()
	if err != nil {
		return sizing{}, err
	}
	defer l.Close()
	daemon, err := l.Serve(program, crowd.Profile("first"))
	if err != nil {
		return sizing{}, err
	}
	return size(daemon)
}

func seconds(work func() error) (float64, error) {
	started := time.Now()
	err := work()
	return time.Since(started).Seconds(), err
}

func size(daemon *lab.Daemon, args ...string) (s sizing, err error) {
	c, err := daemon.API()
	if err != nil {
		return s, err
	}
	if s.apply, s.adopt, err = fill(c); err != nil {
		return s, err
	}
	var additions []float64
	for n := range 101 {
		took, err := seconds(func() error { return crowd.Apply(c, crowd.Machine(sizedFleet+n).Document()) })
		if additions = append(additions, 1000*took); err != nil {
			return s, err
		}
	}
	if s.add, err = median(additions), daemon.Stop(); err != nil {
		return s, err
	}
	if s.start, err = seconds(func() error { return daemon.Start(args...) }); err != nil {
		return s, err
	}
	usage, err := daemon.Usage()
	s.memory = usage.PeakMiB
	return s, err
}

// fill adopts each machine too, which gives it a state's record.
func fill(c *client.Client) (applying, adopting float64, _ error) {
	for from := 0; from < sizedFleet; from += perWrite {
		var documents strings.Builder
		var targets api.Targets
		for n := from; n < from+perWrite; n++ {
			documents.WriteString(crowd.Machine(n).Document())
			targets.Machines = append(targets.Machines, crowd.Machine(n).MAC().String())
		}
		applied, applyErr := seconds(func() error { return crowd.Apply(c, documents.String()) })
		adopted, err := seconds(func() error {
			_, err := c.Command(context.Background(), api.VerbAdopt, targets, api.CommandOptions{})
			return err
		})
		if applying, adopting = applying+applied, adopting+adopted; applyErr != nil || err != nil {
			return 0, 0, errors.Join(applyErr, err)
		}
	}
	return applying, adopting, nil
}

func sizeMembers(etcd *lab.Etcd, follower *lab.Daemon) error {
	leader, database, err := etcd.Status()
	if err != nil {
		return err
	}
	member, memberErr := leader.Usage()
	daemon, err := follower.Usage()
	fmt.Printf("etcd's database has %.0f MiB; its leader took %.0f MiB of memory, and the daemon that watched all this %.0f MiB\n", database, member.PeakMiB, daemon.PeakMiB)
	return errors.Join(memberErr, err)
}

func timeTakeover(leader, other *lab.Daemon) error {
	const leads, target = `msg="this daemon leads"`, 15
	time.Sleep(2 * time.Second) // for the other to stand
	leader.Signal(syscall.SIGKILL)
	took, err := seconds(func() error { return other.WaitFor(leads, time.Minute) })
	var v verdicts
	v.atMost("seconds to take over from a killed leader", took, target)
	return errors.Join(err, v.missed)
}
