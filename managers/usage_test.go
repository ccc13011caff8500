package managers

import "testing"

func TestOnlyANoticeableChangeIsNews(t *testing.T) {
	usage := func(capacity float64, loads ...float64) *Usage {
		u := &Usage{Capacity: Resources{CPU: capacity}, Agents: map[string]map[string]Demand{"run": {}}}
		for i, load := range loads {
			u.Agents["run"][string(rune('a'+i))] = Demand{CPU: load, Rate: 1}
			u.Load.CPU += load
		}
		return u
	}
	for name, c := range map[string]struct {
		told, now *Usage
		want      bool
	}{
		"the first":           {nil, usage(100), true},
		"noise":               {usage(100, 30, 0.1), usage(90, 33, 0.4), false},
		"other programs":      {usage(100, 30), usage(60, 30), true},
		"a new agent":         {usage(100, 30), usage(100, 30, 0.1), true},
		"a shift within load": {usage(100, 30, 10), usage(100, 10, 30), true},
	} {
		if got := isNews(c.told, c.now, Resources{CPU: 100}); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
