package keyed

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"
)

func TestTheCensusAgreesWithAList(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var c census
	c.addListed([]byte("listed"))
	var byUse []string
	for i := range 20_000 {
		key, now := strconv.Itoa(random.IntN(300)), time.Duration(i/3)
		at := slices.Index(byUse, key)
		if found := c.find(DigestOf([]byte(key))) != nil; found != (at >= 0) || c.size != len(byUse)+1 {
			t.Fatalf("at step %d, it has lost track of key %s or its size", i, key)
		}
		if random.IntN(4) > 0 {
			c.add([]byte(key)).lastUse = lastUse{uint64(i + 1), now}
			byUse = append(slices.DeleteFunc(byUse, func(other string) bool { return other == key }), key)
		} else if oldest := c.oldest(now); (oldest == nil) != (len(byUse) == 0) {
			t.Fatalf("at step %d, the oldest of %d keys is %v", i, len(byUse), oldest)
		} else if oldest != nil {
			if got := c.remove(oldest.digest); got != byUse[0] {
				t.Fatalf("at step %d, the oldest is %s, want %s", i, got, byUse[0])
			}
			byUse = byUse[1:]
		}
	}
}

func TestAKeyThatAwaitsItsReplayHoldsUpNoOther(t *testing.T) {
	var c census
	c.add([]byte("ahead")).lastUse = lastUse{1, 100}
	if oldest := c.oldest(10); oldest != nil {
		t.Errorf("the oldest is %v", oldest)
	}
	c.add([]byte("replayed")).lastUse = lastUse{2, 20}
	if key := c.remove(c.oldest(50).digest); key != "replayed" {
		t.Errorf("the oldest is %s", key)
	}
}
