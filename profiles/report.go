package profiles

import (
	"encoding/json"
	"strings"
)

// reportUnit is an Ignition config, of the oldest spec, by which the installed system reports its first boot.
// The unit is not a oneshot, so that a server out of reach holds up no boot. Its note is not in /var, which may outlast a reinstall.
func (in Input) reportUnit() []byte {
	var commands []string
	for _, url := range in.bootedURLs() {
		commands = append(commands, "/usr/bin/curl -fsS --max-time 20 -X POST -o /etc/firesteel-reported "+url)
	}
	command := commands[0]
	if len(commands) > 1 {
		command = "/bin/sh -c '" + strings.Join(commands, " || ") + "'"
	}
	contents, _ := json.Marshal(`[Unit]
Description=Tell firesteel that the installed system has booted
Wants=network-online.target
After=network-online.target
ConditionPathExists=!/etc/firesteel-reported
StartLimitIntervalSec=1d
StartLimitBurst=360

[Service]
ExecStart=` + command + `
Restart=on-failure
RestartSec=10

[Install]
WantedBy=multi-user.target
`)
	return []byte(`{"ignition":{"version":"3.0.0"},"systemd":{"units":[{"name":"firesteel-report.service","enabled":true,"contents":` + string(contents) + `}]}}`)
}

// reportScript does the same under cloud-init, in the background for the same reason. A small image has
// no curl, and cloud-init itself needs Python.
func (in Input) reportScript() string {
	return `#!/bin/sh
# Tells firesteel that the installed system has booted.
post() {
	if command -v curl; then
		curl -fsS --noproxy '*' --max-time 20 -X POST "$url"
	else
		no_proxy='*' python3 -c 'import sys, urllib.request; urllib.request.urlopen(sys.argv[1], b"", 20)' "$url"
	fi
}
for _ in $(seq 360); do
	for url in '` + strings.Join(in.bootedURLs(), "' '") + `'; do post && exit; done
	sleep 10
done </dev/null >/dev/null 2>&1 &
`
}
