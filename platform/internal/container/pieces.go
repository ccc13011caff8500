package container

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/storage"
)

// copyRate is the number of bytes of pieces for which a copy may take one second more.
const copyRate = 2 << 20

// A pieceSet names some pieces.
type pieceSet map[storage.PieceID]bool

// A copier sends a copy to one node.
type copier func(context.Context, checkpointCopy) (copyAnswer, error)

// send gives the node a checkpoint with its fresh pieces, and again with any others that it lacks.
func (call copier) send(run string, c *draft) (copyAnswer, error) {
	answer, err := call.sendWith(run, c.records, c.fresh)
	if err != nil || len(answer.Lacks) == 0 {
		return answer, err
	}
	maps.Copy(answer.Lacks, c.fresh)
	if answer, err = call.sendWith(run, c.records, answer.Lacks); err == nil && len(answer.Lacks) > 0 {
		err = errors.New("it has lost pieces of the checkpoint meanwhile")
	}
	return answer, err
}

// sendWith sends only the IDs of pieces that are not wanted.
func (call copier) sendWith(run string, records []storage.Bundle, wanted pieceSet) (copyAnswer, error) {
	records, limit := slices.Clone(records), copyTime
	for i := range records {
		pieces := slices.Clone(records[i].Pieces)
		for j, p := range pieces {
			if !wanted[p.ID] {
				pieces[j].Data = nil
			}
			limit += time.Duration(len(pieces[j].Data)) * time.Second / copyRate
		}
		records[i].Pieces = pieces
	}
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	return call(ctx, checkpointCopy{run, records})
}

// gapCost is by how many checkpoints a whole record may be older than one that has lost a piece.
const gapCost = 2

// replaces reports whether a record is better to resume from than the one that is held.
func replaces(rec, held storage.Bundle) bool {
	if len(rec.Data) < recordHeader || len(held.Data) < recordHeader || field(rec.Data, 0) != field(held.Data, 0) {
		return supersedes(rec.Data, held.Data)
	}
	switch serial, heldSerial := field(rec.Data, 1), field(held.Data, 1); {
	case hasGap(rec.Pieces) == hasGap(held.Pieces):
		return serial > heldSerial
	case hasGap(rec.Pieces):
		return serial > heldSerial+gapCost
	default:
		return serial+gapCost >= heldSerial
	}
}

func hasGap(pieces []storage.Piece) bool { return slices.ContainsFunc(pieces, storage.Piece.Lost) }

// complete fills in the pieces that came without data from those that are held, or notes their lack.
func complete(pieces, held []storage.Piece, lacks pieceSet) {
	for i, p := range pieces {
		if p.Data != nil || p.Lost() {
			continue
		}
		if j := slices.IndexFunc(held, func(h storage.Piece) bool { return h.ID == p.ID }); j >= 0 {
			pieces[i] = held[j]
		} else {
			lacks[p.ID] = true
		}
	}
}
