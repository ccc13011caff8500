package lane

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/cell"
	"github.com/tsdlplatform/tsdl-platform/internal/instant"
	"github.com/tsdlplatform/tsdl-platform/internal/port"
	"github.com/tsdlplatform/tsdl-platform/internal/wire"
)

// A sample is encoded as its instant, a byte of these flags, its values and a zero. Each value
// follows a varint of its attribute's number, from 1, doubled, plus one if it is stale.
const (
	// sampleQuiet repeats all present values, each followed by its time, and triggers nothing.
	sampleQuiet = 1 << iota
	// sampleLost says that the agent has failed.
	sampleLost
	// sampleAfterGap says that the agent was away for most of the time since its sample before.
	sampleAfterGap
	// sampleDated puts a varint of the sample's own time before the values.
	sampleDated
	// sampleClears puts a list of the cleared attributes next. It is like that of the values, but has none.
	sampleClears
)

// forcedMark comes before the number of an attribute whose value is forced.
const forcedMark = 1

// Layout returns the hash by which a reader knows that a chunk has the attributes it expects.
func Layout(attributes []agents.Attribute) uint32 { return port.Layout(attributes) }

// appendSample encodes the cells written with the given stamp or, if quiet, all that have a value.
func appendSample(b []byte, at Instant, flags byte, date int64, cells []cell.Cell, stamp uint64) []byte {
	b = append(instant.Append(b, at), flags)
	quiet := flags&sampleQuiet != 0
	if flags&sampleDated != 0 {
		b = binary.AppendVarint(b, date)
	}
	if flags&sampleClears != 0 {
		b = appendCleared(b, quiet, cells, stamp)
	}
	for i := range cells {
		c := &cells[i]
		if !quiet && c.Stamp != stamp || c.Flags&cell.Missing != 0 {
			continue
		}
		if c.Flags&cell.Forced != 0 {
			b = append(b, forcedMark)
		}
		b = binary.AppendUvarint(b, tagOf(i, c))
		if c.Kind == cell.Float {
			b = wire.AppendFloat(b, c.Float)
		} else {
			b = cell.AppendValue(b, c)
		}
		if quiet {
			b = binary.AppendVarint(b, c.Time)
		}
	}
	return append(b, 0)
}

func tagOf(attribute int, c *cell.Cell) uint64 {
	tag := uint64(attribute+1) << 1
	if c.Flags&cell.Stale != 0 {
		tag++
	}
	return tag
}

func appendCleared(b []byte, quiet bool, cells []cell.Cell, stamp uint64) []byte {
	for i := range cells {
		if c := &cells[i]; c.ClearedAt(stamp) || quiet && c.Flags&cell.Cleared != 0 {
			b = binary.AppendUvarint(b, tagOf(i, c))
		}
	}
	return append(b, 0)
}

// readCleared clears the cells that a sample lists, and adds the given flags to them.
func readCleared(r *wire.Reader, at Instant, quiet bool, dated cell.Flags, cells []cell.Cell, stamp uint64) {
	for tag := r.Uint(); tag != 0; tag = r.Uint() {
		if tag>>1-1 >= uint64(len(cells)) {
			r.Fail()
			return
		}
		if c := &cells[tag>>1-1]; !quiet || c.Flags&cell.Cleared == 0 {
			c.Clear(stamp, at.Time, tag&1 != 0)
			c.Flags |= dated
		}
	}
}

// plainSample is the size of the commonest sample: one good float, in the first instant of a time.
const plainSample = 20

// putPlainSample writes what appendSample would, for an attribute whose number is below 64.
func putPlainSample(b *[plainSample]byte, time int64, attribute int, value float64) {
	binary.LittleEndian.PutUint64(b[:], uint64(time))
	b[8], b[9], b[10], b[19] = 0, 0, byte(attribute+1)<<1, 0
	binary.LittleEndian.PutUint64(b[11:], math.Float64bits(value))
}

// readValues decodes the values of a sample whose instant and flags have been read. A quiet
// sample leaves the stamps of values as they are. It returns the sample's own time, or zero.
func readValues(r *wire.Reader, at Instant, flags byte, cells []cell.Cell, stamp uint64) (date int64) {
	var dated cell.Flags
	if flags&sampleDated != 0 {
		date, dated = r.Int(), cell.Dated
	}
	if flags&sampleClears != 0 {
		readCleared(r, at, flags&sampleQuiet != 0, dated, cells, stamp)
	}
	if flags&sampleQuiet == 0 {
		r.Data = readNumbers(r.Data, cells, stamp, at.Time, dated)
	}
	for tag := r.Uint(); tag != 0; tag = r.Uint() {
		var quality cell.Flags
		if tag == forcedMark {
			quality, tag = cell.Forced, r.Uint()
		}
		if tag>>1-1 >= uint64(len(cells)) {
			r.Fail()
			return 0
		}
		c := &cells[tag>>1-1]
		cell.ReadValue(r, c)
		if flags&sampleQuiet != 0 {
			c.Time, c.Flags = r.Int(), c.Flags&(cell.Lost|cell.Dated)
		} else {
			c.Time, c.Stamp, c.Flags = at.Time, stamp, c.Flags&cell.Lost|dated
		}
		c.Flags |= quality | cell.Flags(tag&1)*cell.Stale
	}
	return date
}

// readNumbers is the short way of readValues, for as long as values are good floats and ints. It returns the rest.
func readNumbers(d []byte, cells []cell.Cell, stamp uint64, time int64, dated cell.Flags) []byte {
	for len(d) > 1 && d[0]&0x81 == 0 && uint(d[0]>>1)-1 < uint(len(cells)) {
		c := &cells[d[0]>>1-1]
		switch {
		case c.Kind == cell.Float && len(d) > 8:
			c.Float, d = math.Float64frombits(binary.LittleEndian.Uint64(d[1:])), d[9:]
		case c.Kind == cell.Int:
			u, size := binary.Uvarint(d[1:])
			if size <= 0 {
				return d
			}
			c.Int, d = int64(u>>1)^-int64(u&1), d[1+size:]
		default:
			return d
		}
		c.Stamp, c.Time, c.Flags = stamp, time, c.Flags&cell.Lost|dated
	}
	return d
}

func emptyCells(attributes []agents.Attribute) []cell.Cell {
	cells := make([]cell.Cell, len(attributes))
	for i, a := range attributes {
		cells[i] = cell.Cell{Kind: uint8(a.Type), Flags: cell.Missing}
	}
	return cells
}

// A Sample is what an agent wrote in one instant.
type Sample struct {
	At       Instant
	Readings []Reading
	// Cleared names the attributes that have lost their values.
	Cleared []string
	// quiet says that it only repeats the values as they were after that instant.
	quiet bool
	// Lost says that the agent has failed.
	Lost bool
}

// Quiet reports whether the sample only repeats values.
func (s *Sample) Quiet() bool { return s.quiet }

// DecodeSamples decodes the data of a chunk from an agent with the given attributes.
func DecodeSamples(data []byte, attributes []agents.Attribute) ([]Sample, error) {
	// A sample of one float takes about 20 bytes.
	samples, readings := make([]Sample, 0, len(data)/16/max(len(attributes), 1)+1), make([]Reading, 0, min(len(data)/16, 64))
	cells := emptyCells(attributes)
	for r := (&wire.Reader{Data: data}); len(r.Data) > 0; {
		at, flags := instant.Read(r), r.Byte()
		date := readValues(r, at, flags, cells, 0)
		if r.Err != nil {
			return samples, fmt.Errorf("read a sample: %w", r.Err)
		}
		first := len(readings)
		sample := Sample{At: at, quiet: flags&sampleQuiet != 0, Lost: flags&sampleLost != 0}
		for i := range cells {
			if c := &cells[i]; c.Flags&cell.Cleared != 0 {
				sample.Cleared, c.Flags = append(sample.Cleared, attributes[i].Name), cell.Missing
			} else if c.Flags&cell.Missing == 0 {
				reading := readingOf(attributes[i].Name, c)
				reading.Date, reading.Lost, *c = date, flags&sampleLost != 0, cell.Cell{Kind: c.Kind, Flags: cell.Missing}
				readings = append(readings, reading)
			}
		}
		if len(readings) > first {
			sample.Readings = slices.Clip(readings[first:])
		}
		samples = append(samples, sample)
	}
	return samples, nil
}

// Append adds the chunk's binary form to b.
func (c *Chunk) Append(b []byte) []byte {
	b = binary.AppendUvarint(instant.Append(instant.Append(b, c.First), c.Last), c.Seq)
	b = binary.AppendUvarint(binary.AppendUvarint(b, uint64(c.Count)), uint64(c.Layout))
	return wire.AppendBytes(b, c.Data)
}

// DecodeChunks reads what calls of [Chunk.Append] wrote. The chunks share memory with data.
func DecodeChunks(data []byte) ([]Chunk, error) {
	var chunks []Chunk
	r := &wire.Reader{Data: data}
	for len(r.Data) > 0 {
		c := Chunk{
			First: instant.Read(r), Last: instant.Read(r), Seq: r.Uint(),
			Count: r.Count(), Layout: uint32(r.Uint()), Data: r.Bytes(),
		}
		chunks = append(chunks, c)
		if c.Count > len(c.Data) { // no sample is empty
			r.Fail()
		}
	}
	if r.Err != nil {
		return nil, fmt.Errorf("read a chunk: %w", r.Err)
	}
	return chunks, nil
}
