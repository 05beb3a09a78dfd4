//go:build linux

package main

import (
	"errors"
	"fmt"
)

// verdicts prints each figure beside its target, and keeps those that miss.
type verdicts struct{ missed error }

// A target of 0 is none.
func (v *verdicts) atLeast(what string, figure, target float64) {
	if target == 0 {
		fmt.Printf("    %s: %.3g\n", what, figure)
		return
	}
	v.judge(fmt.Sprintf("%s: %.3g, at least %.3g", what, figure, target), figure >= target)
}

func (v *verdicts) atMost(what string, figure, target float64) {
	v.judge(fmt.Sprintf("%s: %.3g, at most %.3g", what, figure, target), figure <= target)
}

func (v *verdicts) judge(line string, met bool) {
	if !met {
		line += "  MISSED"
		v.missed = errors.Join(v.missed, errors.New(line))
	}
	fmt.Println("    " + line)
}
