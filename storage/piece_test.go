package storage

import (
	"reflect"
	"testing"
)

func TestPiecesGoWithTheirEntry(t *testing.T) {
	s, want := open(t), Bundle{Entry{"a", []byte("head")}, []Piece{NewPiece([]byte("keys"))}}
	for name, remove := range map[string]func() error{
		"replaced":  func() error { return s.PutCheckpoint("r", []Entry{want.Entry}) },
		"deleted":   func() error { return s.PutCheckpoint("r", []Entry{{Name: "a"}}) },
		"forgotten": func() error { return s.Forget("r") },
	} {
		must(t, s.PutBundles("r", []Bundle{want}))
		if got, err := s.Bundle("r", "a"); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %v, %v", got, err)
		}
		must(t, remove())
		if held := s.checkpoints.slots["r"]["a"]; held != nil && len(held.pieces) > 0 {
			t.Errorf("the pieces of an entry that was %s are still held", name)
		}
	}
}
