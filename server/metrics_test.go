package server

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/manifest"
	. "github.com/firesteel/firesteel/internal/testkit"
	"github.com/firesteel/firesteel/server/internal/inventory"
	"github.com/firesteel/firesteel/server/internal/lifecycle"
	"github.com/firesteel/firesteel/server/internal/matchbox/certs"
	"github.com/firesteel/firesteel/server/internal/timeline"
)

const alertsFile = "../deploy/prometheus/alerts.yaml"

func (d *daemon) scrape() string {
	d.t.Helper()
	return d.send("GET", "http://"+d.addresses.API.String()+"/metrics", "").is(d.t, 200).body
}

// series gives each value in a scrape by its name and labels, the latter without quotes.
func series(t *testing.T, scrape string) map[string]float64 {
	values := map[string]float64{}
	for line := range strings.Lines(scrape) {
		if at := strings.LastIndex(line, " "); line[0] != '#' {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[at:]), 64)
			Must(t, err)
			values[strings.ReplaceAll(line[:at], `"`, "")] = value
		}
	}
	return values
}

// measures waits for the values of some series, since an event is counted just after its reply.
func (d *daemon) measures(want map[string]float64) {
	d.t.Helper()
	for name, value := range want {
		d.eventually(fmt.Sprint(name, " is ", value), func() bool {
			got, found := series(d.t, d.scrape())["firesteel_"+name]
			Equal(d.t, "whether there is "+name, found, true)
			return got == value
		})
	}
}

func TestMetricsFollowAnInstall(t *testing.T) {
	t.Parallel()
	bmc, _ := startRedfish(t, mac1)
	wrong, _ := startRedfish(t, "52:54:00:aa:00:02")
	d := startInstaller(t, imageProfile+node(1, bmc+", insecure: true, password: "+bmcPassword+"}")+node(2, wrong+", insecure: true, password: wrong}")+node(3, "")+node(4, ""))
	d.measures(map[string]float64{"machines{phase=available}": 4, "store_commits_total{outcome=ok,store=firesteel}": 1, "last_backup_timestamp_seconds": 0})
	d.api("POST", "/api/v1/commands/provision?confirm=true&stagger=1ms", "selector: rack").is(t, 200)
	d.await(func(s *api.MachineStatus) bool { return s.Attempt.Stage == api.StageBooting })
	d.measures(map[string]float64{"attempts_open{purpose=install}": 3, "machines{phase=provisioning}": 3, "machines{phase=failed}": 1})
	Equal(t, "node1's power", d.machine("node1").Status.Power.State, api.PowerOn)
	Contains(t, d.machine("node2").Status.Power.Error, "refused the user name or password")
	Equal(t, "whether the oldest attempt has an age", series(t, d.scrape())["firesteel_oldest_attempt_age_seconds"] > 0, true)

	url := d.netboot(mac1)
	d.startAgent(url)
	d.send("POST", url+"/done", `{}`).is(t, 200)
	d.send("POST", url+"/booted", "").is(t, 200)
	d.api("POST", "/api/v1/machines/node3/cancel", "").is(t, 200)
	d.api("DELETE", "/api/v1/machines/node4?force=true", "").is(t, 204)
	d.api("GET", "/api/v1/backup", "").is(t, 200)
	d.measures(map[string]float64{
		"machines{phase=available}": 1, "machines{phase=provisioned}": 1, "machines{phase=provisioning}": 0,
		"attempts_opened_total{purpose=install}": 4, "attempts_open{purpose=install}": 0, "oldest_attempt_age_seconds": 0,
		"attempt_duration_seconds_count{purpose=install}":                         4,
		"attempts_ended_total{outcome=ok,purpose=install}":                        1,
		"attempts_ended_total{outcome=failed,purpose=install}":                    1,
		"attempts_ended_total{outcome=cancelled,purpose=install}":                 2,
		"boot_steps_total{outcome=ok,step=script}":                                1,
		"boot_step_duration_seconds_count{step=script}":                           1,
		"bmc_calls_total{operation=set_power,outcome=ok,protocol=redfish}":        2,
		"bmc_calls_total{operation=set_power,outcome=bad_login,protocol=redfish}": 1,
	})
	for _, name := range []string{"last_backup_timestamp_seconds", "store_size_bytes{store=firesteel}"} {
		Equal(t, "whether "+name+" is above 0", series(t, d.scrape())["firesteel_"+name] > 0, true)
	}
	Must(t, d.data.store.Close())
	d.api("POST", "/api/v1/machines/node3/adopt", "").is(t, 503)
	d.measures(map[string]float64{"store_commits_total{outcome=failed,store=firesteel}": 1})
}

func TestAStoppedBootIsCountedUntilItsMachineGoesOn(t *testing.T) {
	t.Parallel()
	d := start(t, testConfig(t.TempDir()))
	d.mustApply(rack)
	fail := func() {
		d.boot("/ipxe?mac="+mac1, asIPXE)
		d.boot("/assets/vmlinuz", asIPXE).is(t, 404)
		d.measures(map[string]float64{"boots_stopped{step=kernel}": 1})
	}
	fail()
	d.measures(map[string]float64{"boot_steps_total{outcome=failed,step=kernel}": 1})
	d.stop()
	d = start(t, d.config)
	d.measures(map[string]float64{"boots_stopped{step=kernel}": 1})
	d.boot("/ipxe?mac="+mac1, asIPXE)
	d.measures(map[string]float64{"boots_stopped{step=kernel}": 0})
	fail()
	d.api("DELETE", "/api/v1/machines/node1", "").is(t, 204)
	d.measures(map[string]float64{"boots_stopped{step=kernel}": 0})
}

func TestAHaltedRolloutIsCounted(t *testing.T) {
	d := startOutdated(t, "{maxUnavailable: 1}")
	d.measures(map[string]float64{"rollouts{state=none}": 1})
	d.roll("web", "start?confirm=true", "").is(t, 200)
	d.send("POST", d.beginInstall("node1").reportURL+"/failed", "no mirror").is(t, 200)
	d.measures(map[string]float64{"rollouts{state=halted}": 1, "rollouts{state=none}": 0, "attempts_opened_total{purpose=install}": 4})
}

func TestAFloodOfMACsAddsNoSeries(t *testing.T) {
	t.Parallel()
	const flood = 1500
	d := start(t, testConfig(t.TempDir()))
	before := slices.Sorted(maps.Keys(series(t, d.scrape())))
	d.mustApply(rack)
	random := rand.New(rand.NewPCG(1, 2))
	for i := range flood {
		mac := api.MAC{2, byte(random.Uint32()), byte(random.Uint32()), byte(random.Uint32()), byte(i >> 8), byte(i)}
		d.boot("/ipxe?mac="+mac.String(), asIPXE)
		d.boot(fmt.Sprint("/assets/marker", i), asIPXE)
	}
	d.boot("/ipxe?mac="+mac1, asIPXE)
	d.measures(map[string]float64{"boot_steps_total{outcome=ok,step=ignored}": flood, "machines{phase=discovered}": 1024})
	after := d.scrape()
	Equal(t, "the series", strings.Join(slices.Sorted(maps.Keys(series(t, after))), "\n"), strings.Join(before, "\n"))
	Lacks(t, after, "marker", "node1", mac1)
}

func TestTheCertificatesEndIsAMetric(t *testing.T) {
	config := testConfig(t.TempDir())
	Must(t, certs.SelfSigned(config.DataDir, "own", []string{"127.0.0.1"}))
	config.APICert, config.APIKey = config.DataDir+"/own.crt", config.DataDir+"/own.key"
	d, roots := start(t, config), x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(readFile(t, config.APICert)))
	scraper := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}}
	response, err := scraper.Get("https://" + d.addresses.API.String() + "/metrics")
	Must(t, err)
	defer response.Body.Close()
	scrape, err := io.ReadAll(response.Body)
	Must(t, err)
	Equal(t, "the end", series(t, string(scrape))["firesteel_api_certificate_expiry_timestamp_seconds"], float64(response.TLS.PeerCertificates[0].NotAfter.Unix()))
}

func TestEachSeriesInAnAlertIsServedAndEachMetricIsInTheManual(t *testing.T) {
	scrape := start(t, testConfig(t.TempDir())).scrape()
	alerts, matchers := readFile(t, alertsFile), regexp.MustCompile(`(\w+)(?:=~|!=|=)"(.*?)"`)
	selectors := regexp.MustCompile(`(firesteel_\w+)(\{.*?\})?`).FindAllStringSubmatch(alerts, -1)
	Equal(t, "whether any was found", len(selectors) > 0, true)
	for _, selector := range selectors {
		served := strings.Join(regexp.MustCompile(`(?m)^`+selector[1]+`[{ ].*`).FindAllString(scrape, -1), "\n")
		Contains(t, served, selector[1])
		for _, matcher := range matchers.FindAllStringSubmatch(selector[2], -1) {
			for value := range strings.SplitSeq(matcher[2], "|") {
				Contains(t, served, fmt.Sprintf("%s=%q", matcher[1], value))
			}
		}
	}
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(alerts, -1) {
		Contains(t, readFile(t, strings.Replace(alertsFile, ".yaml", "_test.yaml", 1)), "alertname: "+alert[1]+"\n", "alertname: "+alert[1]+", exp_alerts: []")
	}
	for _, metric := range regexp.MustCompile(`# TYPE firesteel_(\w+)`).FindAllStringSubmatch(scrape, -1) {
		Contains(t, readFile(t, "../docs/monitoring.md"), "`"+metric[1]+"`")
	}
}

func TestPromtoolAcceptsTheMetricsAndTheAlerts(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("promtool"); err != nil {
		Unavailable(t, err)
	}
	scrape := startRack(t).scrape()
	for _, arguments := range []string{"check metrics", "check rules --lint-fatal " + alertsFile, "test rules " + strings.Replace(alertsFile, ".yaml", "_test.yaml", 1)} {
		promtool := exec.CommandContext(t.Context(), "promtool", strings.Fields(arguments)...)
		promtool.Stdin = strings.NewReader(scrape)
		if output, err := promtool.CombinedOutput(); err != nil {
			t.Errorf("promtool %s: %v\n%s", arguments, err, output)
		}
	}
}

func BenchmarkMetricsOfAHundredThousandMachines(b *testing.B) {
	s, err := Open(b.Context(), testConfig(b.TempDir()))
	Must(b, err)
	defer s.closers.close()
	var machines strings.Builder
	for i := range 100_000 {
		fmt.Fprintf(&machines, "- {kind: Machine, name: n%d, macs: ['%s']}\n", i, api.MAC{2, 0, 0, byte(i >> 16), byte(i >> 8), byte(i)})
	}
	documents, _ := manifest.Parse(manifest.File{Name: "fleet.yaml", Data: []byte(machines.String())})
	_, _, err = s.inventory.Write(b.Context(), inventory.Write{Apply: documents, Move: func(draft *inventory.Draft) error {
		for machine := range draft.Machines() {
			draft.Set(machine, lifecycle.Change{State: lifecycle.State{Phase: api.PhaseProvisioned}})
		}
		return nil
	}})
	Must(b, err)
	b.Run("scrape", func(b *testing.B) {
		for b.Loop() {
			reply := httptest.NewRecorder()
			s.metrics.Handler().ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/metrics", nil))
			Contains(b, reply.Body.String(), `firesteel_machines{phase="provisioned"} 100000`)
		}
	})
	b.Run("step", func(b *testing.B) {
		for event := (&timeline.Event{Event: api.Event{Step: api.StepKernel, DurationMS: 40}}); b.Loop(); {
			s.metrics.Recorded(event)
		}
	})
}
