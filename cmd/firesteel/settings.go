package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"github.com/firesteel/firesteel/internal/suggest"
	"github.com/firesteel/firesteel/internal/yamldoc"
)

const systemDataDir = "/var/lib/firesteel"

func defaultDataDir() string {
	if folders := filepath.SplitList(os.Getenv("STATE_DIRECTORY")); len(folders) > 0 {
		return folders[0]
	}
	home, err := os.UserHomeDir()
	switch state := os.Getenv("XDG_STATE_HOME"); {
	case os.Geteuid() == 0:
	case filepath.IsAbs(state):
		return filepath.Join(state, "firesteel")
	case err == nil:
		return filepath.Join(home, ".local", "state", "firesteel")
	}
	return systemDataDir
}

func variableFor(flag string) string {
	return "FIRESTEEL_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// strayVariables describes each variable that looks like a setting of ours and is none. They are not
// refused: Kubernetes sets its own with a service's name in front.
func strayVariables(flags *pflag.FlagSet) []string {
	known := []string{"FIRESTEEL_SERVER", "FIRESTEEL_TOKEN", "FIRESTEEL_FINGERPRINT", "FIRESTEEL_CA"}
	flags.VisitAll(func(flag *pflag.Flag) { known = append(known, variableFor(flag.Name)) })
	var strays []string
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "FIRESTEEL_") && !slices.Contains(known, name) {
			strays = append(strays, "the variable "+name+" is no setting, and has no effect"+suggest.Hint(name, slices.Values(known)))
		}
	}
	return strays
}

// sections reads the keys of the config file that are no flags.
type sections map[string]func(*yaml.Node) *yamldoc.Error

// fillFlags sets the flags that were not given: from the environment, and then from the config file.
func fillFlags(flags *pflag.FlagSet, others sections) error {
	var names []string
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Name != "help" && flag.Name != "yes" {
			names = append(names, flag.Name)
		}
	})
	for _, name := range names {
		values := []string{os.Getenv(variableFor(name))}
		if values[0] == "" {
			continue
		}
		if isList(flags.Lookup(name)) {
			values = strings.Split(values[0], ",")
		}
		if err := setUnlessGiven(flags.Lookup(name), values); err != nil {
			return fmt.Errorf("%s: %w", variableFor(name), err)
		}
	}
	path := flags.Lookup("config").Value.String()
	if path == "" {
		return nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return fmt.Errorf("--config: %w", err)
	}
	keys := slices.DeleteFunc(names, func(name string) bool { return name == "config" })
	if err := readConfig(data, flags, slices.AppendSeq(keys, maps.Keys(others)), others); err != nil {
		return fmt.Errorf("%s:%d: %s", path, max(1, err.Line), err.Message)
	}
	return nil
}

func isList(flag *pflag.Flag) bool {
	if parsed, ok := flag.Value.(*parsedFlag); ok {
		return parsed.isList
	}
	switch flag.Value.(type) {
	case pflag.SliceValue, joinedList:
		return true
	}
	return false
}

func setUnlessGiven(flag *pflag.Flag, values []string) error {
	if flag.Changed {
		return nil
	}
	if len(values) != 1 && !isList(flag) {
		return errors.New("want one value, and found a list")
	}
	for _, value := range values {
		value = strings.TrimSpace(value)
		if spelled, ok := map[string]string{"yes": "true", "on": "true", "no": "false", "off": "false"}[strings.ToLower(value)]; ok && flag.Value.Type() == "bool" {
			value = spelled
		}
		if err := flag.Value.Set(value); err != nil {
			if _, ours := flag.Value.(*parsedFlag); ours {
				return err
			}
			return fmt.Errorf("%q is not a valid %s", value, flag.Value.Type())
		}
	}
	flag.Changed = true
	return nil
}

func readConfig(data []byte, flags *pflag.FlagSet, keys []string, others sections) *yamldoc.Error {
	lines := map[string]int{}
	for root, err := range yamldoc.Documents(data) {
		if err != nil {
			return err
		}
		if root.Kind != yaml.MappingNode {
			return &yamldoc.Error{Line: root.Line, Message: "want lines of key: value, such as dhcp: proxy"}
		}
		for pair := range slices.Chunk(root.Content, 2) {
			key, value := pair[0], yamldoc.Resolve(pair[1])
			if !slices.Contains(keys, key.Value) {
				return &yamldoc.Error{Line: key.Line, Message: suggest.Unknown("key", key.Value, keys)}
			}
			if first, repeated := lines[key.Value]; repeated {
				return &yamldoc.Error{Line: key.Line, Message: fmt.Sprintf("%s is already set at line %d", key.Value, first)}
			}
			lines[key.Value] = key.Line
			if read := others[key.Value]; read != nil {
				if err := read(value); err != nil {
					return err
				}
			} else if err := setFromNode(flags.Lookup(key.Value), value); err != nil {
				return &yamldoc.Error{Line: key.Line, Message: key.Value + ": " + err.Error()}
			}
		}
	}
	return nil
}

func setFromNode(flag *pflag.Flag, node *yaml.Node) error {
	if yamldoc.IsNull(node) {
		return nil
	}
	items := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode {
		items = node.Content
	}
	var values []string
	for _, item := range items {
		if item = yamldoc.Resolve(item); item.Kind != yaml.ScalarNode {
			return errors.New("want text, and found a map or a list")
		}
		values = append(values, item.Value)
	}
	return setUnlessGiven(flag, values)
}
