package session

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// matches is the standard's rule, written for clarity.
func matches(filter, topic string) bool {
	want, got := strings.Split(filter, "/"), strings.Split(topic, "/")
	if strings.HasPrefix(topic, "$") && isWild(want[0]) {
		return false
	}
	for i, level := range want {
		if level == "#" {
			return true
		}
		if i == len(got) || level != "+" && level != got[i] {
			return false
		}
	}
	return len(want) == len(got)
}

func TestEachTopicComesOnceAndIsRouted(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	name := func(levels ...string) string {
		for {
			var parts []string
			for range 1 + random.IntN(4) {
				parts = append(parts, levels[random.IntN(len(levels))])
			}
			if text := strings.Join(parts, "/"); CheckFilter(text) == nil {
				return text
			}
		}
	}
	for range 1000 {
		var routes route
		var inboxes []*Inbox
		wanted := map[string]byte{}
		for range 1 + random.IntN(6) {
			in := &Inbox{Subscription: Subscription{Filter: name("a", "b", "$s", "", "+", "+", "#"), QoS: byte(random.IntN(2))}}
			routes.add(in)
			inboxes, wanted[in.Filter] = append(inboxes, in), max(wanted[in.Filter], in.QoS)
		}
		plan := disjoint(wanted, nil)
		for range 50 {
			topic := name("a", "b", "$s", "")
			via := slices.DeleteFunc(slices.Collect(maps.Keys(plan)), func(f string) bool { return !matches(f, topic) })
			routed, n := routes.match(nil, []byte(topic)), 0
			for _, in := range inboxes {
				if !matches(in.Filter, topic) {
					continue
				}
				if n++; len(via) != 1 || plan[via[0]] < in.QoS || !slices.Contains(routed, in) {
					t.Fatalf("with %v planned as %v, %q comes through %q to %d inboxes", wanted, plan, topic, via, len(routed))
				}
			}
			if len(routed) != n {
				t.Fatalf("with %v, %q reaches %d inboxes, not %d", wanted, topic, len(routed), n)
			}
		}
		for _, in := range inboxes {
			routes.remove(in)
		}
		if len(routes.next) > 0 {
			t.Fatalf("routes are left of %v", wanted)
		}
	}
}
