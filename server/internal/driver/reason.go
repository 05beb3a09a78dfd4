package driver

import (
	"context"
	"errors"
)

var errOvertaken = errors.New("the machine's work has moved on")

// unconfirmed is the error of a daemon that cannot learn whether it still leads, or has the latest view.
type unconfirmed struct{ error }

func (u unconfirmed) Unwrap() error { return u.error }

// isOurOwn reports whether err is the daemon's holding back, and so tells nothing of a BMC.
func isOurOwn(err error) bool {
	_, held := errors.AsType[unconfirmed](err)
	return held || errors.Is(err, errOvertaken)
}

// reasonKey has, in a step's context, what tells whether the view still calls for that step.
type reasonKey struct{}

// stillHasReason is asked as late as can be, since a BMC knows nothing of terms: a leader may have been paused for
// any time since it read the step.
func (d *Driver) stillHasReason(ctx context.Context) error {
	if err := d.Inventory.Sync(ctx); err != nil {
		return unconfirmed{err}
	}
	if calledFor, isStep := ctx.Value(reasonKey{}).(func() bool); isStep && !calledFor() {
		return errOvertaken
	}
	return nil
}
