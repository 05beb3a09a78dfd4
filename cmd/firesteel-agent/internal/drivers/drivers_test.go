package drivers

import (
	"errors"
	"log"
	"strings"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	. "github.com/firesteel/firesteel/internal/testkit"
)

func file(text string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(text)} }

var modules = fstest.MapFS{
	"modules.dep": file("k/hba.ko: k/scsi_mod.ko\nk/scsi_mod.ko:\nk/sd_mod.ko: k/crc-t10.ko k/scsi_mod.ko\nk/crc-t10.ko:\n" +
		"k/nic.ko:\nk/phy.ko:\nk/extra.ko: k/nic.ko\nk/broken.ko:\n"),
	"modules.alias": file("# a comment\nalias pci:v1000d*sv* hba\nalias scsi:t-0x00* sd_mod\nalias pci:v10ECd0[1-3] nic\n" +
		"alias phy-any phy\nalias dmi:*:pnBox:* broken\n"),
	"modules.softdep": file("softdep nic pre: phy-any absent post: extra\nsoftdep absent pre: hba\n"),
}

func TestDriversFollowTheDevicesThatDriversFind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sys := fstest.MapFS{
			"bus/pci/devices/1/modalias":  file("pci:v1000d0072sv1028\n"),
			"bus/pci/devices/2/modalias":  file("pci:v10ECd02\n"),
			"bus/pci/devices/3/modalias":  file("pci:v10ECd02\n"),
			"bus/pci/devices/4/modalias":  file("pci:v8086d01\n"),
			"bus/acpi/devices/1/modalias": file("dmi:bd01/02/2020:pnBox:\n"),
		}
		var loaded []string
		var console strings.Builder
		loader, err := New(sys, modules, func(name, parameters string) error {
			loaded = append(loaded, strings.TrimSpace(name+" "+parameters))
			switch name {
			case "k/hba.ko":
				sys["bus/scsi/devices/0/modalias"] = file("scsi:t-0x00\n")
			case "k/broken.ko":
				return errors.New("invalid format")
			}
			return nil
		}, log.New(&console, "", 0))
		Must(t, err)
		loader.Settle(func() []string { return nil })
		Equal(t, "loaded", strings.Join(loaded, ", "),
			"k/broken.ko, k/scsi_mod.ko scan=sync, k/hba.ko, k/phy.ko, k/nic.ko, k/extra.ko, k/crc-t10.ko, k/sd_mod.ko")
		Equal(t, "the console", console.String(), "cannot load the driver broken: invalid format\n")
	})
}

func TestHowLongSettlingTakes(t *testing.T) {
	for name, c := range map[string]struct{ startingFor, diskAt, want time.Duration }{
		"a disk that comes late":     {0, 2 * time.Second, 2*time.Second + pollInterval + quietPeriod},
		"a drive that spins up":      {40 * time.Second, 40 * time.Second, 40*time.Second + pollInterval + quietPeriod},
		"a controller that is stuck": {time.Hour, time.Hour, settleLimit + quietPeriod},
	} {
		synctest.Test(t, func(t *testing.T) {
			sys, began := fstest.MapFS{}, time.Now()
			loader, err := New(sys, modules, nil, log.New(t.Output(), "", 0))
			Must(t, err)
			loader.Settle(func() []string {
				if time.Since(began) >= c.diskAt {
					sys["block/sda/size"] = file("1")
				}
				if time.Since(began) < c.startingFor {
					return []string{"nvme0"}
				}
				return nil
			})
			Equal(t, name, time.Since(began), c.want)
		})
	}
}
