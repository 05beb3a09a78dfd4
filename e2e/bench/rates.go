//go:build linux

package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/firesteel/firesteel/e2e/internal/crowd"
	"github.com/firesteel/firesteel/e2e/internal/lab"
)

const (
	turnTime    = 2 * time.Second
	connections = 64
)

// work is one kind of load.
type work struct {
	name, peer string
	target     float64
	cpuTarget  float64 // for each unit of work, where there is one
	rate       rateFunc
}

type rateFunc func(c *contender, round int) (float64, error)

var (
	scripts      = asking("/ipxe", crowd.IPXEAgent, connections)
	configs      = asking("/ignition", crowd.IgnitionAgent, connections)
	firstConfigs = firstRequests((*crowd.Hall).Configs, configs)
)

var works = []work{
	{"Proxy DHCP offers", "dnsmasq", 1.1, 0, func(c *contender, _ int) (float64, error) { return c.hall.OffersASecond(c.machines, turnTime) }},
	{"/ipxe, first request", "nginx", 0, 0, firstRequests((*crowd.Hall).Scripts, scripts)},
	{"/ipxe, asked before", "nginx", 0.7, 0, scripts},
	{"/ignition, first request", "nginx", 0.04, 0, firstConfigs},
	{"/ignition, asked before", "nginx", 0.7, 0, configs},
	{"Kernel downloads", "nginx", 0.9, 2, asking("/assets/lab/vmlinuz", crowd.IPXEAgent, 16)},
	{"Loader downloads, 300 at once", "tftpd-hpa", 1.5, 0, loaderDownloads},
}

func compareRates(v *verdicts, ours, peers, large *contender) error {
	fmt.Printf("A second: median (range) of %d turns each\n", fleetRounds)
	for _, w := range works {
		if err := w.compare(v, ours, peers, large); err != nil {
			return err
		}
	}
	return nil
}

// compare takes our daemon, the peers and, if there is one, the daemon with the large fleet.
func (w work) compare(v *verdicts, contenders ...*contender) error {
	var rates, costs [3][]float64
	for round := range fleetRounds {
		for i, c := range contenders {
			rate, cost, err := w.measure(c, round)
			if err != nil {
				return fmt.Errorf("%s: %w", w.name, err)
			}
			rates[i], costs[i] = append(rates[i], rate), append(costs[i], cost)
		}
	}
	fmt.Printf("%s: firesteel %s  %s %s\n", w.name, spread(rates[0]), w.peer, spread(rates[1]))
	v.atLeast("to "+w.peer, ratio(rates[0], rates[1]), w.target)
	if w.cpuTarget > 0 {
		v.atMost("CPU for each, to "+w.peer, ratio(costs[0], costs[1]), w.cpuTarget)
	}
	if rates[2] != nil {
		v.atLeast("large fleet, with "+spread(rates[2])+", to small", ratio(rates[2], rates[0]), scaleTarget)
	}
	return nil
}

// ratio is the median of the rounds' own, since the host's speed drifts.
func ratio(a, b []float64) float64 {
	ratios := make([]float64, len(a))
	for round := range ratios {
		ratios[round] = a[round] / b[round]
	}
	return median(ratios)
}

// measure also returns the server's CPU seconds for each unit of work.
func (w work) measure(c *contender, round int) (rate, cost float64, _ error) {
	before, beforeErr := c.cpu()
	started := time.Now()
	err := c.turn(func() (err error) {
		rate, err = w.rate(c, round)
		return err
	})
	after, afterErr := c.cpu()
	return rate, (after - before).Seconds() / (rate * time.Since(started).Seconds()), cmp.Or(err, beforeErr, afterErr)
}

// Each of wrk's threads has its own sequence of machines, and another in each round.
const randomMachines = `local threads = 0
function setup(thread) threads = threads + 1; thread:set("seed", %d + threads) end
function init() math.randomseed(seed) end
function request()
	local n = math.random(0, %d)
	return string.format("GET %s?mac=02:00:00:%%02x:%%02x:%%02x HTTP/1.1\r\nHost: %s\r\nUser-Agent: %s\r\n\r\n", bit.rshift(n, 16), bit.band(bit.rshift(n, 8), 255), bit.band(n, 255))
end
`

// asking has wrk ask for path, in the name of random machines.
func asking(path, agent string, connections int) rateFunc {
	return func(c *contender, round int) (float64, error) {
		script := filepath.Join(c.lab.Dir, "requests.lua")
		if err := os.WriteFile(script, fmt.Appendf(nil, randomMachines, 10*round, c.machines-1, path, crowd.Web, agent), 0o644); err != nil {
			return 0, err
		}
		return wrk(c.hall.Host, "-t2", fmt.Sprint("-c", connections), fmt.Sprint("-d", turnTime), "-s", script, "http://"+crowd.Web.String())
	}
}

var requestRate = regexp.MustCompile(`Requests/sec:\s+([\d.]+)`)

// wrk returns the requests a second, of which none may fail.
func wrk(host *lab.Host, args ...string) (float64, error) {
	output, err := host.Run(exec.Command("wrk", args...))
	found := requestRate.FindStringSubmatch(output)
	if err != nil || found == nil || strings.Contains(output, "Non-2xx") || strings.Contains(output, "Socket errors") {
		return 0, errors.Join(fmt.Errorf("wrk: %s", output), err)
	}
	return strconv.ParseFloat(found[1], 64)
}

// firstRequests asks for a part of the fleet in each round, and so for all of it in the end. To nginx all are alike.
func firstRequests(ask func(h *crowd.Hall, first, end crowd.Machine, connections int) error, static rateFunc) rateFunc {
	return func(c *contender, round int) (float64, error) {
		if c.daemon == nil {
			return static(c, round)
		}
		first, end, started := round*c.machines/fleetRounds, (round+1)*c.machines/fleetRounds, time.Now()
		err := ask(c.hall, crowd.Machine(first), crowd.Machine(end), connections)
		return float64(end-first) / time.Since(started).Seconds(), err
	}
}

func loaderDownloads(c *contender, _ int) (float64, error) {
	const machines = 300
	if err := c.hall.Sight(machines); err != nil { // so that each download is an event
		return 0, err
	}
	done, started := 0, time.Now()
	for ; time.Since(started) < turnTime; done += machines {
		if err := c.hall.Downloads(machines); err != nil {
			return 0, err
		}
	}
	return float64(done) / time.Since(started).Seconds(), nil
}

// compareSlowConfigs follows the edit, after which Butane has to translate each machine's config whole. That is Butane's
// own speed, and has no target.
func compareSlowConfigs(v *verdicts, ours, peers *contender) error {
	w := work{name: "/ignition, first request, with a unit of its own", peer: "nginx", rate: firstConfigs}
	if err := w.compare(v, ours, peers); err != nil {
		return err
	}
	usage, err := ours.daemon.Usage()
	fmt.Printf("Peak memory after the edit and these: %.0f MiB\n", usage.PeakMiB)
	return err
}
