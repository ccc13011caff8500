package protocol

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/tsdlplatform/tsdl-platform/internal/wire"
	"github.com/tsdlplatform/tsdl-platform/plugins/internal/pb"
)

// On a channel, a message is packed as its flows, their chunks, and then its other fields in
// protobuf. Protobuf would allocate each column of the flows anew at every exchange.

// PackRequest appends a request that [EncodeRequest] has made.
func PackRequest(b []byte, m *pb.Request) ([]byte, error) { return pack(b, m, &m.Flows) }

// PackResponse appends a response that [EncodeResponse] has made.
func PackResponse(b []byte, m *pb.Response) ([]byte, error) { return pack(b, m, &m.Flows) }

// UnpackRequest overwrites m, and reuses its memory. It keeps nothing of data.
func UnpackRequest(m *pb.Request, data []byte) error {
	*m = pb.Request{Flows: m.Flows, End: zeroed(m.End), FilesEnd: zeroed(m.FilesEnd)}
	return unpack(data, m, &m.Flows)
}

// UnpackResponse is like [UnpackRequest].
func UnpackResponse(m *pb.Response, data []byte) error {
	*m = pb.Response{Flows: m.Flows, Awaits: zeroed(m.Awaits), Passed: zeroed(m.Passed), Reach: zeroed(m.Reach)}
	return unpack(data, m, &m.Flows)
}

func zeroed(m *pb.Instant) *pb.Instant {
	if m != nil {
		*m = pb.Instant{}
	}
	return m
}

// pack takes m's field of flows too, which it empties while protobuf looks.
func pack(b []byte, m proto.Message, field **pb.Flows) ([]byte, error) {
	f := *field
	b = binary.AppendUvarint(b, uint64(len(f.Index)))
	for i := range f.Index {
		b = binary.AppendVarint(b, int64(f.Index[i]))
		b = appendInstant(b, f.MarkTime[i], f.MarkIndex[i])
		b = binary.AppendUvarint(wire.AppendBool(b, f.Lost[i]), uint64(f.Chunks[i]))
	}
	b = binary.AppendUvarint(b, uint64(len(f.Data)))
	for i := range f.Data {
		b = appendInstant(b, f.FirstTime[i], f.FirstIndex[i])
		b = appendInstant(b, f.LastTime[i], f.LastIndex[i])
		b = binary.AppendVarint(binary.AppendUvarint(b, f.Seq[i]), int64(f.Count[i]))
		b = wire.AppendBytes(binary.AppendUvarint(b, uint64(f.Layout[i])), f.Data[i])
	}
	*field = nil
	b, err := proto.MarshalOptions{AllowPartial: true}.MarshalAppend(b, m)
	*field = f
	return b, err
}

func appendInstant(b []byte, time, index int64) []byte {
	return binary.AppendVarint(binary.LittleEndian.AppendUint64(b, uint64(time)), index)
}

func unpack(data []byte, m proto.Message, field **pb.Flows) error {
	f, r := encodeFlows(*field, nil), wire.Reader{Data: data}
	*field = f
	for n := r.Count(); n > 0 && r.Err == nil; n-- {
		f.Index = append(f.Index, int32(r.Int()))
		f.MarkTime, f.MarkIndex = append(f.MarkTime, int64(r.Fixed())), append(f.MarkIndex, r.Int())
		f.Lost, f.Chunks = append(f.Lost, r.Bool()), append(f.Chunks, uint32(r.Uint()))
	}
	for n := r.Count(); n > 0 && r.Err == nil; n-- {
		f.FirstTime, f.FirstIndex = append(f.FirstTime, int64(r.Fixed())), append(f.FirstIndex, r.Int())
		f.LastTime, f.LastIndex = append(f.LastTime, int64(r.Fixed())), append(f.LastIndex, r.Int())
		f.Seq, f.Count = append(f.Seq, r.Uint()), append(f.Count, int32(r.Int()))
		f.Layout, f.Data = append(f.Layout, uint32(r.Uint())), append(f.Data, bytes.Clone(r.Bytes()))
	}
	err := r.Err
	if err == nil {
		err = proto.UnmarshalOptions{Merge: true, AllowPartial: true}.Unmarshal(r.Data, m)
	}
	if err != nil {
		return fmt.Errorf("unpack an exchange: %w", err)
	}
	return nil
}
