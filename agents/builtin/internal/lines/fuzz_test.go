package lines

import (
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"
)

// FuzzLines checks that lines do not depend on how the bytes arrive, and that any file becomes UTF-8.
func FuzzLines(f *testing.F) {
	f.Add("a\r\nb\rc\n\nd")
	f.Add("\xff\xfea\x00\n\x00\xe9\x00")
	all := func(in io.Reader) (list []string) {
		for r := NewReader(in, Position{}); len(list) < 1000; {
			line, err := r.Next()
			if err != nil {
				break
			}
			list = append(list, string(line))
		}
		return list
	}
	f.Fuzz(func(t *testing.T, text string) {
		var want []string
		for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)) {
			want = append(want, strings.TrimSuffix(line, "\n"))
		}
		for _, in := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
			if got := all(in); !slices.Equal(got, want[:min(len(want), 1000)]) {
				t.Errorf("got %q, want %q", got, want)
			}
		}
		if decoded, _, err := decode(strings.NewReader(text), nil); err == nil {
			for _, line := range all(decoded) {
				if plain, _ := Text([]byte(line)); !utf8.ValidString(plain) {
					t.Errorf("%q gives %q", line, plain)
				}
			}
		}
	})
}
