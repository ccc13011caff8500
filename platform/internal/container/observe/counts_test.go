package observe

import (
	"testing"

	"github.com/tsdlplatform/tsdl-platform/internal/lane"
)

func TestOnlyWhatHappensHereIsTaken(t *testing.T) {
	var s Status
	s.Inherit(lane.Counters{Steps: 100, Dropped: 7})
	for _, c := range []struct {
		event          string
		reported, want lane.Counters
	}{
		{"arrival", lane.Counters{Steps: 103, Dropped: 7}, lane.Counters{Steps: 3}},
		{"a drop", lane.Counters{Steps: 105, Dropped: 8}, lane.Counters{Steps: 2, Dropped: 1}},
		{"a reset", lane.Counters{}, lane.Counters{}},
		{"a drop after it", lane.Counters{Steps: 4, Dropped: 1}, lane.Counters{Steps: 4, Dropped: 1}},
	} {
		s.Update(&lane.Report{Counters: c.reported})
		if got := s.TakeCounts().Counters; got != c.want {
			t.Errorf("after %s: got %+v, want %+v", c.event, got, c.want)
		}
	}
}
