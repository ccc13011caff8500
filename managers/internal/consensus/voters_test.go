package consensus

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// sketch builds a cluster of the nodes a, b, c and so on, of which a leads. Each word is v for a
// voter, n for a non-voter or + for a newcomer, then d if dead, D if long dead, - if it has left
// and ~ if it lags.
func sketch(text string) (c cluster, caughtUp func(string) bool) {
	words := strings.Fields(text)
	for i, word := range words {
		has := func(marks string) bool { return strings.ContainsAny(word, marks) }
		c = append(c, node{
			name: string(rune('a' + i)), leader: i == 0, belongs: !has("-"), server: !has("+"), voter: has("v"),
			alive: !has("dD"), longDead: has("D"),
		})
	}
	return c, func(name string) bool { return !strings.Contains(words[name[0]-'a'], "~") }
}

// settle makes changes until none is needed, and checks that each is safe.
func settle(t *testing.T, text string) (_ cluster, steps []string) {
	t.Helper()
	c, caughtUp := sketch(text)
	for {
		next, needed := c.next(caughtUp)
		if !needed {
			return c, steps
		}
		steps = append(steps, fmt.Sprint(next.action, " ", next.name))
		i := slices.IndexFunc(c, func(n node) bool { return n.name == next.name })
		switch next.action {
		case add:
			c[i].server = true
		case promote, demote:
			c[i].voter = next.action == promote
		case remove:
			c = slices.Delete(c, i, i+1)
		case handOver:
			c[0].leader, c[i].leader = false, true
		}
		if !c.hasMajority() || len(steps) > 30 || next.action == promote && !caughtUp(next.name) {
			t.Fatalf("%s: unsafe or endless: %v", text, steps)
		}
	}
}

func (c cluster) hasMajority() bool {
	voters := c.where(func(n node) bool { return n.voter })
	return 2*len(voters.where(func(n node) bool { return n.alive })) > len(voters)
}

func TestVoters(t *testing.T) {
	for text, want := range map[string]string{
		"v":             "",
		"v +":           "add b",
		"v + +":         "add b, add c, promote b, promote c",
		"v n n~":        "",
		"v n nd":        "",
		"v v nd":        "demote b",
		"v v v n":       "",
		"v v v n~ n n":  "promote e, promote f",
		"v v v v v n n": "",
		"v v vd n":      "",
		"v v vD":        "",
		"v v vD n~":     "",
		"v v vD n":      "demote c, promote d",
		"v v v vD vD":   "demote d, demote e",
		"v v v v vD n":  "demote e, promote f",
		"v v v n-":      "remove d",
		"v v vd-":       "demote c, remove c, demote b",
		"v v v- n":      "promote d, demote c, remove c",
		"v v- vd":       "demote c, demote b, remove b",
		"v- n":          "promote b, hand over to b, demote a, remove a",
		"v- n~":         "",
		"v- v- v-":      "",
	} {
		if _, steps := settle(t, text); strings.Join(steps, ", ") != want {
			t.Errorf("%s: got %q, want %q", text, strings.Join(steps, ", "), want)
		}
	}
}

func TestRandomClustersSettleSafely(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	words := strings.Fields("v v v vd vD v- vd- n n n~ nd nD n- + +d +~")
	for range 3000 {
		text := "v"
		for range random.IntN(8) {
			text += " " + words[random.IntN(len(words))]
		}
		if c, _ := sketch(text); !c.hasMajority() {
			continue
		}
		c, steps := settle(t, text)
		voters := c.where(func(n node) bool { return n.voter })
		if !slices.Contains([]int{1, 3, 5}, len(voters)) && !slices.ContainsFunc(voters, func(n node) bool { return !n.alive }) {
			t.Errorf("%s: %v leaves %d live voters", text, steps, len(voters))
		}
	}
}
