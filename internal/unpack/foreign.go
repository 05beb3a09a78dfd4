package unpack

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
)

const (
	convert = "convert it with qemu-img convert -O raw"
	extract = "serve the disk image that is in it"
	repack  = "compress it with gzip, bzip2, xz or zstd instead"
)

var foreignFormats = []struct {
	offset       int
	magic        string
	name, wayOut string
}{
	{0, "QFI\xfb", "a qcow2 image", convert},
	{0, "KDMV", "a VMDK image", convert},
	{0, "# Disk DescriptorFile", "a VMDK descriptor", convert},
	{0, "vhdxfile", "a VHDX image", convert},
	{0, "conectix", "a VHD image", convert},
	{64, "\x7f\x10\xda\xbe", "a VDI image", convert},
	{0, "PK\x03\x04", "a zip archive", extract},
	{0, "7z\xbc\xaf\x27\x1c", "a 7z archive", extract},
	{257, "ustar", "a tar archive", extract},
	{0, "\x04\x22\x4d\x18", "compressed with lz4", repack},
	{0, "hsqs", "a squashfs file system", "use an image of a whole disk"},
	{32769, "CD001", "an ISO image", "use the vendor's raw disk image"},
}

// Foreign says what content is, if its start shows that it is no raw disk image.
func Foreign(start []byte) error {
	for _, format := range foreignFormats {
		if len(start) > format.offset && bytes.HasPrefix(start[format.offset:], []byte(format.magic)) {
			return fmt.Errorf("it is %s; %s", format.name, format.wayOut)
		}
	}
	if format := formatOf(start); format != Raw {
		return fmt.Errorf("it is compressed twice, with %s inside; compress it once", format)
	}
	if len(start) == 0 {
		return unsupported("it is empty")
	}
	if len(start) >= 512 && string(start[510:512]) == "\x55\xaa" {
		return nil // boot code can look like anything
	}
	switch kind := http.DetectContentType(start); {
	case strings.HasPrefix(kind, "text/html"):
		return unsupported("it is a web page; give the URL of the file itself")
	case strings.HasPrefix(kind, "text/"):
		return unsupported("it is text; give the URL of a disk image")
	}
	return nil
}
