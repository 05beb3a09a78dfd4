package redfishsim

import (
	"net/http"
	"slices"
	"time"
)

func (s *Simulator) resetTypes() []string {
	if s.has(OnlyPowerButton) {
		return []string{"ForceOff", "PushPowerButton"}
	}
	types := []string{"On", "ForceOff", "GracefulShutdown", "PushPowerButton"}
	if !s.has(NoGracefulRestart) {
		types = append(types, "GracefulRestart")
	}
	if !s.has(NoForceRestart) {
		types = append(types, "ForceRestart")
	}
	return types
}

func (s *Simulator) lags(y *system) bool {
	return s.has(LaggingPowerState) && time.Since(y.stopped) < s.config.Lag
}

func (s *Simulator) powerState(y *system) string {
	switch {
	case s.lags(y) && time.Since(y.stopped) > s.config.Lag/2:
		return "PoweringOff"
	case s.lags(y) || y.Host.On():
		return "On"
	}
	return "Off"
}

func (s *Simulator) reset(y *system, r *http.Request) reply {
	action, err := decode[struct{ ResetType string }](r)
	switch {
	case err != nil:
		return badRequest("Base.1.4.MalformedJSON", err.Error())
	case !slices.Contains(s.resetTypes(), action.ResetType):
		return badRequest("Base.1.4.ActionParameterValueNotInList", "That ResetType is not allowed.")
	case s.lags(y):
		return s.done()
	case y.Host.On() && action.ResetType == "On":
		return refuse(http.StatusConflict, "Base.1.4.ResourceInUse", "The system is already on.")
	case !y.Host.On() && action.ResetType != "On" && action.ResetType != "PushPowerButton":
		return refuse(http.StatusConflict, "Base.1.4.ResourceInStandby", "The system is off.")
	}
	switch {
	case !y.Host.On():
		y.start()
	case action.ResetType == "ForceOff":
		y.Host.PowerOff()
		y.stopped = time.Now()
	case action.ResetType == "GracefulShutdown", action.ResetType == "PushPowerButton":
		y.Host.Shutdown()
	default: // a restart, which a Host cannot do gracefully
		y.Host.PowerOff()
		y.start()
	}
	y.version++
	return s.done()
}

func (y *system) start() {
	boot := Boot{Mode: y.boot.Mode}
	if y.boot.Enabled != "Disabled" && y.boot.Target != "None" {
		boot.Target = y.boot.Target
	}
	if y.boot.Enabled == "Once" {
		y.boot.Enabled, y.boot.Target = "Disabled", "None"
	}
	y.Host.PowerOn(boot)
	y.started = time.Now()
}

func (s *Simulator) done() reply {
	if s.has(SuccessInErrorObject) {
		return refuse(http.StatusOK, "Base.1.4.Success", "The request succeeded.")
	}
	return reply{status: http.StatusNoContent}
}
