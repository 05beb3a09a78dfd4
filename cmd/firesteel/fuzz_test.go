package main

import (
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/catalogue"
	. "github.com/firesteel/firesteel/internal/testkit"
	"github.com/firesteel/firesteel/ipxe"
	"github.com/firesteel/firesteel/server"
)

// The text is the config file, or an entry of the site's catalogue. No daemon is started with it.
func FuzzTheDaemonsFilesAreReadOrTheirFaultIsPlaced(f *testing.F) {
	f.Add("dhcp: server\ndiscover: yes\nboot-network: [192.0.2.0/24, 2001:db8::1]\nloader: [uefi=a.efi, b.efi]\ntftp-block-size: 512\n"+
		"dhcp-range: 192.0.2.10-192.0.2.20\ndhcp-subnet: 192.0.2.0/24\ndhcp-lease-time: 1h30m\n", false)
	f.Add("dhcp-networks:\n- &a {subnet: 10.0.0.0/8, ranges: [10.0.0.2-10.0.0.9], dns: [10.0.0.1], mtu: 9000}\n- {<<: *a, lease-time: 5m}\n", false)
	f.Add("base: rhel\ntitle: Ours\nchannels: ['9']\nsource: {url: 'https://mirror.test/{version}/{arch}'}\n", true)
	f.Add("base: ubuntu\nfiles: [{name: a.iso, path: 'a-{version}.iso'}, {name: vmlinuz, iso: a.iso}, {name: initrd}]\narchitectures: {amd64: x}\n", true)
	folder := f.TempDir()
	path := filepath.Join(folder, "ours", "os.yaml")
	f.Fuzz(func(t *testing.T, text string, isEntry bool) {
		WriteFile(t, path, text)
		defer os.Remove(path)
		if isEntry {
			checkEntry(t, folder)
			return
		}
		command := &cobra.Command{}
		command.SetErr(io.Discard)
		command.Flags().String("data-dir", "", "")
		read := addServeFlags(command)
		Must(t, command.Flags().Set("config", path))
		config, err := read()
		if err != nil {
			Equal(t, err.Error()+" names a line or a flag", strings.HasPrefix(err.Error(), path+":") || strings.HasPrefix(err.Error(), "--"), true)
			return
		}
		for _, network := range config.BootNetworks {
			Equal(t, "the boot network", network, network.Masked())
		}
		for _, network := range config.DHCPNetworks {
			for _, addresses := range network.Ranges {
				again, err := parseText[server.AddressRange](addresses.String())
				Equal(t, "the range, read again", err == nil && again == addresses, true)
			}
			again, err := parseText[api.Duration](network.LeaseTime.String())
			Equal(t, "the lease time, read again", err == nil && again == network.LeaseTime, true)
		}
		if loaders, err := ipxe.ParseDefaults(config.Loaders); err == nil {
			checkLocal(t, slices.Collect(maps.Values(loaders))...)
		}
	})
}

func checkEntry(t *testing.T, folder string) {
	systems, err := catalogue.Load(folder, nil)
	if err != nil {
		Contains(t, err.Error(), "os.yaml")
		return
	}
	for _, entry := range systems.WithPrograms() {
		checkLocal(t, entry.Channels...)
		for _, file := range entry.Files {
			checkLocal(t, file.Name)
		}
	}
}

func checkLocal(t *testing.T, names ...string) {
	for _, name := range names {
		Equal(t, name+" stays in its folder", filepath.IsLocal(name), true)
	}
}
