package checkpoint

import (
	"fmt"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/layout"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/link"
	"github.com/tsdlplatform/tsdl-platform/storage"
)

// A Lane holds the snapshots that one lane took at one time, and all that goes with them.
type Lane struct {
	Time    int64
	Members []Member
	Imports []Import
}

// A Member is one agent's share of a [Lane].
type Member struct {
	Name     string
	Slot     *managers.Slot
	Snapshot []byte
	// Stream is nil unless it is read outside the lane, and Keys is zero unless it is keyed.
	Stream *link.Stream
	Keys   KeyMark
}

// An Import is a link that a lane reads.
type Import struct {
	layout.Link
	Reader *link.Reader
}

// cover notes how far the snapshots have read each of the lane's links.
func (l *Lane) cover(p *Pending) error {
	decoded := map[int]*lane.Snapshot{}
	for _, in := range l.Imports {
		if decoded[in.Member] == nil {
			s, err := lane.DecodeSnapshot(l.Members[in.Member].Snapshot)
			if err != nil {
				return err
			}
			decoded[in.Member] = s
		}
		p.covered[in.Reader] = decoded[in.Member].Inputs[in.Input].Position.At
		if !in.MayLeave {
			p.spared[in.Reader] = p.covered[in.Reader]
		}
	}
	return nil
}

// encode adds the lane's records to a checkpoint. Whole is false if a link has dropped what a reader needs.
// Only a durable record needs the samples that readers have yet to acknowledge, of which it takes what room allows.
func (l *Lane) encode(p *Pending, serial uint64, durable bool, room *int) (whole bool, err error) {
	whole, p.records = true, slices.Grow(p.records, len(l.Members))
	for i := range l.Members {
		m := &l.Members[i]
		rec := Record{stamp: stamp{Epoch: m.Slot.Epoch, Serial: serial, Time: l.Time}, since: m.Slot.Since, born: m.Slot.Born}
		if m.Stream != nil && durable {
			s, err := lane.DecodeSnapshot(m.Snapshot)
			if err != nil {
				return false, err
			}
			chunks, complete := m.Stream.Unacknowledged(s.Position.At, p.spared)
			whole, rec.Chunks = whole && complete, newest(chunks, room)
		}
		if m.Keys.log != nil {
			var grown bool
			if rec.pieces, grown, err = m.Keys.seal(); err != nil {
				return false, fmt.Errorf("merge the keys of agent %q: %w", m.Name, err)
			} else if grown {
				p.fresh[rec.pieces[len(rec.pieces)-1].ID] = true
			}
		}
		entry := storage.Entry{Name: agentPrefix + m.Name, Data: encodeRecord(&rec, m.Snapshot)}
		p.records = append(p.records, storage.Bundle{Entry: entry, Pieces: rec.pieces})
	}
	return whole, nil
}

// newest returns as many of the last chunks as there is room for, and takes that room.
func newest(chunks []lane.Chunk, room *int) []lane.Chunk {
	const header = 32
	first := len(chunks)
	for ; first > 0 && *room >= len(chunks[first-1].Data)+header; first-- {
		*room -= len(chunks[first-1].Data) + header
	}
	return chunks[first:]
}
