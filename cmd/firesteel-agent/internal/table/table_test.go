package table

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"testing"

	"github.com/firesteel/firesteel/cmd/firesteel-agent/internal/drive"
	"github.com/firesteel/firesteel/cmd/firesteel-agent/internal/drivetest"
	. "github.com/firesteel/firesteel/internal/testkit"
)

var (
	withGaps = drivetest.Sfdisk("label: gpt", "first-lba: 34", `disk1: start=1M, size=1M, type=uefi, attrs="LegacyBIOSBootable"`,
		`disk6: start=2M, size=1M, name=OEM, attrs="GUID:56"`, "disk9: start=3M, size=2M, name=ROOT")
	plainMBR = drivetest.Sfdisk("1M,2M,83,*")
)

const (
	on4K     = `printf 'g\nn\n1\n256\n+1M\nw\n' | fdisk -b 4096 disk`
	bootCode = `; printf 'boot code' | dd of=disk conv=notrunc`
)

func makeImage(t testing.TB, script string) []byte {
	return drivetest.Make(t, drivetest.Blank(8), script)
}

func fitted(t *testing.T, image []byte, size int64) *Table {
	t.Helper()
	table, err := Parse(image[:HeadSize])
	Must(t, err)
	Must(t, table.Fit(drive.Layout{Size: size, SectorSize: table.SectorSize}))
	return table
}

func written(t *testing.T, table *Table) []byte {
	t.Helper()
	disk := drivetest.New(t, make([]byte, table.diskSize))
	Must(t, table.Write(disk))
	return disk.Durable
}

func TestAMovedGPTIsWhatSgdiskMakes(t *testing.T) {
	image := makeImage(t, withGaps+bootCode)
	for _, size := range []int64{8 << 20, 8<<20 + 512, 20 << 20} {
		got := written(t, fitted(t, image, size))
		want := drivetest.Make(t, image, fmt.Sprintf("truncate -s %d disk; sgdisk -e disk", size))
		copy(want[451:454], got[451:454]) // where the protective entry ends in CHS, which nothing reads
		Equal(t, "the start", bytes.Equal(got[:HeadSize], want[:HeadSize]), true)
		Equal(t, "the backup", bytes.Equal(got[size-33*512:], want[size-33*512:]), true)
		Contains(t, drivetest.Examine(t, got, "sgdisk --verify disk"), "No problems found")
	}
}

func TestAHybridMBRIsKept(t *testing.T) {
	image := makeImage(t, withGaps+"; sgdisk -h 1:EE disk"+bootCode)
	table := fitted(t, image, 20<<20)
	_, err := table.AppendFAT("CIDATA", 4<<20)
	Must(t, err)
	disk := written(t, table)
	Equal(t, "the MBR", string(disk[:512]), string(image[:512]))
	Contains(t, drivetest.Examine(t, disk, "sgdisk --verify disk"), "No problems found")
}

func TestAPartitionIsAddedAtTheEnd(t *testing.T) {
	for name, c := range map[string]struct{ script, examine, want string }{
		"GPT":                             {withGaps, "sgdisk --verify disk; sfdisk -d disk", "disk10 : start= 30720, size= 8192, type=EBD0A0A2-B9E5-4433-87C0-68B6B72699C7"},
		"a GPT whose last entry is taken": {drivetest.Sfdisk("label: gpt", "disk128: start=1M, size=1M"), "sfdisk -d disk", "disk1 : start= 30720, size= 8192"},
		"MBR":                             {plainMBR, "sfdisk --verify disk; sfdisk -d disk", "type=83, bootable disk2 : start= 32768, size= 8192, type=1"},
		"4 KiB sectors":                   {on4K, "fdisk -b 4096 -l disk", "disk2 3840 4863 1024 4M Microsoft basic data"},
	} {
		t.Run(name, func(t *testing.T) {
			table := fitted(t, makeImage(t, c.script), 20<<20)
			_, err := table.AppendFAT("CIDATA", 4<<20)
			Must(t, err)
			output := strings.Join(strings.Fields(drivetest.Examine(t, written(t, table), c.examine)), " ")
			Contains(t, output, c.want)
			Lacks(t, output, "corrupt", "mismatch", "not on the end", "Problem")
		})
	}
}

func TestOnAHugeDisk(t *testing.T) {
	p, err := fitted(t, makeImage(t, plainMBR), 8<<40).AppendFAT("CIDATA", 4<<20)
	Must(t, err)
	Equal(t, "where an MBR's new partition ends", p.End(), 2<<40-1<<20)

	table := fitted(t, makeImage(t, withGaps), 8<<40)
	table.sealGPT()
	Equal(t, "the protective entry's sectors", table.mbrEntries()[0].sectors(), 0xffffffff)
}

func TestWhatDoesNotFit(t *testing.T) {
	table := fitted(t, makeImage(t, withGaps), 8<<20)
	_, err := table.AppendFAT("CIDATA", 4<<20)
	Fails(t, err, "no room for 4 MiB")
	Fails(t, table.Fit(drive.Layout{Size: 8<<20 - 512, SectorSize: 512}), "needs 8388608 bytes")
	Fails(t, table.Fit(drive.Layout{Size: 1 << 30, SectorSize: 4096}), "sectors of 512 bytes", "are 4096")
	Fails(t, fitted(t, makeImage(t, on4K), 1<<30).Fit(drive.Layout{Size: 1 << 30, SectorSize: 512}), "sectors of 4096 bytes")

	_, err = fitted(t, makeImage(t, drivetest.Sfdisk(",1M", ",1M", ",1M", ",1M")), 1<<30).AppendFAT("CIDATA", 4<<20)
	Fails(t, err, "all 4 entries")
}

func TestWhatIsNoSoundTable(t *testing.T) {
	flipped := func(at int) []byte {
		image := makeImage(t, withGaps)
		image[at] ^= 1
		return image
	}
	for want, images := range map[string][][]byte{
		"no partition table": {nil, drivetest.Used(1), makeImage(t, "mkfs.vfat disk"), makeImage(t, "mkfs.vfat --mbr=y disk"), makeImage(t, "mkfs.ext4 -q disk")},
		"table is empty":     {makeImage(t, drivetest.Sfdisk("label: gpt"))},
		"header is missing":  {flipped(512)},
		"header's checksum":  {flipped(512 + atLastUsable)},
		"entries' checksum":  {flipped(1024 + atFirstLBA)},
	} {
		for _, image := range images {
			_, err := Parse(image[:min(len(image), HeadSize)])
			Fails(t, err, want)
		}
	}
}

// FuzzParse mends the checksums, so that the fuzzer gets past them.
func FuzzParse(f *testing.F) {
	f.Add(makeImage(f, drivetest.Sfdisk("label: gpt", "table-length: 4", "size=1M, name=OEM"))[:2048])
	f.Add(makeImage(f, plainMBR)[:2048])
	f.Fuzz(func(t *testing.T, start []byte) {
		start = append(slices.Clone(start), make([]byte, 2048)...)
		header := start[512:][:minHeaderSize]
		le.PutUint32(header[atEntriesCRC:], crc32.ChecksumIEEE(start[1024:1536]))
		le.PutUint32(header[atHeaderCRC:], headerCRC(header))
		table, err := Parse(start)
		if err != nil || table.Fit(drive.Layout{Size: 16 << 20, SectorSize: table.SectorSize}) != nil {
			return
		}
		_, _ = table.AppendFAT("CIDATA", 1<<20) // there may be no room
		again, err := Parse(written(t, table)[:HeadSize])
		Must(t, err)
		Equal(t, "the partitions", len(again.Partitions), len(table.Partitions))
		Equal(t, "it fits the disk", again.ImageSize <= 16<<20, true)
	})
}
