package feature

import (
	"strings"
	"testing"
)

func TestOnlyNeighboursWorkTogether(t *testing.T) {
	last, v1, v2, v3 := Build{}, Build{"v1", 1, 1}, Build{"v2", 1, 2}, Build{"v3", 2, 3}
	for _, c := range []struct {
		a, b  Build
		level Level
		want  string
	}{
		{v1, v1, 1, ""},
		{v1, v2, 0, ""},
		{v1, v2, 1, ""},
		{v2, v3, 2, ""},
		{v3, v3, 1, ""}, // all nodes were stopped, and have skipped a release
		{last, v1, 0, "node a is too old: it runs a release without rolling upgrades (feature level 0), and node b runs version v1 (feature level 1)"},
		{v1, v2, 2, "node a is too old: it runs version v1 (feature level 1), but the cluster has risen to level 2, and node b runs version v2 (feature levels 1 to 2)"},
		{v1, v3, 0, "node b is too new: it runs version v3 (feature levels 2 to 3), and node a runs version v1 (feature level 1)"},
		{v2, v3, 1, "node b is too new"}, // some other node may still run v1
	} {
		a, b := Node{"a", c.a}, Node{"b", c.b}
		for _, got := range []*Mismatch{Compare(a, b, c.level), Compare(b, a, c.level)} {
			if (got == nil) != (c.want == "") || got != nil && !strings.HasPrefix(got.Error(), c.want) {
				t.Errorf("%v and %v at level %d: got %v, want %q", c.a, c.b, c.level, got, c.want)
			}
		}
	}
}
