package bootdata

import (
	"cmp"
	"encoding/json"
	"errors"
	"reflect"
	"slices"

	v3 "github.com/coreos/ignition/v2/config/v3_0"
	"github.com/coreos/ignition/v2/config/v3_0/types"
	v2 "github.com/flatcar/ignition/config/v2_4"
	old "github.com/flatcar/ignition/config/v2_4/types"
	"github.com/vincent-petithory/dataurl"
)

// fromSpec2 is for the kubeadm bootstrap provider, which writes only spec 2.3. There an entry may come twice, and
// the later wins; so each becomes a config of its own, and is merged over those before it.
func fromSpec2(data []byte) ([]byte, error) {
	config, _, err := v2.Parse(data)
	if err != nil {
		return nil, errors.New("it is not valid")
	}
	if err := checkConvertible(config); err != nil {
		return nil, err
	}
	merged := types.Config{Ignition: types.Ignition{Version: "3.0.0", Timeouts: alike[types.Timeouts](config.Ignition.Timeouts)}}
	for _, entry := range slices.Concat(nodesOf(config.Storage), devicesOf(config.Storage), unitsOf(config), accountsOf(config.Passwd)) {
		merged = v3.Merge(merged, entry)
	}
	return json.Marshal(merged)
}

func checkConvertible(config old.Config) error {
	storage := config.Storage
	var nodes []old.Node
	for _, file := range storage.Files {
		if nodes = append(nodes, file.Node); len(file.Contents.HTTPHeaders) > 0 {
			return errors.New("a file has HTTP headers")
		}
	}
	for _, folder := range storage.Directories {
		nodes = append(nodes, folder.Node)
	}
	for _, link := range storage.Links {
		nodes = append(nodes, link.Node)
	}
	switch {
	case slices.ContainsFunc(nodes, func(node old.Node) bool { return node.Filesystem != "root" }):
		return errors.New("it writes to a file system other than root")
	case len(config.Ignition.Config.Append) > 0 || config.Ignition.Config.Replace != nil || !reflect.DeepEqual(config.Ignition.Security, old.Security{}):
		return errors.New("it has ignition.config or ignition.security; put those in the profile")
	case slices.ContainsFunc(storage.Filesystems, func(f old.Filesystem) bool { return f.Mount == nil || f.Mount.Create != nil }):
		return errors.New("a file system has path or create in place of mount's own fields")
	case slices.ContainsFunc(config.Passwd.Users, func(user old.PasswdUser) bool { return user.Create != nil }):
		return errors.New("a user has create in place of its own fields")
	case slices.ContainsFunc(storage.Disks, func(disk old.Disk) bool {
		return slices.ContainsFunc(disk.Partitions, func(p old.Partition) bool { return p.Start != nil || p.Size != nil })
	}):
		return errors.New("a partition has a start or a size in sectors; put that disk in the profile")
	case slices.ContainsFunc(storage.Disks, func(disk old.Disk) bool {
		return slices.ContainsFunc(disk.Partitions, func(p old.Partition) bool { return p.Number == 0 && p.Label == nil }) &&
			(!disk.WipeTable || slices.ContainsFunc(disk.Partitions, func(p old.Partition) bool { return p.Number != 0 }))
	}):
		return errors.New("a partition has neither a number nor a label, which needs a disk that is overwritten and has no numbered one")
	}
	return nil
}

// alike copies the fields that have the same name and meaning in both specs. Those that are empty are left out.
func alike[New, Old any](from Old) (to New) {
	text, _ := json.Marshal(from) // both were made for JSON
	_ = json.Unmarshal(text, &to)
	return to
}

func nodesOf(storage old.Storage) (entries []types.Config) {
	add := func(storage types.Storage) { entries = append(entries, types.Config{Storage: storage}) }
	lastWritten := map[string]int{}
	for i, file := range storage.Files {
		if !file.Append {
			lastWritten[file.Path] = i
		}
	}
	for i, from := range storage.Files {
		if i < lastWritten[from.Path] {
			continue
		}
		file := alike[types.File](struct {
			old.Node
			Mode *int `json:"mode,omitempty"`
		}{from.Node, from.Mode})
		contents := alike[types.FileContents](from.Contents)
		if contents.Source = new(cmp.Or(from.Contents.Source, "data:,")); from.Append {
			file.Append, file.Overwrite = []types.FileContents{contents}, nil
		} else {
			file.Contents, file.Overwrite = contents, cmp.Or(from.Overwrite, new(true)) // spec 2's default
		}
		add(types.Storage{Files: []types.File{file}})
	}
	for _, folder := range storage.Directories {
		add(types.Storage{Directories: []types.Directory{alike[types.Directory](folder)}})
	}
	for _, link := range storage.Links {
		add(types.Storage{Links: []types.Link{alike[types.Link](link)}})
	}
	return entries
}

func devicesOf(storage old.Storage) (entries []types.Config) {
	add := func(storage types.Storage) { entries = append(entries, types.Config{Storage: storage}) }
	for _, from := range storage.Disks {
		disk := alike[types.Disk](from)
		for i := range disk.Partitions { // spec 3 tells them by their number or label
			if p := &disk.Partitions[i]; p.Number == 0 && p.Label == nil {
				p.Number = i + 1
			}
		}
		add(types.Storage{Disks: []types.Disk{disk}})
	}
	for _, raid := range storage.Raid {
		add(types.Storage{Raid: []types.Raid{alike[types.Raid](raid)}})
	}
	for _, filesystem := range storage.Filesystems {
		add(types.Storage{Filesystems: []types.Filesystem{alike[types.Filesystem](filesystem.Mount)}})
	}
	return entries
}

func unitsOf(config old.Config) (entries []types.Config) {
	for _, from := range config.Systemd.Units {
		unit := alike[types.Unit](from)
		if from.Enable && from.Enabled == nil {
			unit.Enabled = new(true)
		}
		entries = append(entries, types.Config{Systemd: types.Systemd{Units: []types.Unit{unit}}})
	}
	var files []old.File
	addFile := func(name, text string) {
		if text != "" {
			file := old.File{Node: old.Node{Path: "/etc/systemd/network/" + name}}
			file.Mode, file.Contents.Source = new(0o644), dataurl.EncodeBytes([]byte(text))
			files = append(files, file)
		}
	}
	for _, unit := range config.Networkd.Units {
		addFile(unit.Name, unit.Contents)
		for _, dropIn := range unit.Dropins {
			addFile(unit.Name+".d/"+dropIn.Name, dropIn.Contents)
		}
	}
	return append(entries, nodesOf(old.Storage{Files: files})...)
}

func accountsOf(passwd old.Passwd) (entries []types.Config) {
	for _, user := range passwd.Users {
		entries = append(entries, types.Config{Passwd: types.Passwd{Users: []types.PasswdUser{alike[types.PasswdUser](user)}}})
	}
	for _, group := range passwd.Groups {
		entries = append(entries, types.Config{Passwd: types.Passwd{Groups: []types.PasswdGroup{alike[types.PasswdGroup](group)}}})
	}
	return entries
}
