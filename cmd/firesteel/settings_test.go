package main

import (
	"io"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"testing"

	"github.com/firesteel/firesteel/server"

	. "github.com/firesteel/firesteel/internal/testkit"
)

func TestThePackagedConfigSetsNothingAndEachOfItsKeysIsReal(t *testing.T) {
	read := func(text string) (server.Config, error) {
		path := filepath.Join(t.TempDir(), "config.yaml")
		WriteFile(t, path, text)
		command := newRootCommand()
		command.SetErr(io.Discard)
		read := addServeFlags(command)
		Must(t, command.ParseFlags([]string{"--config", path}))
		config, err := read()
		config.Log = nil
		return config, err
	}
	packaged, err := os.ReadFile("../../deploy/config.yaml")
	Must(t, err)
	defaults, err := read("")
	Must(t, err)
	config, err := read(string(packaged))
	Must(t, err)
	Equal(t, "it leaves the defaults", reflect.DeepEqual(config, defaults), true)

	// Prose has one space after its #.
	config, err = read(regexp.MustCompile(`(?m)^#(\S|  )`).ReplaceAllString(string(packaged), "$1"))
	Must(t, err)
	Equal(t, "advertise", config.Advertise, "192.0.2.10")
	Equal(t, "networks", len(config.DHCPNetworks), 1)
}
