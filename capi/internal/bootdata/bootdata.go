// Package bootdata makes a bootstrap provider's data fit for the daemon. No error of it quotes that data.
package bootdata

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/vincent-petithory/dataurl"

	"github.com/firesteel/firesteel/api"
)

// The word that stands for the provider ID, but not in a longer name such as CLOUD_PROVIDER_ID.
var placeholder = regexp.MustCompile(`\bPROVIDER_ID\b`)

const (
	maxDepth    = 4 // of configs within configs
	maxUnpacked = 16 << 20
)

// Prepare puts providerID in place of its placeholder, and brings Ignition's spec 2 to spec 3.
func Prepare(format api.ConfigFormat, data []byte, providerID string) (string, error) {
	if data = bytes.TrimPrefix(data, []byte("\ufeff")); !utf8.Valid(data) {
		return "", errors.New("is not text in UTF-8")
	}
	if format != api.FormatIgnition || !json.Valid(data) { // Butane is text too
		return placeholder.ReplaceAllLiteralString(string(data), providerID), nil
	}
	var header struct{ Ignition struct{ Version string } }
	if json.Unmarshal(data, &header) == nil && strings.HasPrefix(header.Ignition.Version, "2.") {
		var err error
		if data, err = fromSpec2(data); err != nil {
			return "", fmt.Errorf("is of Ignition's spec 2, and cannot be brought to spec 3: %w", err)
		}
	}
	return string(fill(data, providerID, 0)), nil
}

// fill reaches into the data URLs of a config, and of the configs in those. What has no placeholder stays byte for byte.
func fill(text []byte, providerID string, depth int) []byte {
	var config map[string]any
	decoder := json.NewDecoder(bytes.NewReader(text))
	if decoder.UseNumber(); depth < maxDepth && decoder.Decode(&config) == nil && config["ignition"] != nil {
		if !fillValue(config, providerID, depth) {
			return text
		}
		filled, _ := json.Marshal(config) // it was JSON
		return filled
	}
	if !utf8.Valid(text) {
		return text
	}
	return placeholder.ReplaceAllLiteral(text, []byte(providerID))
}

// fillValue walks JSON of any spec, so it knows no shape but that of a resource.
func fillValue(value any, providerID string, depth int) (changed bool) {
	child := func(value any) any {
		if text, ok := value.(string); ok {
			filled := placeholder.ReplaceAllLiteralString(text, providerID)
			changed = changed || filled != text
			return filled
		}
		changed = fillValue(value, providerID, depth) || changed
		return value
	}
	switch value := value.(type) {
	case []any:
		for i := range value {
			value[i] = child(value[i])
		}
	case map[string]any:
		if source, _ := value["source"].(string); strings.HasPrefix(source, "data:") {
			return fillResource(value, source, providerID, depth)
		}
		for key := range value {
			value[key] = child(value[key])
		}
	}
	return changed
}

func fillResource(resource map[string]any, source, providerID string, depth int) (changed bool) {
	url, err := dataurl.DecodeString(source)
	if err != nil {
		return false // the daemon says what is wrong with it
	}
	content := url.Data
	if resource["compression"] == "gzip" {
		unpacked, err := gzip.NewReader(bytes.NewReader(content))
		if err == nil {
			content, err = io.ReadAll(io.LimitReader(unpacked, maxUnpacked))
		}
		if err != nil || len(content) == maxUnpacked {
			return false
		}
	}
	filled := fill(content, providerID, depth+1)
	if bytes.Equal(filled, content) {
		return false
	}
	// Ignition takes a missing compression for that of the config below.
	if resource["compression"] != nil {
		resource["compression"] = ""
	}
	delete(resource, "verification")
	resource["source"] = "data:;base64," + base64.StdEncoding.EncodeToString(filled)
	return true
}
