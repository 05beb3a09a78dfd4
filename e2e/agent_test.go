//go:build linux

package e2e

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/e2e/internal/lab"
	"github.com/firesteel/firesteel/internal/agentwire"
	. "github.com/firesteel/firesteel/internal/testkit"
)

const agentTicket = "ticket-5d41402abc4b2a76"

// agentBench is a guest that boots the agent directly, and a stand-in for the daemon that gives it one job.
type agentBench struct {
	t        *testing.T
	lab      *lab.Lab
	qemu     []string
	mu       sync.Mutex
	messages map[agentwire.Path][]string
}

func newAgentBench(t *testing.T) *agentBench {
	t.Helper()
	l := newLab(t)
	for _, tool := range []string{"sgdisk", "fdisk", "mkfs.btrfs", "mkfs.ext4", "debugfs", "mtype", "fsck.vfat", "xz", "depmod"} {
		if _, err := exec.LookPath(tool); err != nil {
			Unavailable(t, err)
		}
	}
	return &agentBench{t: t, lab: l, messages: map[agentwire.Path][]string{}}
}

func (b *agentBench) shell(script string) string {
	b.t.Helper()
	command := exec.Command("bash", "-eo", "pipefail", "-c", script)
	command.Dir = b.lab.Dir
	output, err := command.CombinedOutput()
	if err != nil {
		b.t.Fatalf("%s: %v: %s", script, err, output)
	}
	return string(output)
}

func (b *agentBench) file(name string) []byte {
	b.t.Helper()
	data, err := os.ReadFile(filepath.Join(b.lab.Dir, name))
	Must(b.t, err)
	return data
}

func usedDisk(mebibytes int) []byte { return bytes.Repeat([]byte("old data"), mebibytes<<17) }

func (b *agentBench) addDisk(name string, mebibytes int, device string) {
	path := filepath.Join(b.lab.Dir, name)
	Must(b.t, os.WriteFile(path, usedDisk(mebibytes), 0o600))
	b.qemu = append(b.qemu, "-drive", "if=none,format=raw,discard=unmap,id="+name+",file="+path, "-device", device+",drive="+name)
}

// boot serves job, with the lab's file "image", and starts the guest.
func (b *agentBench) boot(guest lab.Guest, job agentwire.Job, server, kernelArguments string) *lab.Process {
	b.t.Helper()
	job.Image, job.SHA256 = "http://"+server+"/image", fmt.Sprintf("%x", sha256.Sum256(b.file("image")))
	routes := http.NewServeMux()
	routes.Handle("GET /image", http.FileServer(http.Dir(b.lab.Dir)))
	routes.HandleFunc("POST /"+agentTicket+"/{path}", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		path := agentwire.Path(r.PathValue("path"))
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.messages[path] = append(b.messages[path], string(body)); path == agentwire.PathStart {
			_ = json.NewEncoder(w).Encode(job) // the agent asks again
		}
	})
	var listener net.Listener
	Must(b.t, b.lab.Server.Do(func() (err error) {
		listener, err = net.Listen("tcp4", ":80")
		return err
	}))
	standIn := &http.Server{Handler: routes}
	go func() { _ = standIn.Serve(listener) }()
	b.t.Cleanup(func() { standIn.Close() })

	image, err := lab.AgentImage()
	Must(b.t, err)
	guest.Args = append(slices.Clone(b.qemu), "-kernel", image+"/vmlinuz", "-initrd", image+"/initrd.img", "-append",
		fmt.Sprintf("console=ttyS0 console=tty0 quiet %s=http://%s/%s %s", agentwire.KernelArgument, server, agentTicket, kernelArguments))
	console := powerOn(b.t, b.lab, guest)
	b.t.Cleanup(func() { b.t.Logf("the console:\n%s", lab.Readable(console.Output())) })
	return console
}

func (b *agentBench) received(path agentwire.Path) []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.messages[path])
}

func TestTheAgentFindsEachKindOfDiskAndWritesOnlyToOne(t *testing.T) {
	b := newAgentBench(t)
	siteDHCP(t, b.lab)
	b.qemu = []string{"-device", "virtio-scsi-pci,id=hba", "-device", "qemu-xhci", "-smbios", "type=1,manufacturer=Acme,serial=To be filled by O.E.M."}
	b.addDisk("sata", 48, "ide-hd,bus=ide.0,serial=SATA-1,wwn=0x5000c500a1b2c3d4,model=A model of more than 16 letters")
	b.addDisk("nvme", 49, "nvme,serial=NVME-1")
	b.addDisk("scsi", 50, "scsi-hd,bus=hba.0,serial=SCSI-1,wwn=0x5000c500a1b2c3d5")
	b.addDisk("virtio", 51, "virtio-blk-pci,serial=VIRTIO-1")
	b.addDisk("usb", 47, "usb-storage,serial=USB-1")
	b.shell(`truncate -s 32M raw; truncate -s 24M oem; mkfs.btrfs -q --mixed -L OEM oem
		sgdisk -n 1:1M:+2M -n 6:4M:+24M -n 9:28M:+2M raw; dd if=oem of=raw bs=1M seek=4 conv=notrunc; zstd -q raw -o image`)

	const bootMAC = "52:54:00:aa:00:11"
	guest := b.boot(lab.Guest{Ports: []lab.Port{{MAC: knownMAC}, {MAC: bootMAC}}}, agentwire.Job{
		Task: agentwire.Install, Disk: api.DiskRule{Smallest: true},
		Ignition: `{"ignition":{}}`, CloudInit: map[string]string{"user-data": "#cloud-config\n", "meta-data": "instance-id: one\n"},
		BeforeReboot: []string{
			`mount -t btrfs "${FIRESTEEL_DISK}6" /mnt && [ "$(stat -c %a /mnt/config.ign)" = 600 ]`,
			`cp /mnt/config.ign /mnt/copy`,
		},
	}, lab.ServerAddress, "BOOTIF=01-52-54-00-aa-00-11")
	Must(t, guest.WaitFor("firesteel-agent: asking for an address", lab.BootLimit))
	Must(t, guest.WaitFor("reboot: Restarting system", lab.BootLimit))
	Contains(t, guest.Output(), "asking for an address on eth1 ("+bootMAC+")")
	Lacks(t, guest.Output(), "address on eth0", agentTicket, "cannot load")

	var start agentwire.Start
	Must(t, json.Unmarshal([]byte(b.received(agentwire.PathStart)[0]), &start))
	h := start.Hardware
	Equal(t, "the machine", fmt.Sprintf("%s %q %s %d CPU %d MiB %d NICs", h.Vendor, h.Serial, h.Firmware, h.CPUs, h.MemoryBytes>>20, len(h.NICs)),
		`Acme "" bios 1 CPU 768 MiB 2 NICs`)
	Equal(t, "the disks", len(h.Disks), 5)
	Contains(t, fmt.Sprint(h.Disks),
		`model "A model of more than 16 letters", serial "SATA-1", wwn "0x5000c500a1b2c3d4")`, `serial "SCSI-1", wwn "0x5000c500a1b2c3d5")`,
		`/dev/nvme0n1 (51.4 MB, model "QEMU NVMe Ctrl", serial "NVME-1"`, `/dev/vda (53.5 MB, serial "VIRTIO-1")`, `serial "USB-1", removable)`)
	Contains(t, strings.Join(b.received(agentwire.PathDone), ""), `"serial":"SATA-1"`)

	Contains(t, b.shell("sgdisk --verify sata"), "No problems found")
	Equal(t, "on the OEM partition", b.shell(`dd if=sata of=oem bs=1M skip=4 count=24 status=none
		mkdir out; btrfs restore oem out >/dev/null; cat out/config.ign out/copy`), `{"ignition":{}}{"ignition":{}}`)
	Equal(t, "on the CIDATA partition", b.shell(`dd if=sata of=seed bs=1M skip=43 count=4 status=none
		fsck.vfat -n seed >/dev/null; mtype -i seed ::user-data; mtype -i seed ::meta-data`), "#cloud-config\ninstance-id: one\n")
	for name, size := range map[string]int{"nvme": 49, "scsi": 50, "virtio": 51, "usb": 47} {
		Equal(t, name+" is unchanged", bytes.Equal(b.file(name), usedDisk(size)), true)
	}
}

func TestTheAgentStaysUpAfterAFailedCommandAndLeavesNothingBootable(t *testing.T) {
	b := newAgentBench(t)
	// The stand-in has a name, and an address that only the lease's route leads to.
	const beyond = "198.51.100.10"
	Must(t, b.lab.Server.IP("addr add "+beyond+"/32 dev eth0"))
	siteDHCP(t, b.lab, "--dhcp-option=option:classless-static-route,198.51.100.0/24,"+lab.ServerAddress, "--dhcp-option=option:dns-server,"+beyond)
	_, err := b.lab.Server.Start(exec.Command("dnsmasq", "--no-daemon", "--conf-file=/dev/null", "--no-resolv", "--no-hosts",
		"--local=/test/", "--host-record=daemon.test,"+beyond))
	Must(t, err)
	b.addDisk("target", 48, "nvme,serial=NVME-1,logical_block_size=4096,physical_block_size=4096")
	b.addDisk("data", 64, "virtio-blk-pci")
	b.shell(`sgdisk -n 1:20M:+20M data; mkfs.ext4 -qF -E offset=20971520,nodiscard data 20M
		truncate -s 24M raw; printf 'g\nn\n3\n256\n+16M\nw\n' | fdisk -b 4096 raw
		mkfs.ext4 -qF -b 4096 -L boot -E offset=1048576 raw 16M; xz -9 <raw >image`)

	guest := b.boot(lab.Guest{UEFI: true, Ports: port(knownMAC)}, agentwire.Job{
		Task: agentwire.Install, Disk: api.DiskRule{Serial: "NVME-1"}, WipeOtherDisks: true,
		Ignition: `{"ignition":{}}`, CloudInit: map[string]string{"user-data": "on 4 KiB sectors"},
		BeforeReboot: []string{`mount -t vfat "${FIRESTEEL_DISK}p4" /mnt; cat /mnt/user-data /proc/cmdline; exit 7`},
	}, "daemon.test", "")
	Must(t, guest.WaitFor("the machine stays idle", lab.BootLimit))
	Contains(t, guest.Output(), "failed: beforeReboot command 1")
	failure := strings.Join(b.received(agentwire.PathFailed), "")
	Contains(t, failure, "exit status 7", "output: on 4 KiB sectors", "console=ttyS0")
	Lacks(t, guest.Output()+failure, agentTicket, "panic")
	Contains(t, b.received(agentwire.PathStart)[0], `"firmware":"uefi"`)
	Equal(t, "Done messages", len(b.received(agentwire.PathDone)), 0)

	target := b.file("target")
	Equal(t, "the target has no table", bytes.Contains(target, []byte("EFI PART")) || target[510] != 0, false)
	Contains(t, b.shell(`dd if=target of=boot bs=1M skip=1 count=16 status=none
		debugfs -R 'stat ignition/config.ign' boot; debugfs -R 'cat ignition/config.ign' boot`), "Mode:  0600", `{"ignition":{}}`)
	Equal(t, "the other disk is wiped and discarded", bytes.Equal(b.file("data"), make([]byte, 64<<20)), true)
}
