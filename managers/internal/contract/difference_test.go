package contract

import (
	"strings"
	"testing"
)

func TestALongChangeShowsWhereItDiffers(t *testing.T) {
	rules, line := strings.Repeat("  idle -> fill: start\n", 12), strings.Repeat("é", 150)
	for _, c := range []struct{ old, next, wantOld, wantNext string }{
		{"a\nb", "a\nc", "a\nb", "a\nc"},
		{rules + "  after 10s\n" + rules, rules + "  after 20s\n" + rules, "…after 10s…", "…after 20s…"},
		{rules + "  last", rules + "  more\n  last", "…last", "…more\n  last"},
		{line + "+1", line + "+2", "…" + line[:38] + "+1", "…" + line[:38] + "+2"},
		{"", line, "", line},
	} {
		p := ParameterChange{Old: &ShownValue{Value: c.old}, New: &ShownValue{Value: c.next}}.Differing()
		if p.Old.Value != c.wantOld || p.New.Value != c.wantNext {
			t.Errorf("got %q -> %q, want %q -> %q", p.Old.Value, p.New.Value, c.wantOld, c.wantNext)
		}
		e := Event{Changes: []ValueChange{{Old: c.old, New: c.next}}}.Bounded().Bounded()
		if got := e.Changes[0]; got.Old != c.wantOld || got.New != clip(c.wantNext, maxEventValue) {
			t.Errorf("the event has %q -> %q, want %q -> %q", got.Old, got.New, c.wantOld, c.wantNext)
		}
	}
}
