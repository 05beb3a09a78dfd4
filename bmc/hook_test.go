//go:build unix

package bmc

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/firesteel/firesteel/api"
	. "github.com/firesteel/firesteel/internal/testkit"
)

// folder is where a test's script lives and works.
type folder string

func writeScript(t *testing.T, name, script string) folder {
	dir := t.TempDir()
	// A child that another test forks now would hold the file open, and then it could not be run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	Must(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\ncd \"${0%/*}\"\n"+script+"\n"), 0o755))
	return folder(dir)
}

func (f folder) words(name string) string {
	content, _ := os.ReadFile(filepath.Join(string(f), name)) // missing is empty
	return strings.Join(strings.Fields(string(content)), " ")
}

func withHook(t *testing.T, script string) (*Fleet, folder) {
	dir := writeScript(t, "pdu", script)
	return New(Config{HooksDir: string(dir)}), dir
}

func TestAHookThatKnowsTheStateIsReadBack(t *testing.T) {
	fleet, dir := withHook(t, `case $FIRESTEEL_VERB in
		status) cat state 2>/dev/null || echo off; exit ;;
		on) echo On >state ;;
		off|soft) echo off >state ;;
		esac
		echo $FIRESTEEL_VERB $FIRESTEEL_FIRMWARE >>log`)
	target := machine("exec://pdu?boot=true")
	target.Firmware = api.BIOS
	power(t, fleet, target, api.PowerOff)
	setPower(t, fleet, target, api.SwitchOff, api.PowerOff)
	Must(t, fleet.SetNextBoot(t.Context(), target, Network))
	setPower(t, fleet, target, api.SwitchOn, api.PowerOn)
	setPower(t, fleet, target, api.SwitchOn, api.PowerOn)
	Must(t, fleet.SetNextBoot(t.Context(), target, Disk))
	setPower(t, fleet, target, api.Cycle, api.PowerOn)
	setPower(t, fleet, target, api.SoftOff, api.PowerOff)
	Equal(t, "verbs", dir.words("log"), "boot-network bios on boot-disk bios off on soft")
}

func TestAHookThatDoesNotIsTrusted(t *testing.T) {
	t.Parallel()
	fleet, dir := withHook(t, `echo $FIRESTEEL_VERB >>log`)
	target := machine("exec://pdu")
	power(t, fleet, target, api.PowerUnknown)
	setPower(t, fleet, target, api.Cycle, api.PowerUnknown)
	setPower(t, fleet, target, api.SoftOff, api.PowerUnknown)
	Equal(t, "verbs", dir.words("log"), "status status off on status soft")
}

func TestAHookGetsNoArgumentsAndACleanEnvironment(t *testing.T) {
	t.Setenv("FIRESTEEL_TOKEN", "secret")
	t.Setenv("PATH", "/usr/bin:/bin")
	fleet, dir := withHook(t, `{ echo $#; env | grep -Ev '^(OLDPWD|PWD|SHLVL|_)=' | sort; } >log`)
	target := machine("exec://pdu")
	target.MACs = append(target.MACs, otherMAC)
	power(t, fleet, target, api.PowerUnknown)
	Equal(t, "what it saw", dir.words("log"), "0 FIRESTEEL_MAC=52:54:00:aa:00:01 FIRESTEEL_MACHINE=node1 FIRESTEEL_VERB=status PATH=/usr/bin:/bin")
}

func TestAHookThatFails(t *testing.T) {
	target := machine("exec://pdu")
	fleet, dir := withHook(t, "echo outlet 7 is unknown to "+password+" >&2; head -c 5000000 /dev/zero | tr '\\0' x >&2; exit 3")
	_, err := fleet.Power(t.Context(), target)
	fails(t, err, nil, "the hook pdu", "exit status 3", "outlet 7 is unknown")
	Equal(t, "whether the error is short", len(err.Error()) < 600, true)

	fails(t, errorOf(fleet.Power(t.Context(), machine("exec://true"))), nil, "no such file", filepath.Join(string(dir), "true"))
	Must(t, os.Chmod(filepath.Join(string(dir), "pdu"), 0o644))
	fails(t, errorOf(fleet.Power(t.Context(), target)), nil, "permission denied", "executable")
	fails(t, errorOf(New(Config{}).Power(t.Context(), target)), nil, "--hooks-dir")

	fleet, _ = withHook(t, "exit 75")
	fails(t, errorOf(fleet.Power(t.Context(), target)), ErrTemporary, "exit status 75")
}

func TestAHookThatHangsIsKilledWithItsChildren(t *testing.T) {
	fleet, dir := withHook(t, "sleep 30 & echo $! >child; wait")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result := make(chan error, 1)
	go func() { result <- errorOf(fleet.Power(ctx, machine("exec://pdu"))) }()
	eventually(t, "the child", func() bool { return dir.words("child") != "" })
	cancel()
	fails(t, <-result, ErrTemporary, "the hook pdu")
	child, err := strconv.Atoi(dir.words("child"))
	Must(t, err)
	eventually(t, "the child's end", func() bool {
		stat, _ := os.ReadFile("/proc/" + dir.words("child") + "/stat") // a container may never reap it
		return syscall.Kill(child, 0) != nil || bytes.Contains(stat, []byte(") Z "))
	})
}

func TestAHookMayLeaveSomethingRunning(t *testing.T) {
	t.Parallel()
	fleet, dir := withHook(t, "sleep 30 & echo $! >child; echo on")
	start := time.Now()
	power(t, fleet, machine("exec://pdu"), api.PowerOn)
	Equal(t, "whether it was waited for", time.Since(start) > 20*time.Second, false)
	child, err := strconv.Atoi(dir.words("child"))
	Must(t, err)
	Must(t, syscall.Kill(child, syscall.SIGKILL))
}
