package server

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/firesteel/firesteel/internal/testkit"
)

func TestTheWebhookIsToldOfEachPhaseInOrderAndHoldsNothingUp(t *testing.T) {
	t.Parallel()
	key, keyFile := []byte(strings.Repeat("k", 32)), filepath.Join(t.TempDir(), "key")
	WriteFile(t, keyFile, base64.StdEncoding.EncodeToString(key)+"\n")
	bodies, answer := make(chan []byte, 20), make(chan struct{})
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mac := hmac.New(sha256.New, key)
		fmt.Fprintf(mac, "%s.%s.%s", r.Header.Get("webhook-id"), r.Header.Get("webhook-timestamp"), body)
		if r.Header.Get("webhook-signature") != "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)) || r.URL.Path != "/marker" {
			body = nil
		}
		select {
		case <-answer:
			bodies <- body
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(receiver.Close)
	d := startInstaller(t, imageProfile+node(2, ""), func(c *Config) { c.Webhook, c.WebhookKeyFile = receiver.URL+"/marker", keyFile })
	for range 2 {
		d.boot("/ipxe?mac="+mac1, asIPXE).is(t, 404)
	}
	d.mustApply(node(1, ""))
	d.order("provision?confirm=true").is(t, 200)
	d.send("POST", d.netboot(mac1)+"/failed", "no <disk>").is(t, 200)
	d.order("adopt").is(t, 200)
	d.api("DELETE", "/api/v1/machines/node1?force=true", "").is(t, 204)
	d.api("POST", "/api/v1/machines/node2/adopt", "").is(t, 200)
	d.measures(map[string]float64{"webhook_messages_waiting": 6})
	close(answer)

	for _, want := range []string{
		"discovered-525400aa0001 map[]  > discovered: it asked to boot",
		"node1 map[rack:r1] discovered > available: it was discovered-525400aa0001",
		"node1 map[rack:r1] available > provisioning: install the profile system",
		"node1 map[rack:r1] provisioning > failed: no <disk>",
		"node1 map[rack:r1] failed > provisioned: mark it provisioned",
		"node2 map[rack:r1] available > provisioned: ",
	} {
		var m struct {
			ID, Machine, From, To, Reason, Text string
			Labels                              map[string]string
			Time                                time.Time
		}
		Must(t, json.Unmarshal(<-bodies, &m))
		Contains(t, fmt.Sprintf("%s %v %s > %s: %s", m.Machine, m.Labels, m.From, m.To, m.Reason), want)
		Contains(t, m.Text, m.Machine+" is "+m.To)
		Equal(t, "whether it lacks an ID or a time", m.ID == "" || m.Time.IsZero(), false)
	}
	d.measures(map[string]float64{"webhook_messages_total{outcome=delivered}": 6, "webhook_messages_waiting": 0})
	d.stop()
	Lacks(t, d.log.String(), "marker", "webhook")
}

func TestAnUnfitWebhookIsRefusedAtStart(t *testing.T) {
	for settings, words := range map[[2]string]string{
		{"chat.example.test/marker", ""}:         "--webhook: want a URL",
		{"", "key"}:                              "needs --webhook",
		{"http://127.0.0.1:1/marker", "missing"}: "--webhook-key-file: open missing",
	} {
		config := testConfig(t.TempDir())
		config.Webhook, config.WebhookKeyFile = settings[0], settings[1]
		_, err := Open(t.Context(), config)
		Fails(t, err, words)
		Lacks(t, err.Error(), "marker")
	}
}
