//go:build !unix

package hook

import "os/exec"

// Without process groups, only the program itself is killed.
func killAsGroup(*exec.Cmd) {}
