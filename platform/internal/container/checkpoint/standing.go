package checkpoint

import (
	"errors"
	"slices"
	"strings"

	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/storage"
)

// A Standing says how far an agent had come when its record was taken.
type Standing struct {
	Agent string
	// Lane tells apart the lanes of one run on one node. It is not in the record.
	Lane int
	// Time is the latest at which the record is known to have described the agent.
	Time    int64
	Written Place
	// Released is the number of the last sample that the record no longer holds for its readers.
	Released uint64
	Read     []Place
}

// A Place is one in the samples of an agent.
type Place struct {
	Agent string
	At    lane.Instant
	Seq   uint64
}

// StandingOf describes a record, or says why it cannot be read.
func StandingOf(b storage.Bundle) (Standing, error) {
	agent, isRecord := strings.CutPrefix(b.Name, agentPrefix)
	if !isRecord {
		return Standing{}, errors.New("it is not that of an agent")
	}
	rec, err := decodeRecord(b.Data)
	if err != nil {
		return Standing{}, err
	}
	written := rec.Snapshot.Position
	s := Standing{Agent: agent, Time: rec.stamp.Time, Written: Place{At: written.At, Seq: written.Seq}, Released: written.Seq}
	if len(rec.Chunks) > 0 {
		s.Released = max(rec.Chunks[0].Seq, 1) - 1
	}
	for _, in := range rec.Snapshot.Inputs {
		s.Read = append(s.Read, Place{in.Agent, in.Position.At, in.Position.Seq})
	}
	s.Read = slices.Compact(s.Read)
	return s, nil
}
