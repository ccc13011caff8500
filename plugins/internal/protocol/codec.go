package protocol

import (
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"
)

// codec is protobuf on buffers that fit. gRPC's own clears a buffer of 1 MiB for any message above
// 32 KiB, which costs more than encoding a large exchange.
type codec struct{ buffers mem.BufferPool }

func newCodec() encoding.CodecV2 {
	var sizes []int
	for size := 1 << 10; size <= 1<<20; size *= 2 {
		sizes = append(sizes, size)
	}
	return codec{mem.NewTieredBufferPool(sizes...)}
}

func (codec) Name() string { return "proto" }

func (c codec) Marshal(v any) (mem.BufferSlice, error) {
	m, options := v.(proto.Message), proto.MarshalOptions{UseCachedSize: true}
	size := proto.Size(m)
	if mem.IsBelowBufferPoolingThreshold(size) {
		data, err := options.Marshal(m)
		return mem.BufferSlice{mem.SliceBuffer(data)}, err
	}
	data := c.buffers.Get(size)
	_, err := options.MarshalAppend((*data)[:0], m)
	return mem.BufferSlice{mem.NewBuffer(data, c.buffers)}, err
}

func (c codec) Unmarshal(data mem.BufferSlice, v any) error {
	whole := data.MaterializeToBuffer(c.buffers)
	defer whole.Free()
	return proto.Unmarshal(whole.ReadOnlyData(), v.(proto.Message))
}
