package storage

import (
	"encoding/binary"
	"fmt"
)

// A key names a value. It starts with the value's kind, and ends in the number of one of its parts.
type key []byte

type kind byte

const (
	attributesKind kind = 'a'
	checkpointKind kind = 'c'
	pageKind       kind = 'h'
)

const (
	partDigits = 4
	// maxName keeps keys well within Badger's limit.
	maxName = 16 << 10
)

// checkNames refuses, before anything is written, what Badger would refuse halfway.
func checkNames(run string, entries []Entry) error {
	longest := run
	for _, e := range entries {
		if len(e.Name) > len(longest) {
			longest = e.Name
		}
	}
	if len(longest) > maxName {
		return fmt.Errorf("the name that starts with %.40q is longer than %d bytes", longest, maxName)
	}
	return nil
}

func keyOf(kind kind, run, name string) key {
	k := make(key, 0, 1+binary.MaxVarintLen16+len(run)+len(name)+partDigits)
	k = binary.AppendUvarint(append(k, byte(kind)), uint64(len(run)))
	return binary.BigEndian.AppendUint32(append(append(k, run...), name...), 0)
}

// pageKey names the page of a ring that holds a position.
func pageKey(at uint64) key {
	k := binary.BigEndian.AppendUint32(key{byte(pageKind)}, uint32(at/partSize%ringPages))
	return binary.BigEndian.AppendUint32(k, 0)
}

func runPrefix(kind kind, run string) []byte { return keyOf(kind, run, "").stem() }

// names undoes keyOf.
func (k key) names() (run, name string) {
	size, n := binary.Uvarint(k[1:])
	rest := k.stem()[1+n:]
	return string(rest[:size]), string(rest[size:])
}

// stem is what the keys of all of a value's parts start with. It has no room to append to.
func (k key) stem() []byte {
	n := len(k) - partDigits
	return k[:n:n]
}

func (k key) first() bool { return binary.BigEndian.Uint32(k[len(k)-partDigits:]) == 0 }

// part turns the key of a value's first part into that of another.
func (k key) part(i int) key {
	if i == 0 {
		return k
	}
	return binary.BigEndian.AppendUint32(k.stem(), uint32(i))
}
