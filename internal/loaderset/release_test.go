package loaderset

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"maps"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/loadersim"
	. "github.com/firesteel/firesteel/internal/testkit"
	"github.com/firesteel/firesteel/ipxe"
)

func TestAReleaseGivesEveryFirmwareADefaultAndEveryShimItsSecondStage(t *testing.T) {
	files, err := Unpack(loadersim.Archive(loadersim.Release()))
	Must(t, err)
	folder := t.TempDir()
	for _, file := range files {
		missing := ipxe.NewLoaders(folder, nil).Check(file.Name) // nil where this host's package has it
		if missing != nil {
			Fails(t, missing, "firesteel loaders fetch")
		}
		WriteFile(t, filepath.Join(folder, file.Name), string(file.Content))
		Must(t, ipxe.NewLoaders(folder, nil).Check(file.Name)) // so a crash here leaves no shim alone
	}
	list := List(ipxe.NewLoaders(folder, nil), nil)
	shims := map[api.Firmware]int{}
	for _, loader := range list {
		Equal(t, loader.Name+"'s problem", loader.Problem, "")
		Equal(t, loader.Name+"'s source", loader.Source, api.LoaderInFolder)
		Equal(t, loader.Name+" is signed", loader.Signed, loader.Firmware != api.BIOS)
		if loader.Shim != "" {
			shims[loader.Firmware]++
		}
	}
	Equal(t, "shims", [2]int{shims[api.UEFI], shims[api.UEFIARM64]}, [2]int{2, 2})
}

func TestABadArchiveIsRefused(t *testing.T) {
	const wanted = "ipxeboot/arm64-sb/ipxe.efi"
	with := func(changes map[string]string) []byte {
		entries := loadersim.Release()
		maps.Copy(entries, changes)
		return loadersim.Archive(entries)
	}
	many := map[string]string{}
	for i := range maxEntries {
		many[strconv.Itoa(i)] = ""
	}
	var huge bytes.Buffer
	zipped := gzip.NewWriter(&huge)
	Must(t, tar.NewWriter(zipped).WriteHeader(&tar.Header{Name: "huge", Size: maxUnpacked + 1}))
	Must(t, zipped.Close())
	whole := with(nil)
	for _, c := range []struct {
		archive []byte
		want    string
	}{
		{[]byte("<html>"), "not compressed with gzip"},
		{whole[:len(whole)/2], "not a whole tar archive"},
		{huge.Bytes(), "more than 128 MiB"},
		{with(many), "more than 1000 entries"},
		{with(map[string]string{"ipxeboot/../../x": ""}), "leads outside"},
		{with(map[string]string{"/x": ""}), "leads outside"},
		{with(map[string]string{wanted: loadersim.Link + "../../../x"}), "leads outside"},
		{with(map[string]string{wanted: loadersim.Link + "/x"}), "leads outside"},
		{with(map[string]string{wanted: loadersim.Link + "ipxe.efi"}), "has no file " + wanted},
		{with(map[string]string{wanted: loadersim.Link + "gone"}), "has no file " + wanted},
	} {
		_, err := Unpack(c.archive)
		Fails(t, err, c.want)
	}
}
