//go:build linux

package lab

import (
	"errors"
	"time"

	"github.com/prometheus/procfs"
)

// Usage is what a running process has taken.
type Usage struct {
	PeakMiB     float64 // resident, mapped files included
	CPU         time.Duration
	Descriptors int // now
}

// Usage reads it from the kernel.
func (p *Process) Usage() (Usage, error) {
	process, err := procfs.NewProc(p.command.Process.Pid)
	if err != nil {
		return Usage{}, err
	}
	stat, statErr := process.Stat()
	status, statusErr := process.NewStatus()
	descriptors, err := process.FileDescriptorsLen()
	usage := Usage{float64(status.VmHWM) / (1 << 20), time.Duration(stat.CPUTime() * float64(time.Second)), descriptors}
	return usage, errors.Join(statErr, statusErr, err)
}
