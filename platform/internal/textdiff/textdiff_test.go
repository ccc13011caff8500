package textdiff

import (
	"strings"
	"testing"
)

func TestUnified(t *testing.T) {
	text := func(raw string) Text {
		masked := strings.NewReplacer("hunter2", "(hidden)", "swordfish", "(hidden)", "two\nlines", "(hidden)").Replace(raw)
		return Text{Name: "m.xml", Raw: []byte(raw), Masked: []byte(masked)}
	}
	const head = "--- m.xml\n+++ m.xml\n"
	for name, c := range map[string]struct {
		old, next, want string
		hidden          bool
	}{
		"the same":              {"a\nhunter2\n", "a\nhunter2\n", "", false},
		"other ends of lines":   {"a\nb\n", "\ufeffa\r\nb", "", false},
		"a line":                {"a\nhunter2\n", "b\nhunter2\n", head + "@@ -1,2 +1,2 @@\n-a\n+b\n (hidden)\n", false},
		"a secret":              {"a\nhunter2\n", "a\nswordfish\n", head + "@@ -1,2 +1,2 @@\n a\n-(hidden)\n+(hidden)\n", true},
		"a secret of two lines": {"a\ntwo\nlines\n", "a\nhunter2\n", head + "@@ -1,2 +1,2 @@\n-a\n-(hidden)\n+a\n+(hidden)\n", false},
		"a new file":            {"", "a\n", head + "@@ -0,0 +1,1 @@\n+a\n", false},
	} {
		if got, hidden := Unified(text(c.old), text(c.next)); got != c.want || hidden != c.hidden {
			t.Errorf("%s gives %t and\n%s", name, hidden, got)
		}
	}
}
