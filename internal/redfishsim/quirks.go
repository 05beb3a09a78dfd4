package redfishsim

import (
	"crypto/tls"
	"slices"
)

// Quirk is a way in which some real BMC is reported to differ from the rest.
type Quirk string

// The quirks of ETags, on a PATCH.
const (
	ETagRequired     Quirk = "etag-required"      // 428 without If-Match
	WeakETagRefused  Quirk = "weak-etag-refused"  // gives W/"1", and wants "1"
	ETagWithQuotes   Quirk = "etag-with-quotes"   // gives ""1"", and wants "1"
	ETagWithGzip     Quirk = "etag-with-gzip"     // gives "1-gzip", and wants "1"
	IfMatchForbidden Quirk = "if-match-forbidden" // 412 for any If-Match
)

// The quirks of the boot override.
const (
	ModeResetWhenOmitted Quirk = "mode-reset-when-omitted" // Supermicro: to Legacy
	ModeRefused          Quirk = "mode-refused"            // iLO: 400 for a PATCH that has one
	BootInSettingsObject Quirk = "boot-in-settings-object" // iDRAC 10: read-only on the system
	BusyDuringPOST       Quirk = "busy-during-post"        // iLO: 400 for Config.Lag after each start
	SuccessInErrorObject Quirk = "success-in-error-object" // iLO: 200 with Base.1.4.Success under "error"
	TargetNoneRefused    Quirk = "target-none-refused"     // iLO
)

// The quirks of power.
const (
	NoGracefulRestart Quirk = "no-graceful-restart"
	NoForceRestart    Quirk = "no-force-restart"
	OnlyPowerButton   Quirk = "only-power-button" // allows nothing but ForceOff and PushPowerButton
	// LaggingPowerState shows On and then PoweringOff for Config.Lag after ForceOff, and loses any reset meanwhile.
	LaggingPowerState Quirk = "lagging-power-state"
)

// The quirks of JSON.
const (
	TextForNumber  Quirk = "text-for-number"  // Cisco: "N/A"
	ArrayForObject Quirk = "array-for-object" // ASRock Rack
)

// The quirks of logging in.
const (
	SessionsExhausted    Quirk = "sessions-exhausted"    // iDRAC: all eight slots have leaked, so a new session gets 503
	SpuriousUnauthorized Quirk = "spurious-unauthorized" // iLO: 401 for every third correct login, from the first
	AccountLockout       Quirk = "account-lockout"       // OpenBMC: for 300 s after five failures, and after each further try
	RSAKeyExchangeOnly   Quirk = "rsa-key-exchange-only" // H3C; it takes TLSConfig
)

// AllQuirks lists every Quirk.
func AllQuirks() []Quirk {
	return []Quirk{
		ETagRequired, WeakETagRefused, ETagWithQuotes, ETagWithGzip, IfMatchForbidden,
		ModeResetWhenOmitted, ModeRefused, BootInSettingsObject, BusyDuringPOST, SuccessInErrorObject, TargetNoneRefused,
		NoGracefulRestart, NoForceRestart, OnlyPowerButton, LaggingPowerState, TextForNumber, ArrayForObject,
		SessionsExhausted, SpuriousUnauthorized, AccountLockout, RSAKeyExchangeOnly,
	}
}

func (s *Simulator) has(quirk Quirk) bool { return slices.Contains(s.config.Quirks, quirk) }

// TLSConfig is for the server that runs the Simulator. Add a certificate with an RSA key, as httptest does.
func (s *Simulator) TLSConfig() *tls.Config {
	if !s.has(RSAKeyExchangeOnly) {
		return &tls.Config{}
	}
	return &tls.Config{
		MaxVersion:   tls.VersionTLS12,
		CipherSuites: []uint16{tls.TLS_RSA_WITH_AES_128_GCM_SHA256, tls.TLS_RSA_WITH_AES_256_GCM_SHA384},
	}
}
