package osconfig

import (
	"fmt"
	"strings"
	"testing"

	"github.com/firesteel/firesteel/cmd/firesteel-agent/internal/drive"
	"github.com/firesteel/firesteel/cmd/firesteel-agent/internal/drivetest"
	"github.com/firesteel/firesteel/cmd/firesteel-agent/internal/table"
	. "github.com/firesteel/firesteel/internal/testkit"
)

// withPartitions makes a disk with partitions at 1 MiB and 4 MiB, each by a command that is given a file.
func withPartitions(t *testing.T, secondName, first, second string) (*drivetest.Disk, *table.Table) {
	t.Helper()
	partition := drivetest.Sfdisk("label: gpt", "1M,3M", "start=4M, size=18M, name="+secondName)
	disk := drivetest.New(t, drivetest.Make(t, drivetest.Blank(28), partition+fmt.Sprintf(`
		truncate -s 3M a; %s a; dd if=a of=disk bs=1M seek=1 conv=notrunc
		truncate -s 18M b; %s b; dd if=b of=disk bs=1M seek=4 conv=notrunc`, first, second)))
	partitions, err := table.Parse(disk.Data[:table.HeadSize])
	Must(t, err)
	Must(t, partitions.Fit(disk.Layout()))
	return disk, partitions
}

func placed(disk *drivetest.Disk) string {
	var all []string
	for name, f := range disk.Files {
		all = append(all, fmt.Sprintf("%s at %d MiB: %s %o %s", f.FileSystem, f.Extent.Start>>20, name, f.Mode, f.Content))
	}
	return strings.Join(all, "\n")
}

func TestWhereIgnitionGoes(t *testing.T) {
	for _, c := range []struct{ secondName, first, second, want string }{
		{"x", "mkfs.ext4 -L boot", "mkfs.btrfs --mixed -L OEM", "btrfs at 4 MiB: config.ign 600 {}"},
		{"OEM", "mkfs.ext4 -L OEM", "mkfs.ext4", "ext4 at 1 MiB: config.ign 600 {}"},
		{"OEM", "true", "mkfs.ext2", "ext4 at 4 MiB: config.ign 600 {}"},
		{"x", "mkfs.vfat -n OEM", "mkfs.ext4 -L boot", "ext4 at 4 MiB: ignition/config.ign 600 {}"},
	} {
		disk, partitions := withPartitions(t, c.secondName, c.first, c.second)
		_, err := Ignition(disk, partitions, "{}")
		Must(t, err)
		Equal(t, c.first+", "+c.second, placed(disk), c.want)
	}
	disk, partitions := withPartitions(t, "root", "mkfs.vfat -n boot", "mkfs.ext4 -L BOOT")
	_, err := Ignition(disk, partitions, "{}")
	Fails(t, err, "no place for an Ignition config", "OEM", "boot")
}

func TestWhereCloudInitGoes(t *testing.T) {
	for _, c := range []struct {
		secondName, second, want string
		formats                  bool
	}{
		{"root", "mkfs.ext4", "partition 3 (CIDATA): vfat at 23 MiB", true},
		{"x", "mkfs.vfat -n cidata", "partition 2 (CIDATA): vfat at 4 MiB", false},
		{"x", "mkfs.vfat -F 32 -n CIDATA", "partition 2 (CIDATA): vfat at 4 MiB", false},
		{"x", "mkfs.ext4 -L cidata", "partition 2 (CIDATA): vfat at 4 MiB", true},
		{"CIDATA", "true", "partition 2 (CIDATA): vfat at 4 MiB", true},
	} {
		disk, partitions := withPartitions(t, c.secondName, "mkfs.vfat -n EFI", c.second)
		where, err := CloudInit(disk, partitions, map[string]string{"user-data": "hello"})
		Must(t, err)
		Equal(t, c.second, where+": "+placed(disk), c.want+": user-data 600 hello")
		Equal(t, c.second+": it is formatted", len(disk.Unsynced) > 0, c.formats)
		found := drivetest.Examine(t, disk.Data, fmt.Sprint("blkid -p disk -O ", disk.Files["user-data"].Extent.Start))
		Contains(t, strings.ToUpper(found), ` LABEL="CIDATA"`, `TYPE="VFAT"`)
	}
}

func TestTheRealToolsTakeOurFAT(t *testing.T) {
	for _, sectorSize := range []int64{512, 4096} {
		for _, size := range []int{minFATSize, maxFATSize} {
			disk := drivetest.New(t, drivetest.Used(size>>20))
			disk.SectorSize = sectorSize
			Must(t, formatFAT(disk, drive.Extent{Size: int64(size)}, seedLabel))
			output := drivetest.Examine(t, disk.Data, fmt.Sprintf(`fsck.vfat -n disk; blkid -p disk
				head -c %d /dev/urandom >data; mcopy -i disk data ::network-config
				mtype -i disk ::network-config | cmp - data; fsck.vfat -n disk`, size-dataStart))
			Contains(t, output, ` LABEL="CIDATA"`, `VERSION="FAT12"`, fmt.Sprintf(`BLOCK_SIZE="%d"`, sectorSize))
		}
	}
}

func TestCheckCloudInit(t *testing.T) {
	Must(t, CheckCloudInit(map[string]string{"user-data": strings.Repeat("x", 14<<20)}))
	Fails(t, CheckCloudInit(map[string]string{"user-data": strings.Repeat("x", 15<<20)}), "need 16 MiB")
	for _, name := range []string{"", ".", "..", "a/b", "/a"} {
		Fails(t, CheckCloudInit(map[string]string{name: ""}), "cannot be the name")
	}
}

func FuzzProbe(f *testing.F) {
	f.Add(drivetest.Make(f, drivetest.Blank(1), "mkfs.vfat -n CIDATA disk")[:512])
	f.Add(drivetest.Make(f, drivetest.Blank(1), "mkfs.ext4 -L boot disk")[:2048])
	f.Fuzz(func(t *testing.T, start []byte) {
		_, label := probe(start)
		Contains(t, string(start), label)
		Lacks(t, label, "\x00")
	})
}
