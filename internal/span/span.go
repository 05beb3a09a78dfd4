// Package span reads lengths of time that may run to days, which time.ParseDuration does not know.
package span

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

// Day is 24 hours.
const Day = 24 * time.Hour

// Parse reads a whole number of days, as in 30d, or what time.ParseDuration does. It takes nothing negative.
func Parse(text string) (time.Duration, error) {
	if number, inDays := strings.CutSuffix(text, "d"); inDays {
		if days, err := strconv.ParseUint(number, 10, 16); err == nil {
			return time.Duration(days) * Day, nil
		}
	} else if length, err := time.ParseDuration(text); err == nil && length >= 0 {
		return length, nil
	}
	return 0, errors.New("want a length of time, as in 90m, 12h or 30d")
}
