package recording

import (
	"bytes"
	"strings"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

func TestAHeaderHoldsNoSecretWhereverPeopleWriteIt(t *testing.T) {
	const secret = "Zq7rT2mXw9KpL4vB8nYc"
	header := func(param, value, text string, set map[string]string) *Header {
		sink := spec.Agent{Name: "out", Params: []agents.Param{{Name: param, Value: value}}, Shape: &agents.Shape{Traits: agents.Sink}}
		written := strings.Replace(value, "v1/"+secret, "v1/{WRITE_KEY}", 1)
		text += `<agent name="out" class="sink"><parameter name="` + param + `">` + written + `</parameter></agent>`
		source := &managers.Source{Path: "m.xml", Files: map[string][]byte{"m.xml": []byte("<model>" + text + "</model>")}, Set: set}
		m := &spec.Model{Agents: []spec.Agent{sink}}
		tsdl.Parse(source.Path, tsdl.Options{Set: set, ReadFile: source.ReadFile}).MarkSecrets(m)
		return concealedHeader(&managers.Deployment{Model: m, Source: source}, new(textSecrets).of(source))
	}
	for name, h := range map[string]*Header{
		"a webhook":              header("url", "https://chat.example/services/T01/B02/"+secret, "", nil),
		"a query":                header("url", "https://weather.example/now?appid="+secret, "", nil),
		"a payload":              header("payload", `{"routing_key": "`+secret+`", "level": ${level}}`, "", nil),
		"a connection string":    header("dsn", "host=db password="+secret, "", nil),
		"a constant in a topic":  header("topic", "v1/"+secret, `<constant name="WRITE_KEY">`+secret+`</constant>`, nil),
		"a constant that is set": header("topic", "v1/"+secret, `<constant name="WRITE_KEY"/>`, map[string]string{"WRITE_KEY": secret}),
		"an overridden URL":      header("url", "http://a.example", `<constant name="URL">https://b.example/?code=`+secret+`</constant>`, nil),
		"a comment":              header("topic", "a", `<!-- <parameter name="password"><![CDATA[`+secret+`]]></parameter> -->`, nil),
	} {
		if bytes.Contains(headerCodec.Encode(h), []byte(secret)) {
			t.Errorf("it holds the secret in %s", name)
		}
	}
	for param, value := range map[string]string{
		"url":       "http://gateway.example:8080/api/v1/outside_temperature?at=${time}",
		"payload":   `{"api_key": "${token}", "bypass": "closed"}`,
		"registers": "door_key = holding 0 uint16",
		"nodes":     "level = nsu=http://vendor.example/UA/PumpingStationNorth;s=Level",
	} {
		text := `<constant name="BYPASS">closed</constant><constant name="LOW_PASS">0.25</constant>`
		if h := header(param, value, text, nil); h.Source == nil || h.Model.Agents[0].Params[0].Value != value {
			t.Errorf("it takes %s for a secret", value)
		}
	}
}

func TestAnAgentWithAnUnknownRoleIsDamage(t *testing.T) {
	if soundAgent(&spec.Agent{Shape: new(agents.Shape), Role: spec.Merger + 1}) {
		t.Error("its class would be run without being vetted")
	}
}
