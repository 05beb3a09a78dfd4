package main

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	. "github.com/firesteel/firesteel/internal/testkit"
	"github.com/firesteel/firesteel/server"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"firesteel": main, matchboxName: main})
}

// Each script has its own daemon, and its own publishers, on loopback.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Setup:               startDaemon,
		Cmds:                map[string]func(*testscript.TestScript, bool, []string){"serve-tls": serveTLS, "boot": boot, "report": report, "publish": publish, "fault": fault, "mirror-loaders": mirrorLoaders},
	})
}

// boot AGENT PATH fetches a boot route.
func boot(ts *testscript.TestScript, _ bool, args []string) {
	_, err := io.WriteString(ts.Stdout(), send(ts, http.MethodGet, ts.Getenv("BOOT")+args[1], args[0]))
	ts.Check(err)
}

var reportArgument = regexp.MustCompile(`firesteel\.report=(\S+)`)

// report MAC [/failed] waits until a machine is served an installer, and reports that installer's end.
func report(ts *testscript.TestScript, _ bool, args []string) {
	var match []string
	for deadline := time.Now().Add(time.Minute); match == nil; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			ts.Fatalf("%s is served no installer", args[0])
		}
		match = reportArgument.FindStringSubmatch(send(ts, http.MethodGet, ts.Getenv("BOOT")+"/ipxe?mac="+args[0], "iPXE/1.0.0+"))
	}
	send(ts, http.MethodPost, match[1]+strings.Join(args[1:], ""), "curl")
}

func send(ts *testscript.TestScript, method, url, agent string) string {
	request, err := http.NewRequestWithContext(context.Background(), method, url, nil)
	ts.Check(err)
	request.Header.Set("User-Agent", agent)
	response, err := http.DefaultClient.Do(request)
	ts.Check(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	ts.Check(err)
	return string(body)
}

func startDaemon(env *testscript.Env) error {
	config := server.DefaultConfig()
	config.DataDir, config.Log = filepath.Join(env.WorkDir, "data"), slog.New(slog.DiscardHandler)
	config.DHCP, config.TFTP, config.HTTP, config.API = server.Off, server.Off, "127.0.0.1:0", "127.0.0.1:0"
	if err := startPublishers(env, &config); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	daemon, err := server.Open(ctx, config)
	if err != nil {
		cancel()
		return err
	}
	stopped := make(chan error)
	go func() { stopped <- daemon.Run(ctx) }()
	env.Defer(func() {
		cancel()
		if err := <-stopped; err != nil {
			env.T().Fatal(err)
		}
	})
	env.Setenv("FIRESTEEL_SERVER", "http://"+daemon.Addresses().API.String())
	env.Setenv("FIRESTEEL_DATA_DIR", config.DataDir)
	env.Setenv("BOOT", "http://"+daemon.Addresses().HTTP.String())
	env.Setenv("GORACE", "atexit_sleep_ms=0")
	return nil
}

func TestAFlagWinsOverAVariableAndThatOverTheFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "config.yaml")
	WriteFile(t, path, "\ufeffhttp: file\r\ntftp: file\r\ndhcp: off\r\ninterface: [eth1, eth2]\r\nload: one.yaml\r\ntftp-single-port: yes\r\nadvertise:\r\n")
	t.Setenv("FIRESTEEL_CONFIG", path)
	t.Setenv("FIRESTEEL_HTTP", "variable")
	t.Setenv("FIRESTEEL_TFTP", "variable")
	t.Setenv("FIRESTEEL_LOAD", "a.yaml, b.yaml")
	command := newServeCommand()
	Must(t, command.ParseFlags([]string{"--http", "flag"}))
	Must(t, fillFlags(command.Flags(), nil))
	for name, want := range map[string]string{
		"http": "flag", "tftp": "variable", "dhcp": "off", "interface": "[eth1,eth2]", "load": "[a.yaml,b.yaml]",
		"tftp-single-port": "true", "advertise": "", "api": "127.0.0.1:8090",
	} {
		Equal(t, name, command.Flag(name).Value.String(), want)
	}
}
