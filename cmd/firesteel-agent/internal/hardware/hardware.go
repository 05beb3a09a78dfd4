// Package hardware describes a machine from /sys and /proc, without udev and without opening a disk.
package hardware

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/agentwire"
)

// Root is the folder that holds sys and proc.
type Root string

// Describe leaves out what it cannot read.
func (r Root) Describe() api.Hardware {
	disks, nics := r.Disks(), r.nics()
	h := api.Hardware{
		Vendor: r.identity("sys_vendor", "board_vendor"), Model: r.identity("product_name", "board_name"),
		Serial: r.identity("product_serial", "chassis_serial", "board_serial"),
		Arch:   api.Arch(runtime.GOARCH), Firmware: api.BIOS, CPUModel: clean(r.field("proc/cpuinfo", "model name")),
		Disks: disks[:min(len(disks), agentwire.MaxDisks)], NICs: nics[:min(len(nics), agentwire.MaxNICs)],
	}
	if h.Arch == api.ARM64 {
		h.Firmware = api.UEFIARM64
	} else if exists(r.path("sys/firmware/efi")) {
		h.Firmware = api.UEFI
	}
	h.CPUs, h.Cores = r.processors()

	var usableKiB uint64
	_, _ = fmt.Sscan(r.field("proc/meminfo", "MemTotal"), &usableKiB) // or it stays 0
	smbios := parseSMBIOS(readFile(r.path("sys/firmware/dmi/tables/DMI")))
	h.MemoryBytes = max(smbios.memoryBytes, usableKiB<<10)
	h.CPUModel = cmp.Or(h.CPUModel, meaningful(smbios.cpuModel)) // an ARM kernel names none
	return h
}

func (r Root) processors() (threads, cores int) {
	seen := map[string]bool{}
	for _, file := range r.glob("sys/devices/system/cpu/cpu[0-9]*/topology/thread_siblings_list") {
		threads++
		seen[string(readFile(file))] = true
	}
	return threads, len(seen)
}

// placeholder matches what firmware says where its maker filled nothing in.
var placeholder = regexp.MustCompile(`(?i)^(to be filled.*|default string|not (specified|applicable|available|present|settable)|none|n/?a|` +
	`unknown|invalid|empty|o\.?e\.?m\.?|(system|chassis|base ?board) (serial( number)?|product name|manufacturer)|` +
	`0?123456789?0?|[-0. ]*|f+|x+)$`)

func meaningful(text string) string {
	if text = clean(text); placeholder.MatchString(text) {
		return ""
	}
	return text
}

// identity returns the first of the firmware's texts that means something.
func (r Root) identity(names ...string) string {
	for _, name := range names {
		if text := meaningful(read(r.path("sys/class/dmi/id"), name)); text != "" {
			return text
		}
	}
	return ""
}

// field reads a file with lines such as "name: value".
func (r Root) field(file, name string) string {
	for line := range strings.Lines(string(readFile(r.path(file)))) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return value
		}
	}
	return ""
}

func (r Root) path(name string) string { return filepath.Join(string(r), name) }

func (r Root) glob(pattern string) []string {
	paths, _ := filepath.Glob(r.path(pattern)) // the patterns are constants
	return paths
}

// onUSB looks at where the kernel has put a device in its tree.
func (r Root) onUSB(folder string) bool { return r.usbDevice(folder) != "" }

// usbDevice returns the folder of the USB device that folder's is part of, if any.
func (r Root) usbDevice(folder string) string {
	folder, _ = filepath.EvalSymlinks(folder)
	for ; len(folder) > len(r); folder = filepath.Dir(folder) {
		if exists(filepath.Join(folder, "idVendor")) {
			return folder
		}
	}
	return ""
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func readFile(path string) []byte {
	data, _ := os.ReadFile(path) // which attributes exist depends on the driver
	return data
}

func read(folder, name string) string { return clean(string(readFile(filepath.Join(folder, name)))) }

func readNumber(folder, name string) uint64 {
	number, _ := strconv.ParseUint(read(folder, name), 10, 63) // or it is 0
	return number
}

// clean makes a device's text printable, and short enough to report.
func clean(text string) string {
	text = strings.TrimSpace(strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' {
			return -1
		}
		return r
	}, text))
	return text[:min(len(text), agentwire.MaxField)]
}
