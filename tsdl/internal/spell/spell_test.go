package spell

import (
	"slices"
	"testing"
)

func TestNearest(t *testing.T) {
	valid := slices.Values([]string{"x", "period", "periods", "ewma", "größe"})
	for word, want := range map[string]string{
		"perod": "period", "PERIOD": "period", "emwa": "ewma", "grösse": "größe", "X": "x", "y": "", "colour": "", "": "",
	} {
		if got := Nearest(word, valid); got != want {
			t.Errorf("%q: got %q, want %q", word, got, want)
		}
	}
}
