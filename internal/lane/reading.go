package lane

import (
	"encoding/binary"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/cell"
	"github.com/tsdlplatform/tsdl-platform/internal/port"
	"github.com/tsdlplatform/tsdl-platform/internal/wire"
)

// A Reading is an attribute's value with its time and quality.
type Reading struct {
	Attribute string
	// Value is of type Unknown if the attribute has none.
	Value agents.Value
	// Time is when it was written. Date is its sample's own time, or zero.
	Time, Date int64
	// Stale is the quality that it was written with, and Lost says that its agent has failed since.
	Stale, Lost bool
	// Forced says that an operator's good value stands in for the agent's own.
	Forced bool
}

// forcedReading stands in place of a reading's Stale, which is then false.
const forcedReading = 2

// appendReadings adds the binary form of readings to b.
func appendReadings(b []byte, readings []Reading) []byte {
	const usualSize = 32
	b = binary.AppendUvarint(slices.Grow(b, usualSize*len(readings)), uint64(len(readings)))
	for i := range readings {
		b = appendReading(b, &readings[i])
	}
	return b
}

// encodeReadings is undone by [DecodeReadings].
func encodeReadings(readings []Reading) []byte {
	return appendDates(appendReadings(make([]byte, 0, 32), readings), readings)
}

// appendDates adds the own times of readings, if any has one. They come last, where earlier releases pass over them.
func appendDates(b []byte, readings []Reading) []byte {
	if !anyDated(readings) {
		return b
	}
	for i := range readings {
		b = binary.AppendVarint(b, readings[i].Date)
	}
	return b
}

func anyDated(readings []Reading) bool {
	for i := range readings {
		if readings[i].Date != 0 {
			return true
		}
	}
	return false
}

func readDates(r *wire.Reader, readings []Reading) {
	for i := 0; i < len(readings) && len(r.Data) > 0; i++ {
		readings[i].Date = r.Int()
	}
}

// DecodeReadings reads the binary form of readings, as a report holds it.
func DecodeReadings(data []byte) ([]Reading, error) {
	r := &wire.Reader{Data: data}
	readings := readReadings(r)
	readDates(r, readings)
	return readings, r.Err
}

func readReadings(r *wire.Reader) []Reading {
	var readings []Reading
	for n := r.Count(); n > 0 && r.Err == nil; n-- {
		readings = append(readings, readReading(r))
	}
	return readings
}

func appendReading(b []byte, reading *Reading) []byte {
	b = binary.AppendVarint(wire.AppendBytes(b, reading.Attribute), reading.Time)
	if reading.Forced && !reading.Stale {
		b = append(b, forcedReading)
	} else {
		b = wire.AppendBool(b, reading.Stale)
	}
	b = wire.AppendBool(b, reading.Lost)
	c := port.CellOf(&reading.Value)
	return cell.AppendValue(append(b, c.Kind), &c)
}

func readReading(r *wire.Reader) Reading {
	reading := Reading{Attribute: r.Text(), Time: r.Int()}
	quality := r.Byte()
	reading.Stale, reading.Forced, reading.Lost = quality == 1, quality == forcedReading, r.Bool()
	c := cell.Cell{Kind: r.Byte()}
	cell.ReadValue(r, &c)
	reading.Value = port.ValueOf(&c)
	return reading
}

// readingOf shares a vector's memory with c.
func readingOf(attribute string, c *cell.Cell) Reading {
	reading := Reading{Attribute: attribute, Time: c.Time, Stale: c.Flags&cell.Stale != 0, Lost: c.Flags&cell.Lost != 0}
	reading.Forced = c.Flags&cell.Forced != 0
	if c.Flags&cell.Missing == 0 {
		reading.Value = port.ValueOf(c)
	}
	return reading
}

// restore puts a reading back in a cell, unless the attribute has changed its type.
func (reading *Reading) restore(c *cell.Cell) {
	if saved := port.CellOf(&reading.Value); saved.Kind == c.Kind {
		saved.Time = reading.Time
		if reading.Stale {
			saved.Flags = cell.Stale
		} else if reading.Forced {
			saved.Flags = cell.Forced
		}
		c.Copy(&saved)
	}
	if reading.Lost {
		c.Flags |= cell.Lost
	}
}
