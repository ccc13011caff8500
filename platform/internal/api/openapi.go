package api

import (
	"cmp"
	"encoding/json"
	"net/http"
	"reflect"
	"regexp"
	"strings"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/access"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/events"
)

// These mirror the parts of OpenAPI 3.1 that the API needs.
type (
	document struct {
		OpenAPI    string                          `json:"openapi"`
		Info       map[string]string               `json:"info"`
		Security   []map[string][]string           `json:"security"`
		Paths      map[string]map[string]operation `json:"paths"`
		Components components                      `json:"components"`
	}
	components struct {
		SecuritySchemes map[string]map[string]string `json:"securitySchemes"`
		Schemas         schemas                      `json:"schemas"`
	}
	operation struct {
		ID         string             `json:"operationId"`
		Summary    string             `json:"summary"`
		Role       access.Role        `json:"x-role"`
		Parameters []parameter        `json:"parameters,omitempty"`
		Body       *content           `json:"requestBody,omitempty"`
		Responses  map[string]content `json:"responses"`
	}
	parameter struct {
		Name        string  `json:"name"`
		In          string  `json:"in"`
		Description string  `json:"description,omitempty"`
		Required    bool    `json:"required,omitempty"`
		Schema      *schema `json:"schema"`
	}
	content struct {
		Description string                        `json:"description,omitempty"`
		Required    bool                          `json:"required,omitempty"`
		Content     map[string]map[string]*schema `json:"content"`
	}
	schema struct {
		Ref        string             `json:"$ref,omitempty"`
		Type       string             `json:"type,omitempty"`
		Format     string             `json:"format,omitempty"`
		Encoding   string             `json:"contentEncoding,omitempty"`
		Items      *schema            `json:"items,omitempty"`
		Properties map[string]*schema `json:"properties,omitempty"`
		Additional *schema            `json:"additionalProperties,omitempty"`
	}
)

var pathParameter = regexp.MustCompile(`\{(\w+)\}`)

// openAPI describes routes, with the schemas of the Go types that they read and write.
func openAPI(routes []route) *document {
	known := schemas{}
	d := &document{
		OpenAPI: "3.1.0", Info: map[string]string{"title": "TSDL platform", "version": "1"},
		Security: []map[string][]string{{"token": {}}}, Paths: map[string]map[string]operation{},
		Components: components{map[string]map[string]string{"token": {"type": "http", "scheme": "bearer"}}, known},
	}
	holding := func(mediaType, description string, t reflect.Type) content {
		return content{Description: description, Content: map[string]map[string]*schema{mediaType: {"schema": known.of(t)}}}
	}
	for _, r := range routes {
		method, path, _ := strings.Cut(r.pattern, " ")
		op := operation{ID: r.id, Summary: r.summary, Role: r.role, Responses: map[string]content{
			"200":     holding("application/json", "The answer.", r.answer),
			"default": holding("application/json", "What is wrong.", reflect.TypeFor[problem]()),
		}}
		if r.streams {
			op.Responses["200"] = holding(streamType, "One value a line. If the stream fails, its last line is a Problem.", r.answer)
		}
		if r.binary {
			op.Responses["200"] = holding(binaryType, "A file.", r.answer)
		}
		if r.body != nil {
			op.Body = new(holding("application/json", "", r.body))
			op.Body.Required = true
		}
		if r.takesFile {
			op.Body = new(holding(binaryType, "", reflect.TypeFor[string]()))
			op.Body.Required = true
		}
		for _, match := range pathParameter.FindAllStringSubmatch(path, -1) {
			op.Parameters = append(op.Parameters, parameter{Name: match[1], In: "path", Required: true, Schema: &schema{Type: "string"}})
		}
		if op.Parameters = append(op.Parameters, r.query...); d.Paths[path] == nil {
			d.Paths[path] = map[string]operation{}
		}
		d.Paths[path][strings.ToLower(method)] = op
	}
	return d
}

// option describes a parameter in a route's query.
func option[T string | []string | bool](name, description string) parameter {
	return parameter{Name: name, In: "query", Description: description, Schema: schemas{}.of(reflect.TypeFor[T]())}
}

// schemas holds those of structs, by their names.
type schemas map[string]*schema

func (known schemas) of(t reflect.Type) *schema {
	switch zero := reflect.Zero(t); {
	case t == reflect.TypeFor[json.RawMessage]():
		return &schema{}
	case t == reflect.TypeFor[document]():
		return &schema{Type: "object"}
	case t == reflect.TypeFor[time.Time]():
		return &schema{Type: "string", Format: "date-time"}
	case t == reflect.TypeFor[[]byte]():
		return &schema{Type: "string", Encoding: "base64"}
	case t.Kind() == reflect.Pointer:
		return known.of(t.Elem())
	case t.Kind() == reflect.Slice:
		return &schema{Type: "array", Items: known.of(t.Elem())}
	case t.Kind() == reflect.Map:
		return &schema{Type: "object", Additional: known.of(t.Elem())}
	case t.Kind() == reflect.Struct:
		return known.ofStruct(t)
	case t.Kind() == reflect.Bool:
		return &schema{Type: "boolean"}
	case zero.CanInt(), zero.CanUint():
		return &schema{Type: "integer", Format: "int64"}
	case zero.CanFloat():
		return &schema{Type: "number"}
	}
	return &schema{Type: "string"}
}

// schemaNames holds those that differ from their type's name, which is taken or says too little without its package.
var schemaNames = map[reflect.Type]string{
	reflect.TypeFor[managers.Event](): "JournalEvent", reflect.TypeFor[events.List](): "EventList", reflect.TypeFor[events.Dropped](): "DroppedEvents",
}

func (known schemas) ofStruct(t reflect.Type) *schema {
	name := cmp.Or(schemaNames[t], strings.ToUpper(t.Name()[:1])+t.Name()[1:])
	if known[name] == nil {
		known[name] = &schema{Type: "object", Properties: map[string]*schema{}}
		for _, field := range reflect.VisibleFields(t) {
			if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" && key != "-" {
				known[name].Properties[key] = known.of(field.Type)
			}
		}
	}
	return &schema{Ref: "#/components/schemas/" + name}
}

func (h handlers) openAPI(*http.Request) (*document, error) { return openAPI(h.routes()), nil }
