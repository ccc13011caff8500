package checkpoint

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/storage"
)

// A record is stored as this version; its epoch, serial, since, the length of its snapshot, its time and its agent's
// first epoch, as little-endian numbers of eight bytes; the snapshot; and the chunks. Version 1 had no time, and version 2
// no first epoch.
const (
	recordVersion = 3
	serialOffset  = 1 + 8
	timeOffset    = 1 + 4*8
	bornOffset    = timeOffset + 8
	recordHeader  = bornOffset + 8
	// agentPrefix comes before an agent's name in the store's checkpoints.
	agentPrefix = "agent/"
	// handedOver is the serial of a record that [Run.Reshard] has made for a running model. Any that its agent
	// writes has a higher one.
	handedOver = 0
)

// A stamp says which of two records is newer: the one with the higher epoch, and then the one with the higher serial.
type stamp struct {
	Epoch, Serial uint64
	// Time is the latest at which the record is known to have described its agent, or zero.
	Time int64
}

// A Record is an agent's checkpoint: its snapshot, and the output that its readers may still need.
type Record struct {
	Snapshot *lane.Snapshot
	Chunks   []lane.Chunk
	// Stopped says that the agent was last saved where it is to run now, so it was not moved or failed over.
	Stopped bool
	// Taken is the time of the exchange that gave the snapshot, or zero if it was put together from others.
	Taken int64

	stamp stamp
	// since and born are those of the agent's slot.
	since int64
	born  uint64
	// pieces hold the changes of a keyed agent's instances. The store keeps them beside the record.
	pieces []storage.Piece
}

func encodeRecord(rec *Record, snapshot []byte) []byte {
	b := append(make([]byte, 0, recordHeader+len(snapshot)), recordVersion)
	for _, n := range [...]uint64{rec.stamp.Epoch, rec.stamp.Serial, uint64(rec.since), uint64(len(snapshot)), uint64(rec.stamp.Time), rec.born} {
		b = binary.LittleEndian.AppendUint64(b, n)
	}
	b = append(b, snapshot...)
	for i := range rec.Chunks {
		b = rec.Chunks[i].Append(b)
	}
	return b
}

func field(data []byte, i int) uint64 { return binary.LittleEndian.Uint64(data[1+8*i:]) }

// stampOf is zero for a record that is cut short.
func stampOf(data []byte) (s stamp) {
	if len(data) >= timeOffset {
		s.Epoch, s.Serial = field(data, 0), field(data, 1)
	}
	if hasTime(data) {
		s.Time = int64(field(data, 4))
	}
	return s
}

func hasTime(data []byte) bool {
	return len(data) >= bornOffset && data[0] > 1 && data[0] <= recordVersion
}

// bornOf is zero for a record that does not tell.
func bornOf(data []byte) uint64 {
	if len(data) < recordHeader || data[0] != recordVersion {
		return 0
	}
	return field(data, 5)
}

// restamp changes the serial and the time of an encoded record, unless it is of version 1.
func restamp(data []byte, s stamp) {
	if hasTime(data) {
		binary.LittleEndian.PutUint64(data[serialOffset:], s.Serial)
		binary.LittleEndian.PutUint64(data[timeOffset:], uint64(s.Time))
	}
}

func decodeRecord(data []byte) (*Record, error) {
	header := recordHeader
	switch {
	case len(data) == 0 || data[0] == recordVersion:
	case data[0] == 1:
		header = timeOffset
	case data[0] == 2:
		header = bornOffset
	default:
		return nil, fmt.Errorf("the checkpoint's format is version %d, and this program reads version %d", data[0], recordVersion)
	}
	if len(data) < header || field(data, 3) > uint64(len(data)-header) {
		return nil, errors.New("the checkpoint is cut short")
	}
	rec := &Record{stamp: stampOf(data), since: int64(field(data, 2)), born: bornOf(data)}
	size, body := field(data, 3), data[header:]
	var err error
	if rec.Snapshot, err = lane.DecodeSnapshot(body[:size]); err != nil {
		return nil, err
	}
	rec.Chunks, err = lane.DecodeChunks(body[size:])
	return rec, err
}
