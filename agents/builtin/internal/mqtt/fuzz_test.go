package mqtt

import (
	"strings"
	"testing"
)

// FuzzParameters reads its text as a broker, whose address must name the same broker, and as a
// pattern, whose captures must get their own levels.
func FuzzParameters(f *testing.F) {
	f.Add("tls://[::1]:8883/", "")
	f.Add("plant:1883:1883", "")
	f.Add("fridges/${id}/+/${n:int}/#", "fridges/a/b/7/c")
	f.Fuzz(func(t *testing.T, text, topic string) {
		if address, _, err := parseBroker(text); err == nil && !strings.Contains(address, "%") { // a URL escapes a zone
			if again, _, err := parseBroker(address); err != nil || again != address {
				t.Errorf("%q gives %q, and that gives %q, %v", text, address, again, err)
			}
		}
		p, err := parsePattern(text)
		filter, levels := strings.Split(p.filter, "/"), strings.Split(topic, "/")
		if err != nil || len(levels) < len(filter) || p.match(topic) != nil {
			return
		}
		for _, c := range p.captures {
			if filter[c.level] != "+" || c.value.Text != "" && c.value.Text != levels[c.level] {
				t.Errorf("%q takes %+v from %q", text, c, topic)
			}
		}
	})
}
