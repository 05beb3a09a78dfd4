// Package wording spells amounts and states for people, alike on the command line and on the web page.
package wording

import (
	"fmt"
	"time"
)

// Ago reads as: 5m ago.
func Ago(at time.Time) string {
	switch age := time.Since(at); {
	case age < 2*time.Minute:
		return fmt.Sprintf("%.0fs ago", max(0, age.Seconds()))
	case age < 2*time.Hour:
		return fmt.Sprintf("%.0fm ago", age.Minutes())
	case age < 48*time.Hour:
		return fmt.Sprintf("%.0fh ago", age.Hours())
	default:
		return fmt.Sprintf("%.0fd ago", age.Hours()/24)
	}
}

// Milliseconds reads as: 12.5ms, or 3.0s.
func Milliseconds(ms float64) string {
	if ms < 1000 {
		return fmt.Sprintf("%.1fms", ms)
	}
	return fmt.Sprintf("%.1fs", ms/1000)
}

// Bytes reads as: 1.5 MB.
func Bytes(bytes int64) string {
	if bytes < 1000 {
		return fmt.Sprintf("%d B", bytes)
	}
	size, units := float64(bytes)/1000, "kMGT"
	for ; size >= 999.95 && len(units) > 1; units = units[1:] {
		size /= 1000
	}
	return fmt.Sprintf("%.1f %cB", size, units[0])
}
