package doctor

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/loaderset"
	"github.com/firesteel/firesteel/ipxe"
	"github.com/firesteel/firesteel/store"
)

func (e *exam) checkDataDir() {
	const name, enough = "data folder", 100 << 20
	existing := e.DataDir
	info, err := os.Stat(existing)
	for errors.Is(err, fs.ErrNotExist) && existing != filepath.Dir(existing) {
		existing = filepath.Dir(existing)
		info, err = os.Stat(existing)
	}
	if err == nil && !info.IsDir() {
		err = errors.New("it is not a folder")
	}
	if err == nil {
		err = mayWrite(existing)
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	free, freeErr := freeBytes(existing)
	switch {
	case err != nil:
		e.add(api.CheckFailed, name, "cannot write to %s: %v; run this as the daemon's user or with sudo, or pass another --data-dir", existing, err)
	case freeErr == nil && free < enough:
		e.add(api.CheckWarning, name, "%s has only %d MB free; make room, as with `firesteel os prune`", existing, free/1e6)
	case existing != e.DataDir && e.daemon != nil:
		e.add(api.CheckWarning, name, "%s does not exist, so the running daemon has another; pass its --data-dir", e.DataDir)
	case existing != e.DataDir:
		e.add(api.CheckOK, name, "%s will be made at the first start", e.DataDir)
	default:
		e.add(api.CheckOK, name, "%s can be written, and has %.1f GB free", e.DataDir, float64(free)/1e9)
	}
	for _, file := range e.Private {
		path := filepath.Join(e.DataDir, file)
		if info, err := os.Stat(path); err == nil && info.Mode()&0o004 != 0 {
			e.add(api.CheckWarning, name, "%s is open to other users; run `chmod 600 %[1]s`", path)
		}
	}
}

func (e *exam) checkInventory(ctx context.Context) {
	source := "the daemon has"
	if e.unread != nil {
		e.add(api.CheckWarning, "inventory", "the daemon cannot be asked: %v; run this with sudo, and with the daemon's --data-dir and --api", e.unread)
		return
	}
	if e.answered && e.checkup.DHCP != e.DHCP {
		e.add(api.CheckWarning, "settings", "the daemon runs with --dhcp %s, and these checks are for --dhcp %s; pass its flags, or its --config", e.checkup.DHCP, e.DHCP)
	}
	if !e.answered {
		source = "a start would serve"
		e.checkup, e.unread = e.Read(ctx)
	}
	switch {
	case e.unread == nil:
		e.add(api.CheckOK, "inventory", "%s %s and %s", source, count(e.checkup.Machines, "machine"), count(e.checkup.Profiles, "profile"))
	case errors.Is(e.unread, store.ErrInUse):
		e.add(api.CheckWarning, "inventory", "a running daemon has it locked; to have that asked, pass its --api")
	default:
		e.add(api.CheckFailed, "inventory", "%v", e.unread)
	}
}

func (e *exam) checkLoaders() {
	hasARM64 := e.ChoseARM64 || slices.Contains(e.checkup.Loaders, string(api.UEFIARM64)+"="+e.Site.Loaders.Default(api.UEFIARM64))
	for _, loader := range loaderset.List(e.Site.Loaders, e.checkup.Loaders) {
		if loader.Use != api.LoaderUnused && e.grub == "" && ipxe.LeadsToGRUB(loader.Name) {
			e.grub = loader.Name
		}
		role := "the default for " + string(loader.Firmware)
		if loader.Shim != "" {
			role = "the second stage of " + loader.Shim
		} else if loader.Use == api.LoaderNamed {
			role = "named in the inventory"
		}
		switch {
		case loader.Use == api.LoaderUnused:
		case loader.Problem == "":
			e.add(api.CheckOK, "loader", "%s, %s, is %s", loader.Name, role, loader.Path)
		case loader.Use == api.LoaderDefault && loader.Firmware == api.UEFIARM64 && !hasARM64:
			e.add(api.CheckSkipped, "loader", "only for arm64 machines: %s", loader.Problem)
		case loader.Source == api.LoaderPackaged, !e.listensFor(TFTP): // it may work, or come from another server
			e.add(api.CheckWarning, "loader", "%s: %s", role, loader.Problem)
		default:
			e.add(api.CheckFailed, "loader", "%s: %s", role, loader.Problem)
		}
	}
}

func (e *exam) checkAssets() {
	switch problem := e.Site.AgentProblem(); {
	case problem == "":
		e.add(api.CheckOK, "agent", "its image is in %s", filepath.Join(e.Site.Assets, "agent"))
	case e.Discover:
		e.add(api.CheckFailed, "agent", "--discover needs the agent: %s", problem)
	default:
		e.add(api.CheckWarning, "agent", "writing an image, wiping and inspecting need the agent: %s", problem)
	}
	if e.unread != nil {
		e.add(api.CheckSkipped, "assets", "the files that profiles name cannot be known without the inventory")
		return
	}
	const mend = "; `firesteel assets put` uploads a file"
	before := len(e.report)
	for _, problem := range e.checkup.Problems {
		if problem.Field != "loader" { // that has had its line
			e.add(api.CheckFailed, "assets", "%s%s", problem, ifMissing(problem, mend))
		}
	}
	for _, problem := range e.checkup.Unused {
		if problem.Field != "loader" {
			e.add(api.CheckWarning, "assets", "%s (no machine has this profile yet)%s", problem, ifMissing(problem, mend))
		}
	}
	if len(e.report) == before {
		e.add(api.CheckOK, "assets", "no profile names a file that is missing")
	}
}

// ifMissing gives the way out for the one problem that comes without.
func ifMissing(problem api.Finding, wayOut string) string {
	if strings.HasPrefix(problem.Message, "there is no file") {
		return wayOut
	}
	return ""
}

func count(n int, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return strconv.Itoa(n) + " " + thing + "s"
}
