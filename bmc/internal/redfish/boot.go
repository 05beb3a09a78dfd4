package redfish

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

	schema "github.com/stmcginnis/gofish/redfish"
	"golang.org/x/net/http/httpguts"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/bmc/internal/fault"
	"github.com/firesteel/firesteel/bmc/internal/provider"
)

const (
	readBacks     = 5
	readBackPause = time.Second
)

type override struct {
	Enabled schema.BootSourceOverrideEnabled `json:"BootSourceOverrideEnabled,omitempty"`
	Target  schema.BootSourceOverrideTarget  `json:"BootSourceOverrideTarget,omitempty"`
	Mode    schema.BootSourceOverrideMode    `json:"BootSourceOverrideMode,omitempty"`
}

// meets reports whether o, as read back, is what was asked for. Some BMCs show Once as Continuous.
func (o override) meets(wish override) bool {
	return o.Target == wish.Target && o.Enabled != schema.DisabledBootSourceOverrideEnabled && (wish.Mode == "" || o.Mode == wish.Mode)
}

var (
	targets = map[string]schema.BootSourceOverrideTarget{
		provider.Network: schema.PxeBootSourceOverrideTarget,
		provider.Disk:    schema.HddBootSourceOverrideTarget,
	}
	modes = map[api.Firmware]schema.BootSourceOverrideMode{
		api.BIOS:      schema.LegacyBootSourceOverrideMode,
		api.UEFI:      schema.UEFIBootSourceOverrideMode,
		api.UEFIARM64: schema.UEFIBootSourceOverrideMode,
	}
)

// BootDeviceSet overrides the next boot only, and reads that back. The mode comes from Firmware,
// since bmclib's flag cannot say "unknown".
func (p *Provider) BootDeviceSet(ctx context.Context, device string, _, _ bool) (bool, error) {
	before, err := p.system(ctx)
	if err != nil {
		return false, err
	}
	// iLO refuses a request that has a mode, so the first has none.
	wish := override{Enabled: schema.OnceBootSourceOverrideEnabled, Target: targets[device]}
	place := p.systemPath
	got, err := p.setOverride(ctx, place, wish)
	if settings := before.Settings.SettingsObject.Path; settings != "" && (fault.Refused.Has(err) || err == nil && !got.meets(wish)) {
		place = settings // iDRAC 10 takes changes only there
		got, err = p.setOverride(ctx, place, wish)
	}
	switch {
	case err != nil:
		return false, err
	case !got.meets(wish):
		return false, fault.Temporary.Errorf("accepted a boot from %s, but does not show it when asked; try again, and restart the BMC if this lasts", device)
	}
	// Supermicro resets a mode that is left out, so even leaving it alone may take a second request.
	wish.Mode = cmp.Or(modes[p.Firmware], before.Boot.Mode)
	if shown := cmp.Or(got.Mode, before.Boot.Mode); shown != "" && wish.Mode != "" && shown != wish.Mode {
		err = p.correctMode(ctx, place, wish, shown)
	}
	return err == nil, err
}

func (p *Provider) correctMode(ctx context.Context, place string, wish override, shown schema.BootSourceOverrideMode) error {
	got, err := p.setOverride(ctx, place, wish)
	if err == nil && got.meets(wish) || err != nil && !fault.Refused.Has(err) {
		return err
	}
	// No boot in the wrong mode is left pending, if we can help it. iLO refuses the target None, so the target stays.
	_ = p.patch(ctx, place, override{Enabled: schema.DisabledBootSourceOverrideEnabled})
	return fault.Refused.Errorf("boots in %s mode, and will not change to %s; correct the machine's firmware field, or change the mode in the machine's setup",
		p.Login.Quote(string(shown)), p.Login.Quote(string(wish.Mode)))
}

// setOverride writes wish, and gives what the BMC shows after it has had a moment.
func (p *Provider) setOverride(ctx context.Context, place string, wish override) (override, error) {
	if err := p.patch(ctx, place, wish); err != nil {
		return override{}, err
	}
	for reads := 1; ; reads++ {
		after, _, err := get[system](ctx, p, place)
		if err != nil || after.Boot.meets(wish) || reads == readBacks || !provider.Pause(ctx, readBackPause) {
			return after.Boot, err
		}
	}
}

func (p *Provider) patch(ctx context.Context, place string, wish override) error {
	current, etag, err := get[system](ctx, p, place)
	if err != nil {
		return err
	}
	body, err := json.Marshal(struct{ Boot override }{wish})
	if err != nil {
		return err
	}
	var reason error
	for _, condition := range conditions(etag, current.ETag) {
		headers := map[string]string{}
		if condition != "" {
			headers["If-Match"] = condition
		}
		_, _, err = p.send(ctx, http.MethodPatch, place, body, headers)
		switch status := statusOf(err); {
		case status == http.StatusPreconditionFailed, status == http.StatusPreconditionRequired:
		case status == http.StatusBadRequest && fault.Refused.Has(err): // may be about the tag or about the wish
			reason = err
		default:
			return err
		}
	}
	return cmp.Or(reason, err)
}

// conditions lists the values of If-Match to try, "" being none. Many BMCs refuse the tag that they gave.
func conditions(header, field string) (list []string) {
	given := cmp.Or(header, field)
	candidates := []string{"", "*"}
	if bare := strings.TrimSuffix(strings.Trim(strings.TrimPrefix(strings.Trim(given, `"`), "W/"), `"\`), "-gzip"); bare != "" {
		candidates = []string{given, `"` + bare + `"`, cmp.Or(field, given), bare, "", "*"}
	}
	for _, candidate := range candidates {
		if !slices.Contains(list, candidate) && httpguts.ValidHeaderFieldValue(candidate) {
			list = append(list, candidate)
		}
	}
	return list
}
