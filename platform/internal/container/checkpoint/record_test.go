package checkpoint

import (
	"bytes"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/internal/lane"
)

func keptRecord(t testing.TB, version int) []byte {
	data, err := os.ReadFile(fmt.Sprintf("testdata/record-%d.bin", version))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestEveryRecordFormatKeepsDecoding(t *testing.T) {
	at := lane.Instant{Time: 9007199254740993, Index: 1}
	want := &Record{
		stamp: stamp{Epoch: 3, Serial: 4}, since: -5,
		Snapshot: &lane.Snapshot{Class: "ewma", State: []byte("state"), Position: lane.Position{At: at, Seq: 6}},
		Chunks:   []lane.Chunk{{First: at, Last: at, Seq: 6, Count: 1, Layout: 7, Data: []byte("sample")}},
	}
	for version, time := range map[int]int64{1: 0, 2: 8, 3: 8} {
		want.stamp.Time, want.born = time, map[int]uint64{3: 2}[version]
		stored := keptRecord(t, version)
		for _, data := range [][]byte{stored, encodeRecord(want, want.Snapshot.Append(nil))} {
			got, err := decodeRecord(data)
			if err != nil {
				t.Fatal(err)
			}
			if got.stamp != want.stamp || got.since != want.since || got.born != want.born || string(got.Snapshot.State) != "state" ||
				got.Snapshot.Position != want.Snapshot.Position || !reflect.DeepEqual(got.Chunks, want.Chunks) {
				t.Errorf("version %d gives %+v with %+v", version, got, got.Snapshot)
			}
		}
		for size := range stored {
			if got, err := decodeRecord(stored[:size]); err == nil && len(got.Chunks) > 0 {
				t.Errorf("the first %d bytes of version %d give %+v", size, version, got)
			}
		}
	}
	if _, err := decodeRecord([]byte{200}); err == nil || !strings.Contains(err.Error(), "version 200") {
		t.Errorf("a later format gives %v", err)
	}
}

func FuzzDecodeRecord(f *testing.F) {
	f.Add(keptRecord(f, 1))
	f.Add(keptRecord(f, 2))
	f.Add(keptRecord(f, 3))
	f.Fuzz(func(t *testing.T, data []byte) {
		rec, err := decodeRecord(data)
		if err != nil {
			return
		}
		encoded := encodeRecord(rec, rec.Snapshot.Append(nil))
		again, err := decodeRecord(encoded)
		if err != nil || !bytes.Equal(encodeRecord(again, again.Snapshot.Append(nil)), encoded) || stampOf(encoded) != stampOf(data) {
			t.Errorf("%+v came back as %+v, %v", rec, again, err)
		}
	})
}
