package storage

import "encoding/binary"

// A key names a value in a database. It has the value's kind and number, and then the number of one of its parts.
type key []byte

type kind byte

const (
	attributesKind kind = 'a'
	checkpointKind kind = 'c'
	historyKind    kind = 'h'
)

// stemSize is the length of what the keys of all of a value's parts start with.
const stemSize = 1 + 4

func keyOf(kind kind, number uint32) key {
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(append(make(key, 0, stemSize+4), byte(kind)), number), 0)
}

// pageKey names the page of a ring that holds a position.
func pageKey(at uint64) key { return keyOf(historyKind, uint32(at/partSize%ringPages)) }

// part turns the key of a value's first part into that of another.
func (k key) part(i int) key {
	if i == 0 {
		return k
	}
	return binary.BigEndian.AppendUint32(k[:stemSize:stemSize], uint32(i))
}
