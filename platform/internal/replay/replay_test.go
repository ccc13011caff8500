package replay

import (
	"slices"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/recording"
)

func TestTimeThatATrackLacksIsNoted(t *testing.T) {
	track := func(node string, first, last time.Duration, midway bool) *recording.Track {
		return &recording.Track{Header: &recording.Header{Node: node}, First: int64(first), Last: int64(last), Midway: midway}
	}
	e := &engine{zone: time.UTC, noted: map[string]bool{}, recording: &recording.Recording{Tracks: []*recording.Track{
		track("a", 0, time.Hour, true), track("a", 2*time.Hour, 3*time.Hour, false),
		track("b", time.Second, time.Hour, true), track("pruned", time.Minute, time.Hour, true), track("joined", time.Minute, time.Hour, false),
	}}}
	e.noteUnrecorded()
	want := []string{
		`the recording of node "pruned" begins only at 1970-01-01T00:01:00Z; until then, what others got from it stands in`,
		"nothing is recorded from 1970-01-01T01:00:00Z to 1970-01-01T02:00:00Z",
	}
	if !slices.Equal(e.result.Notes, want) || !e.result.Partial {
		t.Errorf("got %q", e.result.Notes)
	}
}

func TestAChangeOfBuildIsNoted(t *testing.T) {
	version := func(build string) *recording.Header {
		return &recording.Header{Model: &spec.Model{Agents: []spec.Agent{{Class: "sine"}, {Class: "smooth", Build: build}}}}
	}
	e := &engine{noted: map[string]bool{}, recording: &recording.Recording{Headers: []*recording.Header{version("1a"), version("1a"), version("2b"), version("2b")}}}
	e.noteBuilds()
	want := []string{`class "smooth" ran in the builds 1a and 2b of its plugin, and the replay uses the one that you give it throughout`}
	if !slices.Equal(e.result.Notes, want) {
		t.Errorf("got %q", e.result.Notes)
	}
}
