//go:build !linux

package doctor

import (
	"context"
	"errors"
	"net"
	"syscall"
	"time"
)

// The daemon is for Linux. These let the same program be built as a client elsewhere.

func onDevice(string) func(string, string, syscall.RawConn) error { return nil }

func mayWrite(string) error { return errors.ErrUnsupported }

func freeBytes(string) (uint64, error) { return 0, errors.ErrUnsupported }

func (*probe) run(context.Context, *net.Interface, time.Duration) error { return errors.ErrUnsupported }
