package simulate

import (
	"slices"
	"testing"
	"time"
)

func TestQueueKeepsEventsInOrder(t *testing.T) {
	q := queue[int, int]{hop: time.Second}
	var got, want []int
	q.at(2*time.Second, -3)
	q.at(time.Second, -1)
	q.at(time.Second, -2)
	// The messages outgrow the ring after it has wrapped round.
	for i := range 200 {
		q.send(&i)
		if want = append(want, i); i == 40 {
			q.step(func(m *int) { got, q.now = append(got, *m), 0 }, nil)
		}
	}
	for q.step(func(m *int) { got = append(got, *m) }, func(timer int) { got = append(got, timer) }) {
	}
	if want = append(want, -1, -2, -3); !slices.Equal(got, want) || q.now != 2*time.Second {
		t.Errorf("got %v, ending at %v", got, q.now)
	}
}
