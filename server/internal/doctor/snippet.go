package doctor

import (
	"embed"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"text/template"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/suggest"
)

var servers = []string{"dnsmasq", "isc", "kea"}

//go:embed snippets
var snippets embed.FS

// client is one kind of firmware. It is told by the start of its vendor class, which every server can match
// without an option's definition that might clash with the site's own.
type client struct {
	Name    string
	Classes []string
	HTTP    bool
	File    string
}

const maxFileName = 127 // of DHCP's field

// Snippet returns configuration with which server sends machines to the boot port at boot, and to TFTP on that host.
// A default loader's name has nothing that needs quoting.
func Snippet(server string, boot netip.AddrPort, loader func(api.Firmware) string) (string, error) {
	text, err := snippets.ReadFile("snippets/" + server + ".tmpl")
	if err != nil {
		return "", errors.New("--snippet: " + suggest.Unknown("server", server, servers))
	}
	if !boot.Addr().Is4() || boot.Addr().IsLoopback() {
		return "", fmt.Errorf("machines cannot boot from %s; pass --advertise with an IPv4 address that they can reach", boot.Addr())
	}
	url := "http://" + boot.String()
	bios, x86, arm := loader(api.BIOS), loader(api.UEFI), loader(api.UEFIARM64)
	for _, name := range []string{bios, x86, arm} {
		if len(url+"/loaders/"+name) > maxFileName {
			return "", fmt.Errorf("the URL of the loader %s is too long for DHCP; give it a name of up to %d characters",
				name, maxFileName-len(url+"/loaders/"))
		}
	}
	var out strings.Builder
	err = template.Must(template.New(server).Parse(string(text))).Execute(&out, map[string]any{
		"Address": boot.Addr(), "Script": url + "/boot.ipxe",
		"Clients": []client{
			{"bios", []string{"PXEClient:Arch:00000"}, false, bios},
			{"uefi", []string{"PXEClient:Arch:00007", "PXEClient:Arch:00009"}, false, x86},
			{"arm64", []string{"PXEClient:Arch:00011"}, false, arm},
			{"http-uefi", []string{"HTTPClient:Arch:00016"}, true, url + "/loaders/" + x86},
			{"http-arm64", []string{"HTTPClient:Arch:00019"}, true, url + "/loaders/" + arm},
		},
	})
	return out.String(), err
}
