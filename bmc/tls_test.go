package bmc

import (
	"crypto/sha256"
	"encoding/pem"
	"io"
	"log"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/redfishsim"
	. "github.com/firesteel/firesteel/internal/testkit"
)

func serveTLS(t *testing.T, sim *redfishsim.Simulator) (*httptest.Server, Target) {
	server := httptest.NewUnstartedServer(sim)
	server.TLS, server.Config.ErrorLog = sim.TLSConfig(), log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server, machine("redfish://" + server.Listener.Addr().String())
}

func TestTLSIsVerified(t *testing.T) {
	sim := simulate(&host{})
	server, target := serveTLS(t, sim)
	fleet, shown := New(Config{}), api.Fingerprint(sha256.Sum256(server.Certificate().Raw))
	ca := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	with := func(change func(*api.BMC)) Target {
		changed := target
		change(&changed.BMC)
		return changed
	}

	fails(t, errorOf(fleet.Power(t.Context(), target)), nil, "self-signed", shown.String(), "`firesteel bmc trust node1`")
	stale := with(func(b *api.BMC) { b.Fingerprint = api.Fingerprint{1} })
	fails(t, errorOf(fleet.Power(t.Context(), stale)), nil, shown.String(), api.Fingerprint{1}.String(), "--replace")
	misnamed := with(func(b *api.BMC) { b.CA, b.URL = ca, strings.Replace(b.URL, "127.0.0.1", "localhost", 1) })
	fails(t, errorOf(fleet.Power(t.Context(), misnamed)), nil, "bmc.ca", "localhost")
	got, err := fleet.Fingerprint(t.Context(), stale)
	Must(t, err)
	Equal(t, "the fingerprint", got, shown)
	Equal(t, "requests before there is trust", len(sim.Requests()), 0)

	power(t, fleet, with(func(b *api.BMC) { b.Fingerprint = shown }), api.PowerOff)
	power(t, fleet, with(func(b *api.BMC) { b.CA = ca }), api.PowerOff)
	power(t, fleet, with(func(b *api.BMC) { b.Insecure, b.LegacyTLS = true, true }), api.PowerOff)
}

func TestRSAKeyExchangeTakesLegacyTLS(t *testing.T) {
	_, target := serveTLS(t, simulate(&host{}, redfishsim.RSAKeyExchangeOnly))
	fleet := New(Config{})
	fails(t, errorOf(fleet.Power(t.Context(), target)), nil, "TLS handshake", "bmc.legacyTLS")
	fails(t, errorOf(fleet.Fingerprint(t.Context(), target)), nil, "bmc.legacyTLS")

	var err error
	target.BMC.LegacyTLS = true
	target.BMC.Fingerprint, err = fleet.Fingerprint(t.Context(), target)
	Must(t, err)
	setPower(t, fleet, target, api.SwitchOn, api.PowerOn)
}

func TestAPortWithoutTLSOrWithoutAListener(t *testing.T) {
	server := httptest.NewServer(simulate(&host{}))
	fleet, target := New(Config{}), machine("redfish://"+server.Listener.Addr().String())
	fails(t, errorOf(fleet.Power(t.Context(), target)), nil, "does not speak TLS", "redfish+http://")
	server.Close()
	fails(t, errorOf(fleet.Power(t.Context(), target)), ErrTemporary, "connection refused")
}
