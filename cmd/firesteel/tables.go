package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/api/client"
	"github.com/firesteel/firesteel/internal/wording"
)

var columns = map[api.Kind][]string{
	api.KindMachine: {"NAME", "MACS", "POOL", "OWNER", "PROFILE", "PHASE", "POWER", "LAST BOOT", "LABELS"},
	api.KindProfile: {"NAME", "REVISION", "OS", "CHANNEL", "VERSION", "BOOTS", "CONFIG", "INSTALLS", "LABELS"},
	api.KindPool:    {"NAME", "PROFILE", "CLUSTER", "ROLE", "MACHINES", "AVAILABLE", "OUTDATED", "FAILED", "ROLLOUT", "LABELS"},
	api.KindCluster: {"NAME", "DISTRIBUTION", "VERSION", "ENDPOINT", "PHASE", "CONTROLLERS", "WORKERS", "POOLS", "LABELS"},
	api.KindSecret:  {"NAME", "REVISION", "KEYS", "LABELS"},
}

func printResources(command *cobra.Command, kind api.Kind, items []api.Resource) {
	if len(items) == 0 {
		command.PrintErrf("no %s found\n", kind.Plural())
		return
	}
	rows := [][]string{slices.Clone(columns[kind])}
	for _, item := range items {
		meta := item.Metadata()
		var labels []string
		for _, key := range slices.Sorted(maps.Keys(meta.Labels)) {
			if _, isMachine := item.(*api.Machine); !isMachine || !strings.HasPrefix(key, "hardware/") { // too many for a table
				labels = append(labels, key+"="+meta.Labels[key])
			}
		}
		rows = append(rows, slices.Concat([]string{meta.Name}, cells(item), []string{strings.Join(labels, ",")}))
	}
	dropIfEmpty(rows, "POOL")
	dropIfEmpty(rows, "OWNER")
	dropIfEmpty(rows, "POWER")
	printTable(command.OutOrStdout(), rows)
	for _, item := range items {
		for _, message := range messages(item) {
			command.PrintErrf("%s: %s\n", item.Metadata().Name, printable(message))
		}
	}
}

func dropIfEmpty(rows [][]string, heading string) {
	at := slices.Index(rows[0], heading)
	if at >= 0 && !slices.ContainsFunc(rows[1:], func(row []string) bool { return row[at] != "" }) {
		for i, row := range rows {
			rows[i] = slices.Delete(row, at, at+1)
		}
	}
}

// messages is what is amiss with a resource.
func messages(item api.Resource) []string {
	switch item := item.(type) {
	case *api.Machine:
		if message := cmp.Or(item.Status.Warning, item.Status.Reason); message != "" {
			return []string{message}
		}
	case *api.Pool:
		return item.Status.Messages
	case *api.Cluster:
		return item.Status.Messages
	}
	return nil
}

// noted adds a note, if there is one, in brackets.
func noted(text, note string) string {
	if note == "" {
		return text
	}
	return cmp.Or(text, "-") + " (" + note + ")"
}

// powerCell says when, since a reading may be days old.
func powerCell(reading *api.PowerReading) string {
	if reading == nil || reading.State == api.PowerUnknown {
		return ""
	}
	return cmp.Or(string(reading.State), "error") + ", " + wording.Ago(reading.Time)
}

// cells is the columns between the name and the labels.
func cells(item api.Resource) []string {
	revision := strconv.FormatUint(item.Metadata().Revision, 10)
	switch item := item.(type) {
	case *api.Machine:
		lastBoot := ""
		if boot := item.Status.LastBoot; boot != nil {
			lastBoot = fmt.Sprintf("%s (%s), %s", boot.State, boot.Step, wording.Ago(boot.Time))
		}
		profile := noted(cmp.Or(item.Profile, item.Status.Profile), wording.Outdated(item))
		return []string{wording.MACs(item.MACs, ","), item.Status.Pool, item.Status.Owner, profile, noted(string(item.Status.Phase), wording.PhaseNotes(item)), powerCell(item.Status.Power), lastBoot}
	case *api.Profile:
		installs := "no"
		if item.Install != nil {
			installs = cmp.Or(item.Install.Image, "yes")
		}
		return slices.Concat([]string{revision}, osCells(item), []string{boots(item), configFields(item), installs})
	case *api.Pool:
		return poolCells(item)
	case *api.Cluster:
		return clusterCells(item)
	case *api.Secret:
		return []string{revision, strings.Join(item.Status.Keys, ",")}
	}
	return nil
}

func configFields(profile *api.Profile) string {
	isSet := map[string]bool{
		"bootstrap": profile.Bootstrap != nil, "system": profile.System != nil, "network": profile.Network != nil,
		"ignition": profile.Ignition != "", "cloudInit": profile.CloudInit != nil,
	}
	maps.DeleteFunc(isSet, func(_ string, set bool) bool { return !set })
	return strings.Join(slices.Sorted(maps.Keys(isSet)), ",")
}

func hasImage(profile *api.Profile) bool {
	return profile.Install != nil && profile.Install.Image != ""
}

func boots(profile *api.Profile) string {
	switch {
	case profile.Boot != nil && profile.Boot.Kernel != "":
		return profile.Boot.Kernel
	case profile.Script != "":
		return "(script)"
	case profile.OS != nil && !hasImage(profile):
		return "(os)"
	}
	return "(agent)"
}

func osCells(profile *api.Profile) []string {
	switch os := profile.OS; {
	case os == nil:
		return []string{"", "", ""}
	case hasImage(profile): // the os tells only the config's format
		return []string{os.Name, "", ""}
	case profile.Status != nil && profile.Status.OSVersion != "":
		return []string{os.Name, os.Channel, profile.Status.OSVersion}
	case os.Version == "" || os.Version == api.CurrentVersion:
		return []string{os.Name, os.Channel, "(not pinned)"}
	default:
		return []string{os.Name, os.Channel, os.Version}
	}
}

// fillInChannels spells out the default channel of profiles that name none.
func fillInChannels(command *cobra.Command, items []api.Resource) {
	catalogue := sync.OnceValue(func() []api.CatalogueEntry { return ask(command, (*client.Client).ListOS).Catalogue })
	for _, item := range items {
		if profile, ok := item.(*api.Profile); ok && profile.OS != nil && profile.OS.Channel == "" {
			for _, entry := range catalogue() {
				if entry.Name == profile.OS.Name && len(entry.Channels) > 0 {
					profile.OS.Channel = entry.Channels[0]
				}
			}
		}
	}
}
