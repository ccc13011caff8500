package node_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

// More keys come than there is room for, and most fall silent, so the shards must agree on every eviction and refusal.
func TestShardsShareOneLimitOnKeys(t *testing.T) {
	t.Parallel()
	classes := newClasses(t)
	for seed := range seeds(3) {
		random := rand.New(rand.NewPCG(seed, 5))
		var rows []string
		at := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
		for i := range 600 {
			at = at.Add(time.Duration(random.IntN(2)) * time.Second)
			rows = append(rows, fmt.Sprintf("%s,k%d,%d,%d", at.Format(time.RFC3339), i/25+random.IntN(20), random.IntN(10), random.IntN(10)))
		}
		// With rows that share a time, some keys are evicted to make room in the very instant in which they become idle.
		all, options := slices.Concat(fleetAgents, fleetExtras), `key="id" max-keys="12" idle="15s"`
		want := fleet{agents: all, options: options}.run(t, classes, rows)
		if n := len(want["smooth"]); n < len(rows)/4 || n == len(rows) {
			t.Fatalf("%d of %d rows found room", n, len(rows))
		}
		for _, shards := range []int{2, 5} {
			for name, got := range (fleet{agents: all, options: fmt.Sprintf(`%s shards="%d"`, options, shards)}).run(t, classes, rows) {
				sameText(t, fmt.Sprintf("seed %d, %s in %d shards", seed, name, shards), strings.Join(got, "\n"), strings.Join(want[name], "\n"))
			}
		}
	}
}
