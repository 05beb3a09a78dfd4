package discovery

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/agentwire"
)

// LabelPrefix starts the key of each label that comes from a machine's hardware.
const LabelPrefix = "hardware/"

// IsLabel reports whether key is kept for such labels.
func IsLabel(key string) bool { return strings.HasPrefix(key, LabelPrefix) }

// Labels returns a machine's own labels, and those of its hardware, which may be nil.
func Labels(own map[string]string, hardware *api.Hardware) map[string]string {
	if hardware == nil {
		return own
	}
	fixed := slices.DeleteFunc(slices.Clone(hardware.Disks), func(disk api.Disk) bool { return disk.Removable })
	labels := make(map[string]string, len(own)+11)
	maps.Copy(labels, own)
	for key, value := range map[string]string{
		"vendor": hardware.Vendor, "model": hardware.Model, "serial": hardware.Serial,
		"arch": string(hardware.Arch), "firmware": string(hardware.Firmware),
		"cpu-model": hardware.CPUModel, "cpus": strconv.Itoa(hardware.CPUs), "cores": strconv.Itoa(hardware.Cores),
		"memory-gib": strconv.Itoa(int(math.Round(float64(hardware.MemoryBytes) / (1 << 30)))),
		"disks":      strconv.Itoa(len(fixed)), "nics": strconv.Itoa(len(hardware.NICs)),
	} {
		if value != "" {
			labels[LabelPrefix+key] = value
		}
	}
	return labels
}

// Clean cuts a machine's claims down to the protocol's limits, and to values that exist.
func Clean(h *api.Hardware) {
	cleanTexts(&h.Vendor, &h.Model, &h.Serial, &h.CPUModel)
	if h.Arch != api.ARM64 {
		h.Arch = api.AMD64
	}
	if !slices.Contains([]api.Firmware{api.BIOS, api.UEFI, api.UEFIARM64}, h.Firmware) {
		h.Firmware = ""
	}
	h.Disks = slices.Clone(h.Disks[:min(len(h.Disks), agentwire.MaxDisks)])
	for i := range h.Disks {
		CleanDisk(&h.Disks[i])
	}
	h.NICs = slices.Clone(h.NICs[:min(len(h.NICs), agentwire.MaxNICs)])
	for i := range h.NICs {
		cleanTexts(&h.NICs[i].Name, &h.NICs[i].Driver)
	}
	// The largest real machine stays well under this. Text that JSON must escape need not.
	const maxStoredBytes = 48 << 10
	for stored, _ := json.Marshal(h); len(stored) > maxStoredBytes; stored, _ = json.Marshal(h) {
		if len(h.Disks) > len(h.NICs) {
			h.Disks = slices.Clone(h.Disks[:len(h.Disks)*3/4])
		} else {
			h.NICs = slices.Clone(h.NICs[:len(h.NICs)*3/4])
		}
	}
}

// CleanDisk does the same for one disk.
func CleanDisk(disk *api.Disk) { cleanTexts(&disk.Path, &disk.Model, &disk.Serial, &disk.WWN) }

func cleanTexts(texts ...*string) {
	for _, text := range texts {
		*text = CleanText(*text, agentwire.MaxField)
	}
}

// CleanText makes one line, of at most limit bytes, of a machine's text.
func CleanText(text string, limit int) string {
	spaced := strings.Map(func(char rune) rune {
		if !unicode.IsGraphic(char) {
			return ' '
		}
		return char
	}, text)
	spaced = strings.TrimSpace(spaced)
	return strings.Clone(strings.ToValidUTF8(spaced[:min(len(spaced), limit)], ""))
}
