package main

import (
	"fmt"
	"testing"

	. "github.com/firesteel/firesteel/internal/testkit"
)

func TestMatchboxsFlagsWinOverItsVariablesAndThoseOverItsDefaults(t *testing.T) {
	var defaults, set matchboxSettings
	Must(t, defaults.parse(nil))
	Equal(t, "the defaults", fmt.Sprint(defaults), "{{/var/lib/matchbox /var/lib/matchbox/assets  /etc/matchbox/server.crt /etc/matchbox/server.key /etc/matchbox/ca.crt  } "+
		"{127.0.0.1:8080 false /etc/matchbox/ssl/server.crt /etc/matchbox/ssl/server.key} info false}")
	for name, value := range map[string]string{
		"ADDRESS": "variable", "RPC_ADDRESS": "rpc", "ASSETS_PATH": "variable", "CA_FILE": "", "WEB_SSL": "1", "PASSPHRASE": "words", "VERSION": "v0.11.0",
	} {
		t.Setenv("MATCHBOX_"+name, value)
	}
	Must(t, set.parse([]string{"-address=flag", "--data-path", "data", "-assets-path="}))
	Equal(t, "the settings", fmt.Sprint(set), "{{data  rpc /etc/matchbox/server.crt /etc/matchbox/server.key /etc/matchbox/ca.crt  words} "+
		"{flag true /etc/matchbox/ssl/server.crt /etc/matchbox/ssl/server.key} info false}")
	t.Setenv("MATCHBOX_WEB_SSL", "maybe")
	Fails(t, set.parse(nil), "MATCHBOX_WEB_SSL")
}
