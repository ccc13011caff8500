package template

import (
	"strings"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/agenttest"
)

type namer struct {
	Inputs []agents.Input     `input:"*"`
	Path   agents.Out[string] `output:"path"`
	Topic  agents.Out[string] `output:"topic"`
}

func (n *namer) Step(t agents.Tick) error {
	name, err := Parse("${time:2006/01}/${id}", []string{"id"})
	if err == nil {
		n.Path.Set(string(name.AppendPath(nil, t.Time(), n.Inputs)))
		n.Topic.Set(string(name.AppendTopic(nil, t.Time(), n.Inputs)))
	}
	return err
}

func TestValueStaysInItsLevel(t *testing.T) {
	a := agenttest.Start(t, agents.Define[namer]("namer", "Names."), agenttest.Input("id", agents.String))
	for _, c := range []struct{ value, path, topic string }{
		{"Süd 1.2", "Süd 1.2", "Süd 1.2"},
		{"", "%", "%"},
		{"%", "%25", "%25"},
		{"..", "%2E%2E", "%2E%2E"},
		{`a/b\c:`, "a%2Fb%5Cc%3A", `a%2Fb\c:`},
		{"$+#*", "$+#%2A", "%24%2B%23*"},
		{"\x00\n\xff", "%00%0A%FF", "%00%0A%FF"},
	} {
		a.Set("id", c.value)
		a.Step(0)
		if path, topic := a.Get("path").Text, a.Get("topic").Text; path != "1970/01/"+c.path || topic != "1970/01/"+c.topic {
			t.Errorf("%q gives the path %s and the topic %s", c.value, path, topic)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for text, want := range map[string]string{"a${id": "closing brace", "${di}": "the labels are id", "${time:YYYY}": "no part of a time"} {
		if _, err := Parse(text, []string{"id"}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%q): got %v, want %s", text, err, want)
		}
	}
}
