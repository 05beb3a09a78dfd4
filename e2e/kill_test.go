//go:build linux

package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/api/client"
	"github.com/firesteel/firesteel/e2e/internal/crowd"
	"github.com/firesteel/firesteel/e2e/internal/lab"
	. "github.com/firesteel/firesteel/internal/testkit"
)

const groupSize = 20

// writer changes a group of machines, all in one write, again and again.
type writer struct {
	group string
	write func(c *client.Client, number int) error
	// shows reports whether a machine is as the write of that number leaves it.
	shows        func(machine *api.Machine, number int) bool
	acknowledged int
}

func groupOf(group string, number int) string {
	var text strings.Builder
	for n := range groupSize {
		fmt.Fprintf(&text, "---\nkind: Machine\nname: %s%d\nmacs: [02%x%08x]\nlabels: {group: %[1]s, write: '%[5]d'}\n", group, n, group, n, number)
	}
	return text.String()
}

func applier(group string) *writer {
	return &writer{
		group: group,
		write: func(c *client.Client, number int) error { return crowd.Apply(c, groupOf(group, number)) },
		shows: func(machine *api.Machine, number int) bool {
			return machine.Labels["write"] == strconv.Itoa(number) && machine.Revision == uint64(number+1)
		},
	}
}

// commander takes its machines round the phases.
func commander(t *testing.T, group string) *writer {
	verbs := []api.Verb{api.VerbAccept, api.VerbAdopt, api.VerbRelease}
	return &writer{
		group: group,
		write: func(c *client.Client, number int) error {
			_, err := c.Command(t.Context(), verbs[number%3], api.Targets{Selector: "group=" + group}, api.CommandOptions{Confirm: true})
			return err
		},
		shows: func(machine *api.Machine, number int) bool {
			return (machine.Status.Phase == api.PhaseProvisioned) == (number%3 == 1) && machine.Status.Released == (number%3 == 2)
		},
	}
}

// check wants the last acknowledged write, or else all of the one that was under way, and reports that it was the latter.
func (w *writer) check(t *testing.T, c *client.Client) (cutOff bool) {
	t.Helper()
	machines, err := c.List(t.Context(), api.KindMachine, "group="+w.group)
	Must(t, err)
	if cutOff = len(machines) > 0 && !w.shows(machines[0].(*api.Machine), w.acknowledged); cutOff {
		w.acknowledged++
	}
	for _, machine := range machines {
		if m := machine.(*api.Machine); !w.shows(m, w.acknowledged) || len(machines) != groupSize {
			t.Fatalf("one of %d machines is not as write %d left it: %+v, %+v", len(machines), w.acknowledged, m, m.Status)
		}
	}
	Equal(t, "machines", len(machines), groupSize)
	return cutOff
}

func TestAKillLosesNoAcknowledgedWriteAndHalvesNone(t *testing.T) { killUnderWrites(t, 20) }

func TestLongAThousandKillsLoseNoWrite(t *testing.T) { killUnderWrites(t, 1000) }

func killUnderWrites(t *testing.T, kills int) {
	daemon := serve(t, newLab(t), groupOf("a", 0)+groupOf("b", 0)+groupOf("c", 0))
	writers, random := []*writer{applier("a"), applier("b"), commander(t, "c")}, rand.New(rand.NewPCG(1, 2))
	var cutOff, writes int
	for range kills {
		var writing sync.WaitGroup
		c, begun := apiOf(t, daemon), make(chan struct{})
		begin := sync.OnceFunc(func() { close(begun) })
		for _, w := range writers {
			writing.Go(func() {
				defer begin()
				for w.write(c, w.acknowledged+1) == nil {
					w.acknowledged++
					begin()
				}
			})
		}
		<-begun
		time.Sleep(time.Duration(random.Int64N(int64(40 * time.Millisecond))))
		daemon.Signal(syscall.SIGKILL)
		Fails(t, daemon.Stop(), "killed")
		writing.Wait()
		Must(t, daemon.Start())
		for _, w := range writers {
			if w.check(t, apiOf(t, daemon)) {
				cutOff++
			}
		}
		Lacks(t, daemon.Output(), "level=WARN", "level=ERROR")
	}
	for _, w := range writers {
		Equal(t, "group "+w.group+" was written", w.acknowledged > 0, true)
		writes += w.acknowledged
	}
	t.Logf("%d writes, of which %d were stored and then cut off before their reply", writes, cutOff)
}

func TestAKillDuringTheFirstStartLeavesAFolderThatStarts(t *testing.T) { killFirstStarts(t, 15) }

func TestLongAThousandKillsDuringTheFirstStart(t *testing.T) { killFirstStarts(t, 1000) }

func killFirstStarts(t *testing.T, kills int) {
	l := newLab(t)
	daemon, err := l.NewDaemon(program)
	Must(t, err)
	logOnFailure(t, daemon)
	file := filepath.Join(l.Dir, "load.yaml")
	WriteFile(t, file, "kind: Secret\nname: sealed\ndata: {key: example}\n"+groupOf("a", 0))
	args := lab.OwnDHCP("--load", file)
	entries := func() []os.DirEntry {
		list, err := os.ReadDir(daemon.DataDir)
		Must(t, err)
		return list
	}
	Must(t, daemon.Start(args...))
	whole, random, early := len(entries()), rand.New(rand.NewPCG(1, 2)), 0
	for range kills {
		Must(t, daemon.Stop())
		Must(t, daemon.Shell(`rm -r ./*`))
		Must(t, daemon.Launch(args...))
		// The kill goes by how far the folder has come, since most of a start is over before anything is written.
		for made, limit := 1+random.IntN(whole), time.Now().Add(time.Minute); len(entries()) < made && time.Now().Before(limit); {
			time.Sleep(100 * time.Microsecond)
		}
		time.Sleep(time.Duration(random.Int64N(int64(3 * time.Millisecond))))
		daemon.Signal(syscall.SIGKILL)
		if Fails(t, daemon.Stop(), "killed"); !strings.Contains(daemon.Output(), "msg=ready") {
			early++
		}
		token, _ := os.ReadFile(filepath.Join(daemon.DataDir, "admin.token"))

		Must(t, daemon.Start(args...))
		Equal(t, "the load was made twice", applier("a").check(t, apiOf(t, daemon)), false)
		// The log names the first 20 of the 21.
		Equal(t, "this start made all or none", strings.Contains(daemon.Output(), "msg=created"), strings.Contains(daemon.Output(), "changed further resources"))
		if after, _ := os.ReadFile(filepath.Join(daemon.DataDir, "admin.token")); len(token) > 0 {
			Equal(t, "the token is kept", string(after) == string(token), true)
		}
		Equal(t, fmt.Sprint("files, of ", entries()), len(entries()), whole)
		Lacks(t, daemon.Output(), "level=WARN", "level=ERROR")
	}
	t.Logf("%d of %d kills came before the daemon was ready", early, kills)
	Equal(t, "any kill came before the daemon was ready", early > 0, true)
}
