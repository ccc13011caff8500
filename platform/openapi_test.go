package main_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
)

var updateOpenAPI = flag.Bool("update-openapi", false, "write docs/openapi.json")

type apiSchema struct {
	Ref                  string `json:"$ref"`
	Type                 string
	Items                *apiSchema
	Properties           map[string]*apiSchema
	AdditionalProperties *apiSchema
}

type apiDocument struct {
	Paths map[string]map[string]struct {
		Responses map[string]struct {
			Content map[string]struct{ Schema *apiSchema }
		}
	}
	Components struct{ Schemas map[string]*apiSchema }
}

// misfit says where a JSON value departs from a schema, if anywhere.
func (d *apiDocument) misfit(value json.RawMessage, s *apiSchema) error {
	if s.Ref != "" {
		s = d.Components.Schemas[strings.TrimPrefix(s.Ref, "#/components/schemas/")]
	}
	var fields map[string]json.RawMessage
	var items []json.RawMessage
	var err error
	switch s.Type {
	case "object":
		err = json.Unmarshal(value, &fields)
	case "array":
		err = json.Unmarshal(value, &items)
	case "string":
		err = json.Unmarshal(value, new(string))
	case "integer":
		err = json.Unmarshal(value, new(int64))
	case "number":
		err = json.Unmarshal(value, new(float64))
	case "boolean":
		err = json.Unmarshal(value, new(bool))
	}
	if string(value) == "null" {
		return fmt.Errorf("null is no %s", s.Type)
	}
	for i := 0; i < len(items) && err == nil; i++ {
		err = d.misfit(items[i], s.Items)
	}
	for name, field := range fields {
		switch inner := s.Properties[name]; {
		case inner != nil:
			err = d.misfit(field, inner)
		case s.AdditionalProperties != nil:
			err = d.misfit(field, s.AdditionalProperties)
		case s.Properties != nil:
			err = fmt.Errorf("it is not described")
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return err
}

func TestOpenAPIHoldsToTheRoutes(t *testing.T) {
	sh := shellWith(t, countingModel)
	_, user := serveAPI(t, sh)
	var served bytes.Buffer
	noError(t, json.Indent(&served, []byte(user.expect(200, "GET /v1/openapi.json", "", "")), "", " "))
	if *updateOpenAPI {
		noError(t, os.WriteFile("../docs/openapi.json", served.Bytes(), 0o666))
	}
	committed, err := os.ReadFile("../docs/openapi.json")
	noError(t, err)
	if strings.ReplaceAll(string(committed), "\r\n", "\n") != served.String() {
		t.Fatal("docs/openapi.json is out of date; run: go test ./platform -run OpenAPI -update-openapi")
	}
	var d apiDocument
	noError(t, json.Unmarshal(committed, &d))
	manual, err := os.ReadFile("../docs/api.md")
	noError(t, err)

	source := user.expect(200, "GET /v1/models/m/source", "", "")
	user.expect(200, "POST /v1/tokens", `{"name": "old", "role": "view"}`, "")
	bodies := map[string]string{
		"tokens": `{"name": "new", "role": "view", "expires": "1h"}`,
		"models": source, "previews": source, "plans": source, "outlines": source, "tries": `{"for": "1s", "model": ` + source + `}`,
		"rollback": `{"revision": 1}`, "parameters": `{"value": "2"}`, "messages": `{"performative": "request", "ontology": "none"}`,
	}
	fill := strings.NewReplacer("{model}", "m", "{agent}", "gain", "{node}", "local", "{name}", "old", "{revision}", "1")
	answered := 0
	call := func(method, path string) {
		method = strings.ToUpper(method)
		if route := method + " " + strings.NewReplacer("{model}", "M", "{agent}", "A", "{node}", "N", "{hash}", "H", "{name}", "T", "{revision}", "R").Replace(path); !bytes.Contains(manual, []byte("`"+route)) {
			t.Errorf("docs/api.md lacks %s", route)
		}
		resp := user.send(method+" "+fill.Replace(path)+"?where=true", bodies[path[strings.LastIndex(path, "/")+1:]], "")
		defer resp.Body.Close()
		code := "default"
		if resp.StatusCode == 200 {
			code = "200"
			answered++
		}
		described := d.Paths[path][strings.ToLower(method)].Responses[code].Content[resp.Header.Get("Content-Type")].Schema
		var first json.RawMessage
		if described != nil && resp.Header.Get("Content-Type") == "application/octet-stream" {
			return
		}
		if described == nil || json.NewDecoder(resp.Body).Decode(&first) != nil {
			t.Errorf("%s %s answers %s as %s", method, path, resp.Status, resp.Header.Get("Content-Type"))
		} else if err := d.misfit(first, described); err != nil {
			t.Errorf("%s %s: %v", method, path, err)
		}
	}
	const stop = "/v1/models/{model}"
	for path, methods := range d.Paths {
		for method := range methods {
			if path != stop || method != "delete" {
				call(method, path)
			}
		}
	}
	// All but the three routes about a cluster's nodes, the one that ends the run, those that refuse a stray query, and press.
	if answered != 44 {
		t.Errorf("%d routes have answered", answered)
	}
}
