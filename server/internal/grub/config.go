// Package grub writes the configs that a distribution's signed GRUB boots from. They use only the modules that
// are built into it, since under Secure Boot it loads no others.
package grub

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/firesteel/firesteel/api"
)

// ConfigName is the file that GRUB looks for, in a folder that is built into it.
const ConfigName = "grub.cfg"

// Mark is in the query where GRUB asks for a machine's config. TFTP has no User-Agent to tell it from curl.
const Mark = "by=grub"

const ownConfig = `"${firesteel}/grub?mac=${net_default_mac}&arch=${grub_cpu}&` + Mark + `"`

// EntryConfig is the same for every machine: it asks server, a URL, for the config of the port that booted.
func EntryConfig(server string) string {
	return findServer(server) + "configfile " + ownConfig + "\n" + LocalConfig("")
}

// findServer sets $firesteel to server as a device. Debian 12's signed GRUB has no HTTP, and the test of a
// device's root tells that without a request.
func findServer(server string) string {
	parsed, err := url.Parse(server)
	if err != nil {
		parsed = &url.URL{}
	}
	return fmt.Sprintf("set firesteel=%s\nif ! [ -e \"${firesteel}/\" ]; then set firesteel=%s; fi\n",
		quote("(http,"+parsed.Host+")"), quote("(tftp,"+parsed.Hostname()+")"))
}

// WaitConfig shows a line of plain words, and asks server again until it gets another config. Only the first
// one loops, since GRUB's stack would not hold a config within a config for long.
func WaitConfig(line, server string, way api.LocalBoot) string {
	return "echo " + quote("firesteel: "+line) + `
if [ -n "${firesteel_waits}" ]; then
	set firesteel_waits=yes
else
` + indent(findServer(server)+`set firesteel_waits=yes
while [ "${firesteel_waits}" = yes ]; do
	sleep 5
	set firesteel_waits=no
	source `+ownConfig+`
done
`+LocalConfig(way)) + "fi\n"
}

// quote makes text one word that GRUB does not expand.
func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

func indent(lines string) string {
	return "\t" + strings.ReplaceAll(strings.TrimSuffix(lines, "\n"), "\n", "\n\t") + "\n"
}
