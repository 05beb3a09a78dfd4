package compat_test

import (
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/firesteel/firesteel/internal/promise"
	. "github.com/firesteel/firesteel/internal/testkit"
)

func TestPromisedOpenAPI(t *testing.T) {
	text := start(t, t.TempDir()).must("GET /api/v1/openapi.json", "")
	openAPIFacts(t, text).Hold(t, "testdata/openapi.txt", breaksSchema)
}

// apidiff does not see JSON names or limits, so the provider's are held here.
func TestPromisedCRDs(t *testing.T) {
	paths, err := filepath.Glob("../capi/config/crd/*.yaml")
	Must(t, err)
	facts := promise.Facts{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		Must(t, err)
		var crd object
		Must(t, yaml.Unmarshal(text, &crd))
		spec := objectIn(crd, "spec")
		for _, item := range listIn(spec["versions"]) {
			version := objectIn(item)
			name := spelled(objectIn(spec, "names")["kind"]) + "/" + spelled(version["name"])
			traits := addSchema(facts, name, objectIn(version, "schema", "openAPIV3Schema"), read+","+sent)
			traits["name"], traits["scope"], traits["served"] = spelled(objectIn(crd, "metadata")["name"]), spelled(spec["scope"]), spelled(version["served"])
		}
	}
	facts.Hold(t, "testdata/crds.txt", breaksSchema)
}

// openAPI flattens a document. oasdiff would do, but would raise the versions of modules in the program.
type openAPI struct {
	facts   promise.Facts
	schemas object
	uses    map[string][]string // by schema
}

func openAPIFacts(t *testing.T, text string) promise.Facts {
	var document object
	Must(t, json.Unmarshal([]byte(text), &document))
	o := openAPI{promise.Facts{}, objectIn(document, "components", "schemas"), map[string][]string{}}
	for route, methods := range objectIn(document, "paths") {
		for method, operation := range objectIn(methods) {
			o.addOperation(strings.ToUpper(method)+" "+route, objectIn(operation))
		}
	}
	for name, schema := range o.schemas {
		addSchema(o.facts, name, objectIn(schema), promise.List(o.uses[name]))
	}
	for name, scheme := range objectIn(document, "components", "securitySchemes") {
		addSchema(o.facts, "security:"+name, objectIn(scheme), "")
	}
	return o.facts
}

func (o openAPI) addOperation(name string, operation object) {
	o.facts[name] = promise.Traits{"id": spelled(operation["operationId"]), "x-role": spelled(operation["x-role"]), "security": spelled(operation["security"])}
	for _, item := range listIn(operation["parameters"]) {
		parameter := objectIn(item)
		traits := o.add(name+" "+spelled(parameter["in"])+":"+spelled(parameter["name"]), objectIn(parameter, "schema"), sent)
		if parameter["required"] == true {
			traits["required"] = "true"
		}
		if strings.Contains(traits["type"], "array") {
			traits["explode"] = spelled(parameter["explode"])
		}
	}
	if body := objectIn(operation, "requestBody"); body != nil {
		o.facts[name+" body"] = promise.Traits{"use": sent}
		if body["required"] == true {
			o.facts[name+" body"]["required"] = "true"
		}
		o.addContent(name+" body", body, sent)
	}
	for status, reply := range objectIn(operation, "responses") {
		if objectIn(reply, "content") == nil {
			o.facts[name+" "+status] = nil
		}
		o.addContent(name+" "+status, objectIn(reply), read)
		for header, value := range objectIn(reply, "headers") {
			o.add(name+" "+status+" header:"+header, objectIn(value, "schema"), read)
		}
	}
}

func (o openAPI) addContent(name string, message object, use string) {
	for mediaType, content := range objectIn(message, "content") {
		o.add(name+" "+mediaType, objectIn(content, "schema"), use)
	}
}

func (o openAPI) add(name string, schema object, use string) promise.Traits {
	o.noteUse(schema, use)
	return addSchema(o.facts, name, schema, use)
}

// noteUse marks the named schemas that value leads to.
func (o openAPI) noteUse(value any, use string) {
	for _, item := range listIn(value) {
		o.noteUse(item, use)
	}
	schema := objectIn(value)
	if use == sent && schema["readOnly"] == true {
		return
	}
	for _, inner := range schema {
		o.noteUse(inner, use)
	}
	if ref, ok := schema["$ref"].(string); ok {
		if name := path.Base(ref); !strings.Contains(promise.List(o.uses[name]), use) {
			o.uses[name] = append(o.uses[name], use)
			o.noteUse(o.schemas[name], use)
		}
	}
}

func TestWhatBreaksOpenAPI(t *testing.T) {
	const document = `{"paths": {"/a": {"put": {"x-role": "operator",
		"parameters": [{"in": "query", "name": "limit", "schema": {"type": "integer", "minimum": 1, "maximum": 10}}],
		"requestBody": {"content": {"application/json": {"schema": {"$ref": "#/components/schemas/In"}}}},
		"responses": {"200": {"content": {"application/json": {"schema": {"$ref": "#/components/schemas/Out"}}}}, "204": {}}}}},
	"components": {"schemas": {
		"In": {"required": ["name", "newIn"], "properties": {"name": {"type": "string"}, "note": {"description": "old"}}},
		"Out": {"required": ["state", "newOut"], "properties": {"state": {"enum": ["on", "off"]}}}}}}`
	baseline := openAPIFacts(t, document).String()
	for _, c := range []struct{ from, to, want string }{
		{`"old"`, `"new"`, ""},
		{`"operator"`, `"viewer"`, ""},
		{`"minimum": 1, "maximum": 10`, `"maximum": 20`, ""},
		{`"off"]`, `"off", "unknown"]`, ""},
		{`"note"`, `"more": {}, "note"`, ""},
		{`"state": {`, `"newOut": {}, "state": {`, ""},
		{`["name", `, `[`, ""},
		{`"put"`, `"post": {"parameters": [{"in": "query", "name": "x", "required": true}]}, "put"`, ""},
		{`"integer"`, `["integer", "string"]`, ""},
		{`"/a"`, `"/b"`, "PUT /a: removed"},
		{`"put"`, `"post"`, "PUT /a: removed"},
		{`"limit"`, `"most"`, "PUT /a query:limit: removed"},
		{`"204"`, `"202"`, "PUT /a 204: removed"},
		{`"note"`, `"remark"`, "In.note: removed"},
		{`, "off"`, ``, "Out.state: enum was off,on, and is on"},
		{`"integer"`, `"string"`, "type was integer, and is string"},
		{`"operator"`, `"admin"`, "x-role was operator, and is admin"},
		{`"maximum": 10`, `"maximum": 9`, "maximum was 10, and is 9"},
		{`"minimum": 1`, `"minimum": 2`, "minimum was 1, and is 2"},
		{`"type": "string"`, `"type": "string", "maxLength": 9`, "In.name: maxLength was unset"},
		{`"type": "string"`, `"type": "string", "enum": ["a"]`, "In.name: enum was unset"},
		{`"name": "limit"`, `"name": "limit", "required": true`, "query:limit: required was unset"},
		{`"parameters": [`, `"parameters": [{"in": "query", "name": "x", "required": true}, `, "query:x: required was unset"},
		{`"requestBody": {`, `"requestBody": {"required": true, `, "body: required was unset"},
		{`"note"`, `"newIn": {}, "note"`, "In.newIn: required was unset"},
		{`["state", `, `[`, "Out.state: required was true"},
	} {
		Contains(t, document, c.from)
		found := strings.Join(openAPIFacts(t, strings.Replace(document, c.from, c.to, 1)).Breaks(baseline, breaksSchema), "\n")
		if (found == "") != (c.want == "") || !strings.Contains(found, c.want) {
			t.Errorf("with %s for %s: want the break %q, and got %q", c.to, c.from, c.want, found)
		}
	}
}
