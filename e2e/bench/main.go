//go:build linux

// Command bench measures firesteel beside its peers, by turns, and fails if a figure misses its target. Names after
// the path of firesteel pick among the benchmarks.
package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/firesteel/firesteel/e2e/internal/lab"
	"github.com/firesteel/firesteel/internal/suggest"
)

const (
	mac    = "52:54:00:aa:00:01"
	rounds = 3
)

type firmware struct {
	name   string
	uefi   bool
	loaded string // the kernel's first words, once it and its initrd are in memory
	target float64
}

var firmwares = []firmware{
	{"BIOS", false, "Probing EDD", 0.35},
	{"UEFI", true, "EFI stub: Loaded initrd", 0.6},
}

// server starts a boot server on the lab's server host, and returns its processes.
type server func() ([]*lab.Process, error)

var benchmarks = map[string]func(*lab.Lab, string) error{
	"boot": benchBoot, "etcd": benchEtcd, "fleet": benchFleet, "leases": benchLeases, "matchbox": benchMatchbox, "storm": benchStorm,
}

func main() {
	lab.Main(func(l *lab.Lab, program string) (err error) {
		all, picked := slices.Sorted(maps.Keys(benchmarks)), os.Args[2:]
		for _, name := range picked {
			if benchmarks[name] == nil {
				return errors.New(suggest.Unknown("benchmark", name, all))
			}
		}
		for _, name := range all {
			if len(picked) == 0 || slices.Contains(picked, name) {
				err = errors.Join(err, benchmarks[name](l, program))
			}
		}
		return err
	})
}

func benchBoot(l *lab.Lab, program string) error {
	ours, err := firesteel(l, program)
	if err != nil {
		return err
	}
	theirs, err := dnsmasqWithNginx(l)
	if err != nil {
		return err
	}
	fmt.Printf("Seconds from power-on to loaded kernel: median (range) of %d boots each\n", rounds)
	var missed error
	for _, f := range firmwares {
		var seconds [2][]float64
		for range rounds {
			for i, start := range []server{ours, theirs} {
				took, err := timeBoot(l, start, f)
				if err != nil {
					return err
				}
				seconds[i] = append(seconds[i], took.Seconds())
			}
		}
		ratio := median(seconds[0]) / median(seconds[1])
		fmt.Printf("%s  firesteel %s  dnsmasq with nginx %s  ratio %.2f  target %.2f\n", f.name, spread(seconds[0]), spread(seconds[1]), ratio, f.target)
		if ratio > f.target {
			missed = errors.Join(missed, fmt.Errorf("%s misses its target", f.name))
		}
	}
	return missed
}

func timeBoot(l *lab.Lab, start server, f firmware) (time.Duration, error) {
	processes, err := start()
	if err != nil {
		return 0, err
	}
	time.Sleep(lab.RouterProbeTime) // a boot server has been up for a while when a machine starts
	poweredOn := time.Now()
	guest, err := l.PowerOn(lab.Guest{UEFI: f.uefi, Ports: []lab.Port{{MAC: mac}}})
	if err != nil {
		return 0, err
	}
	err = guest.WaitFor(f.loaded, lab.BootLimit)
	took := time.Since(poweredOn)
	for _, process := range append(processes, guest) {
		_ = process.Stop() // by a signal
	}
	return took, err
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func spread(values []float64) string {
	return fmt.Sprintf("%.1f (%.1f-%.1f)", median(values), slices.Min(values), slices.Max(values))
}
