package redfishsim

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"time"
)

type override struct {
	Enabled string `json:"BootSourceOverrideEnabled"`
	Target  string `json:"BootSourceOverrideTarget"`
	Mode    string `json:"BootSourceOverrideMode"`
}

var (
	bootEnablings = []string{"Disabled", "Once", "Continuous"}
	bootTargets   = []string{"None", "Pxe", "Hdd"}
	bootModes     = []string{"UEFI", "Legacy"}
)

func (o override) describe() object {
	return object{
		"BootSourceOverrideEnabled": o.Enabled, "BootSourceOverrideEnabled@Redfish.AllowableValues": bootEnablings,
		"BootSourceOverrideTarget": o.Target, "BootSourceOverrideTarget@Redfish.AllowableValues": bootTargets,
		"BootSourceOverrideMode": o.Mode, "BootSourceOverrideMode@Redfish.AllowableValues": bootModes,
	}
}

func (o override) valid() bool {
	return slices.Contains(bootEnablings, o.Enabled) && slices.Contains(bootTargets, o.Target) && slices.Contains(bootModes, o.Mode)
}

func (s *Simulator) getSettings(y *system, _ *http.Request) reply {
	return s.tagged(y, object{
		"@odata.id": y.path() + settingsPath, "@odata.type": "#ComputerSystem.v1_5_0.ComputerSystem",
		"Id": "Settings", "Name": "Pending settings", "Boot": y.boot.describe(),
	})
}

func (s *Simulator) patchSystem(y *system, r *http.Request) reply {
	if s.has(BootInSettingsObject) {
		return badRequest("Base.1.4.PropertyNotWritable", "The property Boot is read-only.")
	}
	return s.patchBoot(y, r)
}

func (s *Simulator) patchBoot(y *system, r *http.Request) reply {
	if status := s.checkETag(y, r.Header.Get("If-Match")); status != http.StatusOK {
		return refuse(status, "Base.1.4.PreconditionFailed", "If-Match does not give the current ETag.")
	}
	patch, err := decode[struct{ Boot override }](r)
	wish, keptMode := patch.Boot, y.boot.Mode
	if s.has(ModeResetWhenOmitted) {
		keptMode = "Legacy"
	}
	next := override{cmp.Or(wish.Enabled, y.boot.Enabled), cmp.Or(wish.Target, y.boot.Target), cmp.Or(wish.Mode, keptMode)}
	switch {
	case err != nil:
		return badRequest("Base.1.4.MalformedJSON", err.Error())
	case s.has(BusyDuringPOST) && y.Host.On() && time.Since(y.started) < s.config.Lag:
		return badRequest("iLO.2.14.UnableToModifyDuringSystemPOST", "")
	case s.has(ModeRefused) && wish.Mode != "":
		return badRequest("Base.1.4.PropertyNotWritable", "The property BootSourceOverrideMode is read-only.")
	case !next.valid(), s.has(TargetNoneRefused) && wish.Target == "None":
		return badRequest("Base.1.4.PropertyValueNotInList", "A value in Boot is not allowed.")
	}
	y.boot = next
	y.version++
	return s.done()
}

func (s *Simulator) tagged(y *system, body object) reply {
	format := `"%d"`
	switch {
	case s.has(WeakETagRefused):
		format = `W/"%d"`
	case s.has(ETagWithQuotes):
		format = `""%d""`
	case s.has(ETagWithGzip):
		format = `"%d-gzip"`
	}
	return reply{status: http.StatusOK, header: http.Header{"Etag": {fmt.Sprintf(format, y.version)}}, body: body}
}

func (s *Simulator) checkETag(y *system, condition string) (status int) {
	switch {
	case condition == "" && s.has(ETagRequired):
		return http.StatusPreconditionRequired
	case condition == "", condition == fmt.Sprintf(`"%d"`, y.version) && !s.has(IfMatchForbidden):
		return http.StatusOK
	}
	return http.StatusPreconditionFailed
}
