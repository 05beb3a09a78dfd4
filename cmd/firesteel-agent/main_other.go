//go:build !linux

package main

import "log"

func main() { log.Fatal("firesteel-agent runs only on Linux") }
