//go:build linux

package crowd

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// errWrong is worse than a failure: a machine was given what is not its own.
var errWrong = errors.New("it got the wrong content")

// LoaderFolder has Debian's iPXE.
const LoaderFolder = "/usr/lib/ipxe/"

var loaders = sync.OnceValues(func() (files map[string][]byte, err error) {
	files = map[string][]byte{}
	for _, name := range []string{"undionly.kpxe", "snponly.efi"} {
		if files[name], err = os.ReadFile(LoaderFolder + name); err != nil {
			return nil, err
		}
	}
	return files, nil
})

// boot is one try of one machine.
type boot struct {
	Machine
	hall  *Hall
	relay *relayAgent
	own   netip.Addr
}

func (b *boot) run() error {
	name, err := b.configure(rom)
	if err != nil {
		return fmt.Errorf("firmware: %w", err)
	}
	if err := b.loadIPXE(name); err != nil {
		return fmt.Errorf("loader: %w", err)
	}
	script, err := b.configure(ipxe)
	if err != nil {
		return fmt.Errorf("iPXE: %w", err)
	}
	config, err := b.loadKernel(script)
	if err != nil {
		return fmt.Errorf("kernel: %w", err)
	}
	if err := b.ignite(config); err != nil {
		return fmt.Errorf("config: %w", err)
	}
	return nil
}

func (b *boot) loadIPXE(name string) error {
	files, err := loaders()
	if err == nil && b.isUEFI() {
		err = b.hall.probe(b.own, name)
	}
	if err != nil {
		return err
	}
	return b.hall.download(b.own, name, files[map[bool]string{false: "undionly.kpxe", true: "snponly.efi"}[b.isUEFI()]])
}

var kernelLine = regexp.MustCompile(`(?m)^kernel (\S+) .*ignition\.config\.url=(\S+)`)

// loadKernel follows the script, once, and returns the config's URL.
func (b *boot) loadKernel(scriptURL string) (string, error) {
	conn, err := b.hall.connect(b.own)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	var script strings.Builder
	if err := conn.get(IPXEAgent, scriptURL, &script); err != nil {
		return "", err
	}
	line := kernelLine.FindStringSubmatch(script.String())
	if line == nil {
		return "", fmt.Errorf("%w: the script %q", errWrong, &script)
	}
	rest := expected(kernel)
	if err := conn.get(IPXEAgent, line[1], &rest); err != nil || len(rest) == 0 {
		return line[2], err
	}
	return "", fmt.Errorf("%w: a short kernel", errWrong)
}

// expected takes only its own bytes, and is what is left of them.
type expected []byte

func (e *expected) Write(data []byte) (int, error) {
	rest, found := bytes.CutPrefix(*e, data)
	if *e = rest; !found {
		return 0, fmt.Errorf("%w: another kernel", errWrong)
	}
	return len(data), nil
}

// ignite tries as Ignition does, which gives up only on a refusal, but for a minute at most.
func (b *boot) ignite(url string) (err error) {
	for started, wait := time.Now(), second/5; time.Since(started) < time.Minute; wait = min(2*wait, 5*second) {
		var conn *connection
		if conn, err = b.hall.connect(b.own); err == nil {
			_, err = conn.config(b.Machine, url)
			conn.Close()
		}
		if err == nil || errors.Is(err, errRefused) || errors.Is(err, errWrong) {
			break
		}
		time.Sleep(wait)
	}
	return err
}

// Storm is machines that start within a short time.
type Storm struct {
	First    Machine
	Machines int
	Within   time.Duration
	Restarts int // how often one may begin again after a failure
}

// Outcome is how a storm went.
type Outcome struct {
	Seconds   []float64      // from each machine's start to its config, the fastest first
	Restarted map[string]int // by the cause
	Failures  []error
}

// Percentile is the time within which that many of 100 machines were done.
func (o Outcome) Percentile(percent int) float64 {
	return o.Seconds[(len(o.Seconds)*percent+99)/100-1]
}

// Err is nil if every machine booted.
func (o Outcome) Err() error {
	if len(o.Failures) == 0 {
		return nil
	}
	return fmt.Errorf("%d machines failed, such as:\n%w", len(o.Failures), errors.Join(o.Failures[:min(5, len(o.Failures))]...))
}

func (o Outcome) String() string {
	var causes []string
	for _, cause := range slices.Sorted(maps.Keys(o.Restarted)) {
		causes = append(causes, fmt.Sprint(o.Restarted[cause], " at ", cause))
	}
	return fmt.Sprintf("median %.1f s, 99th percentile %.1f s, slowest %.1f s, failed %d, restarted %v",
		o.Percentile(50), o.Percentile(99), o.Percentile(100), len(o.Failures), causes)
}

// Boot takes the machines through DHCP, TFTP, the script, the kernel and Ignition. No two may end with one address.
func (h *Hall) Boot(storm Storm) (Outcome, error) {
	conn, err := h.openRelayPort()
	if err != nil {
		return Outcome{}, err
	}
	defer conn.Close()
	agent := &relayAgent{conn: conn}
	go agent.run()

	outcome, holders := Outcome{Restarted: map[string]int{}}, map[netip.Addr]Machine{}
	var mu sync.Mutex
	var machines sync.WaitGroup
	begun, random := time.Now(), rand.New(rand.NewPCG(1, 1))
	for m := range Machine(storm.Machines) {
		start := begun.Add(time.Duration(random.Float64() * float64(storm.Within)))
		machines.Go(func() {
			time.Sleep(time.Until(start))
			b := &boot{Machine: storm.First + m, hall: h, relay: agent}
			var causes []error
			err := b.run()
			for ; err != nil && !errors.Is(err, errWrong) && len(causes) < storm.Restarts; err = b.run() {
				causes = append(causes, err)
			}
			mu.Lock()
			defer mu.Unlock()
			if other, taken := holders[b.own]; taken && err == nil {
				err = fmt.Errorf("it has %s, as %s does", b.own, other.Name())
			}
			holders[b.own], outcome.Seconds = b.Machine, append(outcome.Seconds, time.Since(start).Seconds())
			for _, cause := range causes {
				step, _, _ := strings.Cut(cause.Error(), ":")
				outcome.Restarted[step]++
			}
			if err != nil {
				outcome.Failures = append(outcome.Failures, fmt.Errorf("%s: %w", b.Name(), err))
			}
		})
	}
	machines.Wait()
	slices.Sort(outcome.Seconds)
	return outcome, nil
}
