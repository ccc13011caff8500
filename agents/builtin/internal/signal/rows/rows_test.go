package rows

import (
	"fmt"
	"testing"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"1 2; 3,4;":    "[[1 2] [3 4]] <nil>",
		"1 2\n\n3 4":   "[[1 2] [3 4]] <nil>",
		"1\n2; 3\n4":   "[[1 2] [3 4]] <nil>",
		" ; ":          "[] it has no numbers",
		"1 2; 3":       "[] row 2 is of length 1, but row 1 of length 2",
		"1 2; 3 x":     `[] row 2: "x" is not a number`,
		"1 NaN; 3 Inf": "[] row 1: the numbers must be finite",
	} {
		if got := fmt.Sprint(Parse(text)); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}
