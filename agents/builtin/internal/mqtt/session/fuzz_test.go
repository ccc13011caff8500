package session

import (
	"reflect"
	"testing"
)

func FuzzUnpack(f *testing.F) {
	f.Add([]byte("\x03\x00a/b1.5"))
	f.Fuzz(func(t *testing.T, data []byte) {
		var m, again Message
		if m.Unpack(data) && (!again.Unpack(m.pack()) || !reflect.DeepEqual(again, m)) {
			t.Errorf("%+v came back as %+v", m, again)
		}
	})
}
