//go:build unix

package agent

import (
	"bytes"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/cmd/firesteel-agent/internal/drivetest"
	"github.com/firesteel/firesteel/internal/agentwire"
	. "github.com/firesteel/firesteel/internal/testkit"
)

func TestAnInstallInEachFormat(t *testing.T) {
	image := makeImage(t, "gpt", 5)
	for format, command := range map[string]string{"raw": "cat", "gzip": "gzip", "bzip2": "bzip2 -1", "xz": "xz -0", "zstd": "zstd"} {
		b := newBench(t, packed(t, image, command))
		b.job.Ignition, b.job.CloudInit = "{}", map[string]string{"user-data": "hello"}
		Equal(t, "the outcome", b.run(t), Restart)
		Equal(t, "the timeline", b.said(agentwire.PathProgress),
			`writing http://images.test/disk (`+format+`) to /dev/sda (12.6 MB, serial "sda")
20% written
40% written
60% written
80% written
the image is written, and its SHA-256 is right
the Ignition config is in config.ign on partition 1 (OEM)
the cloud-init files are on partition 2 (CIDATA)`)
		Contains(t, b.said(agentwire.PathDone), `"serial":"sda"`)
		Equal(t, "opened", strings.Join(b.opened, " "), target)

		disk := b.disks[target].Durable
		Equal(t, "the content", bytes.Equal(disk[32<<10:4<<20], image[32<<10:4<<20]), true)
		Equal(t, "GPT headers", bytes.Count(disk, []byte("EFI PART")), 2)
		Contains(t, drivetest.Examine(t, disk, "sgdisk --verify disk"), "No problems found")
	}
}

func TestWhatIsRefusedBeforeAnyWrite(t *testing.T) {
	good, large := makeImage(t, "gpt", 5), makeImage(t, "gpt", 13)
	for want, change := range map[string]func(*bench){
		"404 Not Found. /dev/sda is unchanged": func(b *bench) { b.image = nil },
		"not an http or https URL":             func(b *bench) { b.job.Image = "file:///etc/hostname" },
		"without a SHA-256":                    func(b *bench) { b.job.SHA256 = "" },
		"a qcow2 image":                        func(b *bench) { b.image = packed(t, []byte("QFI\xfb"), "gzip") },
		"a web page":                           func(b *bench) { b.image = []byte("<html>") },
		"no partition table":                   func(b *bench) { b.image = good[1<<20:] },
		"window is over the limit":             func(b *bench) { b.image = drivetest.Make(t, good, "cat disk | zstd --long=28 >z; mv z disk") },
		"needs 13631488 bytes":                 func(b *bench) { b.image = packed(t, large, "zstd") },
		"has 13631488 bytes":                   func(b *bench) { b.image = append(makeImage(t, "dos", 4), drivetest.Blank(9)...) },
		"cut short":                            func(b *bench) { b.image = good[:2<<20] },
		"the disk's are 4096":                  func(b *bench) { b.disks[target].SectorSize = 4096 },
		"2 disks match":                        func(b *bench) { b.job.Disk = api.DiskRule{} },
		"no disk matches":                      func(b *bench) { b.job.Disk.Serial = "sdc" },
		"/dev/sda is in use":                   func(b *bench) { b.inUse = target },
		"/dev/sdb is in use":                   func(b *bench) { b.inUse, b.job.WipeOtherDisks = other, true },
		"nvme0 never became ready":             func(b *bench) { b.starting, b.job.Disk = []string{"nvme0"}, api.DiskRule{Smallest: true} },
		"cannot be the name":                   func(b *bench) { b.job.CloudInit = map[string]string{"../x": ""} },
		`does not know the task "burn-in"`:     func(b *bench) { b.job.Task = "burn-in" },
	} {
		b := newBench(t, good)
		change(b)
		Equal(t, want+": the outcome", b.run(t), Stopped)
		Contains(t, b.said(agentwire.PathFailed), want)
		Contains(t, b.console.String(), want)
		Equal(t, want+": changed", b.changed(), "")
	}
}

func TestALateFailureLeavesNothingBootableAndWipesNothing(t *testing.T) {
	good := makeImage(t, "gpt", 12)
	withoutOEM := bytes.ReplaceAll(good, []byte("OEM\x00"), []byte("own\x00"))
	for want, b := range map[string]*bench{
		"its SHA-256 is":       newBench(t, good),
		"damaged or cut short": newBench(t, packed(t, good, "(zstd | head -c -9)")),
		"it is cut short":      newBench(t, packed(t, good[:2<<20], "zstd")),
		"more than the disk's": newBench(t, packed(t, append(makeImage(t, "dos", 4), drivetest.Blank(9)...), "zstd")),
		"no place for":         newBench(t, withoutOEM),
	} {
		if want == "its SHA-256 is" {
			b.image = withoutOEM
		}
		b.job.Ignition, b.job.WipeOtherDisks = "{}", true
		Equal(t, want+": the outcome", b.run(t), Stopped)
		Contains(t, b.said(agentwire.PathFailed), want)
		Equal(t, want+": changed", b.changed(), target)
		Equal(t, want+": bootable", drivetest.Bootable(b.disks[target].Data), false)
	}
}

func TestWhichDisksAreWiped(t *testing.T) {
	image := makeImage(t, "dos", 4)
	for _, c := range []struct {
		task        agentwire.Task
		others, all bool
		changed     string
		outcome     Outcome
	}{
		{agentwire.Inspect, true, true, "", Restart},
		{agentwire.Install, false, true, target, Restart},
		{agentwire.Install, true, false, target + " " + other, Restart},
		{agentwire.Wipe, false, false, target, PowerOff},
		{agentwire.Wipe, true, false, target + " " + other, PowerOff},
		{agentwire.Wipe, false, true, target + " " + other, PowerOff},
	} {
		b := newBench(t, image)
		b.job.Task, b.job.WipeOtherDisks, b.job.AllDisks = c.task, c.others, c.all
		Equal(t, "the outcome", b.run(t), c.outcome)
		Equal(t, "changed", b.changed(), c.changed)
		Equal(t, "opened", strings.Join(b.opened, " "), c.changed)
		Equal(t, "Done is sent", b.said(agentwire.PathDone) != "", c.task != agentwire.Inspect)
		Equal(t, "writes in a cache", len(b.disks[target].Unsynced)+len(b.disks[other].Unsynced), 0)
	}
}

func TestCommandsRunOnABootableDiskAndAFailureUndoesThat(t *testing.T) {
	for command, outcome := range map[string]Outcome{`[ "$FIRESTEEL_DISK" = ` + target + ` ]`: Restart, "false": Stopped} {
		b := newBench(t, makeImage(t, "gpt", 5))
		b.job.BeforeReboot = []string{command}
		Equal(t, "the outcome", b.run(t), outcome)
		Equal(t, "shared", b.disks[target].Shared, true)
		Equal(t, "bootable", drivetest.Bootable(b.disks[target].Durable), outcome == Restart)
		Equal(t, "a failure is reported", strings.Contains(b.said(agentwire.PathFailed), "command 1"), outcome == Stopped)
	}
}

func TestEachMessageOutlastsARestartOfTheDaemon(t *testing.T) {
	b, tries := newBench(t, makeImage(t, "gpt", 5)), map[agentwire.Path]int{}
	b.status = func(path agentwire.Path, _ string) int {
		if tries[path]++; tries[path] <= 200 {
			return http.StatusServiceUnavailable
		}
		return http.StatusOK
	}
	Equal(t, "the outcome", b.runInFakeTime(t), Restart)
	Equal(t, "tries at Done", tries[agentwire.PathDone], 201)
}

func TestARefusalStopsTheWork(t *testing.T) {
	image := makeImage(t, "gpt", 12)
	for _, c := range []struct {
		from     string // the first message that is refused
		outcome  Outcome
		changed  string
		bootable bool
	}{
		{`{"boot"`, Unwanted, "", false},
		{"writing", Stopped, "", false},
		{"20%", Stopped, target, false},
		{"wiping", Stopped, target, false},
		{`{"disk"`, Stopped, target + " " + other, true},
	} {
		b, over := newBench(t, image), false
		b.job.WipeOtherDisks = true
		b.disks[target].Before = func() error { time.Sleep(time.Second); return nil }
		b.status = func(_ agentwire.Path, body string) int {
			if over = over || strings.HasPrefix(body, c.from); over {
				return http.StatusGone
			}
			return http.StatusOK
		}
		Equal(t, c.from+": the outcome", b.runInFakeTime(t), c.outcome)
		Equal(t, c.from+": changed", b.changed(), c.changed)
		Equal(t, c.from+": bootable", drivetest.Bootable(b.disks[target].Data), c.bootable)
		Contains(t, b.console.String(), "410 Gone")
		if c.from == "20%" {
			Lacks(t, b.console.String(), "60%")
		}
	}
}
