package profiles

import (
	"strings"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/agentwire"
)

func (in Input) hyphenatedMAC() string { return strings.ReplaceAll(in.MAC.String(), ":", "-") }

// reportURL has no character that a shell, a unit or a boot loader would want quoted.
func (in Input) reportURL() string {
	return in.Server + "/report/" + in.hyphenatedMAC() + "/" + in.Ticket
}

// otherReportURLs are the same at the other servers.
func (in Input) otherReportURLs() (urls []string) {
	for _, in.Server = range in.OtherServers {
		urls = append(urls, in.reportURL())
	}
	return urls
}

func (in Input) bootedURLs() (urls []string) {
	for _, url := range append([]string{in.reportURL()}, in.otherReportURLs()...) {
		urls = append(urls, url+"/"+string(agentwire.PathBooted))
	}
	return urls
}

func (in Input) configURL() string {
	address := in.Server + "/ignition?mac=" + in.MAC.String()
	if in.Arch != api.AMD64 {
		address += "&arch=" + string(in.Arch)
	}
	if in.Ticket != "" {
		address += "&ticket=" + in.Ticket
	}
	return address
}

// folderURL is where the machine's files of one route are. It has no query, since cloud-init adds each name as text.
func (in Input) folderURL(route string) string {
	address := in.Server + "/" + route + "/" + in.hyphenatedMAC()
	if in.Arch != api.AMD64 {
		address += "/" + string(in.Arch)
	}
	if in.Ticket != "" {
		address += "/" + in.Ticket
	}
	return address
}
