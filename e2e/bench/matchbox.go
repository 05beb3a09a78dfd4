//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/firesteel/firesteel/e2e/internal/lab"
)

const (
	fewGroups, manyGroups = 10, 10_000
	scalingTarget         = 0.7
)

// benchMatchbox compares the scripts a second from a large Matchbox folder with those from a small one, by turns.
func benchMatchbox(l *lab.Lab, program string) error {
	var rates [2][]float64
	for round := range rounds {
		for i, groups := range []int{fewGroups, manyGroups} {
			folder := filepath.Join(l.Dir, fmt.Sprint("matchbox", groups))
			if round == 0 {
				if err := writeMatchboxFolder(folder, groups); err != nil {
					return err
				}
			}
			rate, err := scriptsASecond(l, program, folder)
			if err != nil {
				return err
			}
			rates[i] = append(rates[i], rate/1000)
		}
	}
	ratio := median(rates[1]) / median(rates[0])
	fmt.Printf("Thousands of Matchbox scripts a second: median (range) of %d runs each\n%d groups %s  %d groups %s  ratio %.2f  target %.2f\n",
		rounds, fewGroups, spread(rates[0]), manyGroups, spread(rates[1]), ratio, scalingTarget)
	if ratio < scalingTarget {
		return errors.New("the Matchbox folder misses its target")
	}
	return nil
}

// Each request is for a random machine of the folder, with the labels that iPXE sends.
const requests = `request = function()
	local n = math.random(0, %d)
	return wrk.format(nil, string.format("/ipxe?uuid=u%%d&mac=02-00-00-00-%%02x-%%02x&domain=&hostname=&serial=s&arch=x86_64", n, math.floor(n / 256), n %% 256))
end
`

// writeMatchboxFolder gives each group a profile of its own, as Terraform's modules do. There is no default to fall to.
func writeMatchboxFolder(folder string, groups int) error {
	files := map[string]string{"requests.lua": fmt.Sprintf(requests, groups-1)}
	for n := range groups {
		files[fmt.Sprintf("groups/n%d.json", n)] = fmt.Sprintf(`{"profile": "n%d", "selector": {"mac": "02:00:00:00:%02x:%02x"}}`, n, n/256, n%256)
		files[fmt.Sprintf("profiles/n%d.json", n)] = `{"id": "n", "boot": {"kernel": "/assets/vmlinuz", "initrd": ["/assets/initrd.img"], "args": ["console=ttyS0"]}}`
	}
	err := errors.Join(os.MkdirAll(folder+"/groups", 0o755), os.MkdirAll(folder+"/profiles", 0o755))
	for name, text := range files {
		if err == nil {
			err = os.WriteFile(filepath.Join(folder, name), []byte(text), 0o644)
		}
	}
	return err
}

// scriptsASecond runs for long enough to include a rescan of the folder.
func scriptsASecond(l *lab.Lab, program, folder string) (float64, error) {
	address := lab.ServerAddress + ":8080"
	server, err := l.Server.Start(exec.Command("sh", "-c", `exec "$@" 2>/dev/null`, "sh",
		program, "matchbox", "-data-path", folder, "-assets-path=", "-address", address))
	if err != nil {
		return 0, err
	}
	defer func() { _ = server.Stop() }() // by a signal
	wait := exec.Command("curl", "-s", "--noproxy", "*", "--retry", "30", "--retry-connrefused", "--retry-delay", "1", "http://"+address)
	if _, err := l.Site.Run(wait); err != nil {
		return 0, fmt.Errorf("the server did not start: %w", err)
	}
	return wrk(l.Site, "-t1", "-c32", "-d10s", "-s", folder+"/requests.lua", "http://"+address)
}
