package glob

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

func FuzzMatch(f *testing.F) {
	f.Add("pump1 pump12 tank p", "p*1*")
	f.Fuzz(func(t *testing.T, list, pattern string) {
		reference, err := regexp.Compile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$")
		if err != nil || strings.ContainsAny(list+" "+pattern, edge+"\ufffd") { // XML holds neither zeros nor broken UTF-8
			return
		}
		names := strings.Fields(list)
		var want []int
		for i, name := range names {
			if reference.MatchString(name) {
				want = append(want, i)
			}
		}
		if got := NewIndex(len(names), func(i int) string { return names[i] }).Match(pattern); !slices.Equal(got, want) {
			t.Errorf("%q in %q: got %v, want %v", pattern, names, got, want)
		}
	})
}
