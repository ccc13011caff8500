package template

import (
	"net/url"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"
)

// FuzzTemplate checks that a template names only its labels, and that a value stays one level from
// which it can be read back.
func FuzzTemplate(f *testing.F) {
	f.Add("out/${id}/${time:2006-01}.csv", "../$a+#\xff")
	f.Fuzz(func(t *testing.T, text, value string) {
		if parsed, err := Parse(text, []string{"id"}); err == nil {
			if parsed.Static() == strings.Contains(text, "${") || len(parsed.uses) > 1 {
				t.Errorf("%q gives %+v", text, parsed)
			}
		}
		path, topic := string(unsafeInPath.appendEscaped(nil, []byte(value))), string(unsafeInTopic.appendEscaped(nil, []byte(value)))
		if filepath.Base(filepath.Join("folder", path)) != path || strings.ContainsAny(topic, "/+#\x00") || topic[0] == '$' {
			t.Errorf("%q gives the path %q and the topic %q", value, path, topic)
		}
		for _, level := range []string{path, topic} {
			if back, _ := url.PathUnescape(level); back != value || !utf8.ValidString(level) {
				t.Errorf("%q came back from %q as %q", value, level, back)
			}
		}
	})
}
