package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/firesteel/firesteel/internal/testkit"
)

func TestKernelArgument(t *testing.T) {
	for commandLine, want := range map[string]string{
		"quiet BOOTIF=01-aa\n":    "01-aa",
		`BOOTIF=a "BOOTIF=b=c" x`: "b=c",
		"XBOOTIF=a BOOTIF":        "",
	} {
		Equal(t, commandLine, kernelArgument(commandLine, "BOOTIF"), want)
	}
}

func TestALongLineGoesToTheKernelInParts(t *testing.T) {
	path := filepath.Join(t.TempDir(), "kmsg")
	WriteFile(t, path, "")
	_, err := kernelLog(path).Write([]byte(strings.Repeat("x", 900) + "rest\n"))
	Must(t, err)
	got, err := os.ReadFile(path)
	Must(t, err)
	Equal(t, "the log", string(got), "<2>"+strings.Repeat("x", 900)+"<2>rest\n")
}
