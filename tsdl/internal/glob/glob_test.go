package glob

import (
	"math/rand/v2"
	"path"
	"slices"
	"testing"
)

func TestAgreesWithPathMatch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(letters string) string {
		b := make([]byte, 1+random.IntN(5))
		for i := range b {
			b[i] = letters[random.IntN(len(letters))]
		}
		return string(b)
	}
	names := make([]string, 200)
	for i := range names {
		names[i] = word("abc")
	}
	index := NewIndex(len(names), func(i int) string { return names[i] })
	for range 500 {
		pattern := word("abc**")
		var want []int
		for i, name := range names {
			if matched, _ := path.Match(pattern, name); matched {
				want = append(want, i)
			}
		}
		if got := index.Match(pattern); !slices.Equal(got, want) {
			t.Fatalf("%s: got %v, want %v", pattern, got, want)
		}
	}
}
