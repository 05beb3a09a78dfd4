package server

import (
	"strings"
	"testing"

	"github.com/firesteel/firesteel/api"
	. "github.com/firesteel/firesteel/internal/testkit"
)

var secondRelease = strings.Replace(poolProfile, "release: one", "release: two", 1)

// startOutdated starts a daemon whose pool has three machines with an old revision.
func startOutdated(t *testing.T, rollout string) *daemon {
	t.Parallel()
	d := startInstaller(t, poolProfile+spares(3))
	d.confirm(pool("replicas: 3\nrollout: " + rollout))
	for _, name := range []string{"node1", "node2", "node3"} {
		d.install(name)
	}
	d.mustApply(secondRelease)
	return d
}

func TestARolloutHaltsResumesOutlastsARestartAndIsUndone(t *testing.T) {
	d := startOutdated(t, "{maxUnavailable: 50%}")
	d.roll("web", "start", "").is(t, 409, "node1", "node2", "node3", "revision 2")
	d.roll("web", "resume?confirm=true", "").is(t, 409, "no rollout")
	d.roll("web", "start?confirm=true", "").is(t, 200)
	d.mustApply(strings.Replace(poolProfile, "release: one", "release: three", 1))
	Equal(t, "node1's file", d.install("node1").files["/etc/motd"], "profile two")

	d.send("POST", d.beginInstall("node2").reportURL+"/failed", "no mirror").is(t, 200)
	d.awaitRollout("web", api.RolloutHalted, "node2: no mirror")
	d.stop()
	d = start(t, d.config)
	d.roll("web", "resume", "").is(t, 409, "node2", "node3")
	d.roll("web", "resume?confirm=true", "").is(t, 200)
	d.awaitRollout("web", api.RolloutRunning, "it waits for node2")
	d.eventually("node2 is tried again", func() bool { return d.inPhase(api.PhaseProvisioning) == "node2" })
	d.roll("web", "pause", "").is(t, 200)
	Equal(t, "node2's file", d.install("node2").files["/etc/motd"], "profile two")
	d.eventually("node2 counts as done", func() bool { return d.poolStatus("web").Rollout.Done == 2 })
	Equal(t, "provisioned while paused", d.inPhase(api.PhaseProvisioned), "node1 node2 node3")

	Lacks(t, d.roll("web", "undo?confirm=true", "").is(t, 200, "node1", "node2", "revision 1").body, "node3")
	for _, name := range []string{"node1", "node2"} {
		Equal(t, name+"'s file", d.install(name).files["/etc/motd"], "profile one")
	}
	d.awaitRollout("web", api.RolloutComplete)
	d.confirm(pool("replicas: 4") + spare(4, ""))
	Equal(t, "a new machine's file after the undo", d.install("node4").files["/etc/motd"], "profile one")
	d.roll("web", "start?confirm=true", "").is(t, 200, "revision 3")
}

func TestASurgeTakesASpareOrSaysThatThereIsNone(t *testing.T) {
	d := startOutdated(t, "{maxSurge: 1}")
	d.roll("web", "start?confirm=true", "").is(t, 409, "a surge needs a spare machine", "maxUnavailable to 1")
	d.mustApply(spare(4, ""))
	d.roll("web", "start?confirm=true", "").is(t, 200, "node4", "release it")
	for _, name := range []string{"node4", "node1", "node2"} {
		d.eventually(name+" alone is replaced", func() bool { return d.inPhase(api.PhaseProvisioning) == name })
		Equal(t, "available meanwhile", d.poolStatus("web").Available, 3)
		d.install(name)
	}
	d.awaitRollout("web", api.RolloutComplete)
	Equal(t, "its members", d.members(), "node1 node2 node4")
	Equal(t, "outdated", d.poolStatus("web").Outdated, 0)
}

func TestARolloutTakesUpToDateMachinesByForceAndAdoptedOnesByName(t *testing.T) {
	t.Parallel()
	d := startInstaller(t, poolProfile+spares(2))
	d.mustApply(pool("replicas: 0"))
	d.api("POST", "/api/v1/machines/node2/adopt?pool=web", "").is(t, 200)
	d.confirm(pool("replicas: 2"))
	d.install("node1")
	d.roll("web", "start", "").is(t, 200, `"effects":[]`, "--force", "only when named: node2")
	Lacks(t, d.roll("web", "start?force=true&confirm=true", "").is(t, 200, `"machine":"node1"`).body, `"machine":"node2"`)
	d.install("node1")
	d.awaitRollout("web", api.RolloutComplete)
	d.roll("web", "start?confirm=true", "machines: [node2]").is(t, 200, `"machine":"node2"`)
	d.install("node2")
	d.awaitRollout("web", api.RolloutComplete)
}

func TestAPoolThatRunsInRAMIsRestartedInTurn(t *testing.T) {
	t.Parallel()
	const live = "kind: Profile\nname: system\nboot: {kernel: /assets/system.raw, args: ['role={{ .Vars.role }}']}\n"
	bmc, _ := startRedfish(t, mac1)
	d := startInstaller(t, live+spare(1, bmc+", insecure: true, password: "+bmcPassword+"}")+spare(2, ""))
	boot := func(name, argument string) {
		t.Helper()
		d.eventually(name+" is to boot", func() bool {
			work := d.inventory.View().State(name).Work
			return work != nil && (work.Stage == api.StageBooting || work.Stage == api.StageWaiting)
		})
		d.boot("/ipxe?mac="+d.machine(name).MACs[0].String(), asIPXE).is(t, 200, argument)
	}
	d.confirm(pool("vars: {role: a}"))
	boot("node1", "role=a")
	d.eventually("only the one that has booted is available", func() bool { return d.poolStatus("web").Available == 1 })
	boot("node2", "role=a")
	d.eventually("both are available", func() bool { return d.poolStatus("web").Available == 2 })

	d.mustApply(pool("vars: {role: b}\nrollout: {settleTime: 1h}"))
	d.roll("web", "start?confirm=true", "").is(t, 200, "restart it")
	boot("node1", "role=b")
	d.eventually("node1 has restarted", func() bool { return d.poolStatus("web").Outdated == 1 })
	Equal(t, "the rollout meanwhile", d.poolStatus("web").Rollout.Message, "it waits for node1")
	d.mustApply(pool("vars: {role: b}\nrollout: {settleTime: 3s}"))
	boot("node2", "role=b")
	d.awaitRollout("web", api.RolloutComplete)
}

func TestARolloutHaltsBeforeItTouchesAMachineThatIsNotAsConfirmed(t *testing.T) {
	d := startOutdated(t, "{}")
	d.roll("web", "start?confirm=true", "").is(t, 200)
	d.api("GET", "/api/v1/machines/node3/explain", "").is(t, 200, "rollout is to replace")
	d.mustApply(spare(2, "disk: {serial: DATA}"))
	d.install("node1")
	d.awaitRollout("web", api.RolloutHalted, "node2", "its disk were edited")
	d.roll("web", "resume", "").is(t, 409, "DATA")
	d.roll("web", "resume?confirm=true", "").is(t, 200)

	// This renders with the latest revision, and not with the rollout's.
	d.mustApply(poolProfile + spare(3, "system: {files: [{path: /etc/x, content: '{{ if eq .Vars.release \"two\" }}{{ fail \"no\" }}{{ end }}'}]}"))
	d.install("node2")
	d.awaitRollout("web", api.RolloutHalted, "node3", "could not boot")
	Equal(t, "provisioned", d.inPhase(api.PhaseProvisioned), "node1 node2 node3")
}

func TestARestoredBackupHaltsItsRollouts(t *testing.T) {
	d := startOutdated(t, "{}")
	d.roll("web", "start?confirm=true", "").is(t, 200)
	config := testConfig(t.TempDir())
	restore(t, d.backUp(), config.DataDir)
	restored := start(t, config)
	restored.awaitRollout("web", api.RolloutHalted, "backup")
	Equal(t, "machines being installed", restored.inPhase(api.PhaseProvisioning), "")
	restored.roll("web", "resume?confirm=true", "").is(t, 409, "firesteel claims resume")
	restored.api("POST", "/api/v1/claims/resume", "").is(t, 200, "stays halted")
	restored.awaitRollout("web", api.RolloutHalted, "backup")
	restored.roll("web", "resume?confirm=true", "").is(t, 200)
}
