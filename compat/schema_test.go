package compat_test

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/firesteel/firesteel/internal/promise"
)

// object is one in JSON or YAML.
type object = map[string]any

func objectIn(value any, keys ...string) object {
	found, _ := value.(object)
	for _, key := range keys {
		found, _ = found[key].(object)
	}
	return found
}

func listIn(value any) []any {
	list, _ := value.([]any)
	return list
}

// spelled is a value as that of a trait.
func spelled(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case string:
		return value
	case []any:
		var items []string
		for _, item := range value {
			items = append(items, spelled(item))
		}
		return promise.List(items)
	}
	text, _ := json.Marshal(value) // it came from JSON or YAML
	return string(text)
}

// The ways in which a schema is used. What a client sends may only get looser, and what it reads only stricter.
const (
	sent = "sent"
	read = "read"
)

var prose = []string{"description", "summary", "title", "tags", "example", "examples", "patternDescription", "deprecated"}

// addSchema adds a JSON schema as name, with its fields as name.FIELD and its items as name.*.
func addSchema(facts promise.Facts, name string, schema object, use string) promise.Traits {
	traits := promise.Traits{"use": use}
	facts[name] = traits
	for keyword, value := range schema {
		switch inner := objectIn(value); {
		case slices.Contains(prose, keyword), keyword == "required":
		case keyword == "$ref":
			traits["type"] = path.Base(spelled(value))
		case keyword == "properties":
			for field := range inner {
				fieldTraits := addSchema(facts, name+"."+field, objectIn(inner, field), use)
				if slices.Contains(listIn(schema["required"]), any(field)) {
					fieldTraits["required"] = "true"
				}
			}
		case inner != nil && (keyword == "items" || keyword == "additionalProperties"):
			addSchema(facts, name+".*", inner, use)
		case keyword == "oneOf" || keyword == "anyOf" || keyword == "allOf":
			for i, choice := range listIn(value) {
				addSchema(facts, fmt.Sprint(name, ".", keyword, i), objectIn(choice), use)
			}
		case keyword == "x-kubernetes-validations":
			for _, validation := range listIn(value) {
				facts[name+".rule("+strings.Join(strings.Fields(spelled(objectIn(validation)["rule"])), "")+")"] = promise.Traits{"use": sent, "required": "true"}
			}
		default:
			traits[keyword] = spelled(value)
		}
	}
	return traits
}

var roles = []string{"viewer", "operator", "admin"}

// breaksSchema takes a change for a break unless it is known to be none.
func breaksSchema(c promise.Change, baseline promise.Facts) bool {
	if c.New {
		parent := baseline[c.Name[:max(0, strings.LastIndexAny(c.Name, ". "))]]
		return c.Trait == "required" && parent != nil && parent["use"] != read
	}
	use := baseline[c.Name]["use"]
	isSent, isRead := strings.Contains(use, sent), strings.Contains(use, read)
	switch c.Trait {
	case "use":
		return false
	case "x-role":
		return !slices.Contains(roles[:max(0, slices.Index(roles, c.Was))], c.Now)
	case "required":
		return (isSent && c.Now != "") || (isRead && c.Now == "")
	case "type":
		return breaksType(c, use)
	case "enum":
		return (c.Now != "" && c.Shrinks()) || (isSent && c.Was == "")
	}
	if tighter, isLimit := tightens(c); isLimit {
		return isSent && tighter
	}
	return true
}

// breaksType lets what is only sent take more types, and what is only read have fewer.
func breaksType(c promise.Change, use string) bool {
	widens := promise.Change{Was: c.Now, Now: c.Was}.Shrinks()
	return c.Was == "" || c.Now == "" || (c.Shrinks() && use != read) || (widens && use != sent)
}

func tightens(c promise.Change) (tighter, isLimit bool) {
	was, _ := strconv.ParseFloat(c.Was, 64)
	now, _ := strconv.ParseFloat(c.Now, 64)
	switch c.Trait {
	case "maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties":
		return c.Now != "" && (c.Was == "" || now < was), true
	case "minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties":
		return c.Now != "" && (c.Was == "" || now > was), true
	case "pattern":
		return c.Now != "", true
	case "additionalProperties":
		return c.Now == "false", true
	}
	return false, false
}
