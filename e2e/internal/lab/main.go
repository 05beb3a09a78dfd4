//go:build linux

package lab

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

// Main is the body of a program that runs one lab, and takes the path of firesteel as its first argument.
// The lab has a site DHCP server, and is removed on an interrupt too.
func Main(run func(l *Lab, firesteel string) error) {
	if err := runMain(run); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runMain(run func(l *Lab, firesteel string) error) error {
	if len(os.Args) < 2 {
		return fmt.Errorf("usage: %s PATH-OF-FIRESTEEL", os.Args[0])
	}
	if err := Check(); err != nil {
		return err
	}
	l, err := New()
	if err != nil {
		return err
	}
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-interrupts
		os.RemoveAll(l.Dir) // the hosts and their processes end with this program
		os.Exit(1)
	}()
	defer l.Close()
	if _, err := l.StartSiteDHCP(); err != nil {
		return err
	}
	return run(l, os.Args[1])
}
