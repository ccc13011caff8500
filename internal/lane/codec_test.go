package lane

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/wire"
)

// The files in testdata hold these values in format 1.
var (
	someReadings = []Reading{
		{Attribute: "x", Value: agents.Value{Type: agents.Float, Float: math.Inf(-1)}, Time: 10},
		{Attribute: "n", Value: agents.Value{Type: agents.Int, Int: -7}, Time: -20, Stale: true},
		{Attribute: "on", Value: agents.Value{Type: agents.Bool, Bool: true}, Time: 30},
		{Attribute: "note", Value: agents.Value{Type: agents.String, Text: "é\xff"}, Time: 40},
		{Attribute: "taps", Value: agents.Value{Type: agents.Floats, Floats: []float64{1, 0.1}}, Time: 50},
		{Attribute: "none", Lost: true},
	}
	someSnapshot = &Snapshot{
		Class: "pid", State: []byte{1, 2}, Attributes: someReadings, Position: Position{Instant{Time: 5, Index: 1}, math.MaxUint64},
		Inputs: []Seen{{"sensor", Position{At: MinInstant}, someReadings[1]}}, Last: -3,
		Tick: Instant{Time: 6}, Timer: Never, Wake: Instant{Time: 5, Index: 2}, Period: time.Second, Stopped: true, Counters: Counters{1, 2, 3, 4, 5, 6, 7},
	}
	someAttributes = []agents.Attribute{
		{Name: "x", Type: agents.Float}, {Name: "n", Type: agents.Int}, {Name: "on", Type: agents.Bool},
		{Name: "note", Type: agents.String}, {Name: "taps", Type: agents.Floats},
	}
)

// someChunk holds a quiet sample of all attributes, one of n, and a lost one of note.
func someChunk() Chunk {
	c := Chunk{First: Instant{Time: 60, Index: 0}, Last: Instant{Time: 70, Index: 1}, Seq: 9, Count: 3, Layout: Layout(someAttributes)}
	cells := emptyCells(someAttributes)
	for i := range cells {
		someReadings[i].restore(&cells[i])
		cells[i].Stamp = uint64(i)
	}
	c.Data = appendSample(c.Data, c.First, sampleQuiet, 0, cells, 0)
	c.Data = appendSample(c.Data, Instant{Time: 70}, 0, 0, cells, 1)
	c.Data = appendSample(c.Data, c.Last, sampleLost, 0, cells, 3)
	return c
}

func stored(t testing.TB, name string) []byte {
	data, err := os.ReadFile("testdata/" + name + ".format1")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

// A codec is one of the stored formats.
type codec[T any] struct {
	name   string
	encode func(T) []byte
	decode func([]byte) (T, error)
}

var (
	readingsCodec = codec[[]Reading]{"readings", encodeReadings, DecodeReadings}
	snapshotCodec = codec[*Snapshot]{"snapshot", func(s *Snapshot) []byte { return s.Append(nil) }, DecodeSnapshot}
	chunksCodec   = codec[[]Chunk]{"chunks", func(chunks []Chunk) (b []byte) {
		for _, c := range chunks {
			b = c.Append(b)
		}
		return b
	}, DecodeChunks}
)

func (c codec[T]) test(t *testing.T, want T) {
	t.Helper()
	data := stored(t, c.name)
	got, err := c.decode(data)
	same(t, err, nil)
	same(t, got, want)
	same(t, c.encode(want), data)
	for size := 1; size < len(data); size++ {
		if _, err := c.decode(data[:size]); !errors.Is(err, wire.ErrDamaged) {
			t.Errorf("the first %d bytes of the %s give %v", size, c.name, err)
		}
	}
}

func (c codec[T]) fuzz(f *testing.F) {
	f.Add(stored(f, c.name))
	f.Fuzz(func(t *testing.T, data []byte) {
		if value, err := c.decode(data); err == nil {
			data = c.encode(value)
			if value, err = c.decode(data); err != nil || !bytes.Equal(c.encode(value), data) {
				t.Errorf("%x does not come back: %v", data, err)
			}
		}
	})
}

func TestFormat1(t *testing.T) {
	readingsCodec.test(t, someReadings)
	snapshotCodec.test(t, someSnapshot)
	cutOff := *someSnapshot
	cutOff.Outage = true
	decoded, err := DecodeSnapshot(cutOff.Append(nil))
	same(t, err, nil)
	same(t, decoded, &cutOff)
	chunksCodec.test(t, []Chunk{someChunk()})
	_, err = DecodeSnapshot([]byte{2})
	same(t, fmt.Sprint(err), "the snapshot's format is version 2, and this program reads version 1")
	_, err = DecodeSnapshot(nil)
	same(t, errors.Is(err, wire.ErrDamaged), true)
}

func FuzzReadings(f *testing.F) { readingsCodec.fuzz(f) }
func FuzzSnapshot(f *testing.F) { snapshotCodec.fuzz(f) }
func FuzzChunks(f *testing.F)   { chunksCodec.fuzz(f) }

// describe lists a chunk's samples, with "?" after a stale value and "!" after a lost one.
func describe(data []byte, attributes []agents.Attribute) (string, error) {
	samples, err := DecodeSamples(data, attributes)
	var b strings.Builder
	mark := func(condition bool, text string) {
		if condition {
			b.WriteString(text)
		}
	}
	for _, s := range samples {
		fmt.Fprint(&b, s.At)
		mark(s.quiet, " quiet")
		for _, r := range s.Readings {
			fmt.Fprintf(&b, " %s=%v@%d", r.Attribute, r.Value, r.Time)
			mark(r.Stale, "?")
			mark(r.Lost, "!")
		}
		b.WriteString("; ")
	}
	return b.String(), err
}

func TestTranscode(t *testing.T) {
	for want, to := range map[string][]agents.Attribute{
		"{60 0} quiet x=-Inf@10 n=-7@-20? on=true@30 note=é\xff@40 taps=1 0.1@50; {70 0} n=-7@70?; {70 1} note=é\xff@70!; ": someAttributes,
		"{60 0} quiet taps=1 0.1@50 on=1@30 n=-7@-20? note=é\xff@40; {70 0} n=-7@70?; {70 1} note=é\xff@70!; ": {
			someAttributes[4], {Name: "on", Type: agents.Float}, {Name: "n", Type: agents.Float}, someAttributes[3],
		},
		"{60 0} quiet; {70 0}; {70 1}; ": {{Name: "x", Type: agents.Int}, {Name: "note", Type: agents.Float}, {Name: "absent", Type: agents.Float}},
	} {
		given := someChunk()
		c, err := Transcode(given, someAttributes, to)
		same(t, err, nil)
		same(t, given, someChunk())
		got, err := describe(c.Data, to)
		same(t, err, nil)
		same(t, got, want)
		same(t, &c.Data[0] == &given.Data[0], Layout(to) == given.Layout)
		given.Layout, given.Data = Layout(to), c.Data
		same(t, c, given)
	}
	if _, err := Transcode(someChunk(), someAttributes[:4], nil); err == nil {
		t.Error("a chunk passes for one with other attributes")
	}
}

// Adding an attribute that is never written changes nothing that a reader sees.
func FuzzTranscode(f *testing.F) {
	f.Add(someChunk().Data)
	wider := append([]agents.Attribute{{Name: "added", Type: agents.Int}}, someAttributes...)
	f.Fuzz(func(t *testing.T, data []byte) {
		want, damage := describe(data, someAttributes)
		c, err := Transcode(Chunk{Layout: Layout(someAttributes), Data: data}, someAttributes, wider)
		if same(t, err, damage); err == nil {
			got, err := describe(c.Data, wider)
			same(t, err, nil)
			same(t, got, want)
		}
	})
}
