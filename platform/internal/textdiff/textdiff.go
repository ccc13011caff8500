// Package textdiff compares texts whose secrets are masked.
package textdiff

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
)

// A Text is a file as it is, and as it may be shown. Both are nil for a file that is not there.
type Text struct {
	Name        string
	Raw, Masked []byte
}

// A tag tells apart lines that look the same and hide different secrets. No line holds a zero byte by then.
var tag = regexp.MustCompile("\x00[0-9]+")

// Unified returns the differences between two texts in the unified format, or nothing if there are none. It shows
// only what is masked, but a line whose secret has changed counts as changed. Hidden reports that nothing else shows
// some such change. The ends of lines and a byte order mark make no difference.
func Unified(old, next Text) (text string, hidden bool) {
	// A secret's tag is its number among those seen, which says no more than whether two are the same.
	secrets, shown := map[string]int{}, map[string]map[int]bool{}
	tagged := func(t Text) []byte {
		raw, masked := linesOf(t.Raw), linesOf(t.Masked)
		var b []byte
		for i, line := range masked {
			secret := line
			if len(raw) == len(masked) {
				secret = raw[i]
			} else if i == 0 { // the lines do not correspond, so the first stands for all
				secret = string(t.Raw)
			}
			if b = append(b, line...); secret != line {
				if secrets[secret] == 0 {
					secrets[secret] = len(secrets) + 1
				}
				if shown[line] == nil {
					shown[line] = map[int]bool{}
				}
				shown[line][secrets[secret]] = true
				b = strconv.AppendInt(append(b, 0), int64(secrets[secret]), 10)
			}
			b = append(b, '\n')
		}
		return b
	}
	text = string(diff.Diff(old.Name, tagged(old), next.Name, tagged(next)))
	_, text, _ = strings.Cut(text, "\n") // the first line names a command
	removed := map[string]bool{}
	for line := range strings.Lines(text) {
		masked, _, isTagged := strings.Cut(line[1:], "\x00")
		switch {
		case isTagged && line[0] == '-':
			removed[masked] = true
		case isTagged && line[0] == '+':
			hidden = hidden || removed[masked] && len(shown[masked]) > 1
		}
	}
	return tag.ReplaceAllString(text, ""), hidden
}

func linesOf(data []byte) []string {
	text := strings.ToValidUTF8(strings.TrimPrefix(string(data), "\ufeff"), "\ufffd")
	text = strings.NewReplacer("\r\n", "\n", "\x00", "").Replace(text)
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n")
}
