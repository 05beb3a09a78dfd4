// Package ipxe writes boot scripts that stock iPXE can run, and finds the iPXE loaders on this host.
package ipxe

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/ipxesyntax"
)

// EntryScript is the same for every machine: it asks server, a URL, for the script of the port that booted.
//
// Fetched over the network, it finds that port configured and runs no DHCP, which could wait 16 s for an
// IPv6 router. Embedded in iPXE, it tries each port in turn, several times over, since a switch may block
// a port for up to a minute after iPXE resets the link.
func EntryScript(server string) string {
	return searchScript(func(port string) string { return server + "/ipxe?mac=${" + port + "/mac:hexhyp}&arch=${buildarch}" })
}

// RelayScript finds a port as EntryScript does, and then runs the script at address.
func RelayScript(address string) string { return searchScript(func(string) string { return address }) }

func searchScript(address func(port string) string) string {
	chain := func(port string) string { return "chain --autofree " + address(port) }
	return `#!ipxe
imgfree
isset ${netX/ip} || goto search
` + chain("netX") + ` && exit 0 || exit 1

:search
set round:int32 0
:round
set port:int32 0
:port
isset ${net${port}/mac} || goto next-round
ifclose
ifconf -c dhcp net${port} || goto next-port
set leased yes
` + chain("net${port}") + ` && exit 0 ||
:next-port
inc port
goto port
:next-round
isset ${leased} && exit 1 ||
inc round
iseq ${round} 8 || goto round
echo firesteel: no port got an address by DHCP
exit 1
`
}

// LocalScript sends a machine to its own disk. Older EFI builds cannot boot a local disk, so by default it
// returns to the firmware there. It returns a failure, since EDK II stops at its menu after a success.
func LocalScript(way api.LocalBoot) string {
	const start, sanboot = "#!ipxe\necho firesteel: booting from the local disk\n", "sanboot --no-describe --drive 0x80 ||\nexit 1\n"
	switch way {
	case api.LocalSANBoot:
		return start + sanboot
	case api.LocalExit:
		return start + "exit 1\n"
	case api.LocalExitOK:
		return start + "exit 0\n"
	}
	return start + "iseq ${platform} efi && exit 1 ||\n" + sanboot
}

// WaitScript shows a line of plain words, and a little later runs the script at address in its own place.
func WaitScript(line, address string) string {
	return "#!ipxe\necho firesteel: " + line + "\nsleep 5\nchain --replace --autofree " + address + "\n"
}

// Linux cuts a longer command line short without a word.
const maxCommandLine = 2047

// KernelScript boots a kernel from its URL. It names each initrd, and adds the initrd= argument without
// which a kernel under UEFI does not find it.
func KernelScript(boot api.Boot) (string, error) {
	names, added, err := nameInitrds(boot)
	if err != nil {
		return "", err
	}
	args := slices.Concat(added, boot.Args)
	for _, word := range slices.Concat([]string{boot.Kernel, cmp.Or(boot.Shim, boot.Kernel)}, boot.Initrd, args) {
		if !ipxesyntax.IsArgument(word) {
			return "", fmt.Errorf("iPXE would not pass %.60q on as one argument", word)
		}
	}
	if length := len(strings.Join(args, " ")); length > maxCommandLine {
		return "", fmt.Errorf("the kernel's command line would be %d bytes long, and Linux reads only %d", length, maxCommandLine)
	}
	var script strings.Builder
	// Without imgfree, an autoexec.ipxe that is still loaded becomes part of the initrd.
	script.WriteString("#!ipxe\nimgfree\n")
	script.WriteString(strings.Join(append([]string{"kernel", boot.Kernel}, args...), " ") + "\n")
	for i, address := range boot.Initrd {
		fmt.Fprintf(&script, "initrd --name %s %s\n", names[i], address)
	}
	if boot.Shim != "" { // a build that lacks the command is too old for Secure Boot, and needs no shim
		script.WriteString("shim " + boot.Shim + " ||\n")
	}
	script.WriteString("boot\n")
	return script.String(), nil
}

// nameInitrds returns a name for each initrd, and the initrd= arguments that are missing. A name that the
// arguments already use goes to the file of that name, or else to the first initrd that is left.
func nameInitrds(boot api.Boot) (names, added []string, err error) {
	var wanted []string
	for _, arg := range boot.Args {
		if name, ok := strings.CutPrefix(arg, "initrd="); ok {
			wanted = append(wanted, name)
		}
	}
	taken := []string{fileName(boot.Kernel)}
	for _, address := range boot.Initrd {
		name := fileName(address)
		for slices.Contains(taken, name) {
			name = "_" + name
		}
		taken = append(taken, name)
	}
	names = taken[1:]
	if slices.Contains(wanted, "initrd.magic") { // all initrds as one, in iPXE since 2021
		return names, nil, nil
	}
	for _, name := range wanted {
		if slices.Contains(names, name) {
			continue
		}
		free := slices.IndexFunc(names, func(own string) bool { return !slices.Contains(wanted, own) })
		if free < 0 || !ipxesyntax.IsArgument(name) {
			return nil, nil, fmt.Errorf("initrd=%.60s matches no file in boot.initrd; leave it out, and it is added for you", name)
		}
		names[free] = name
	}
	for _, name := range names {
		if !slices.Contains(wanted, name) {
			added = append(added, "initrd="+name)
		}
	}
	return names, added, nil
}

var oddCharacters = regexp.MustCompile(`[^A-Za-z0-9._-]|^-`)

func fileName(address string) string {
	if parsed, err := url.Parse(address); err == nil {
		address = parsed.Path
	}
	return oddCharacters.ReplaceAllString(path.Base(address), "_")
}
