package state

import (
	"bytes"
	"math"
	"math/big"
	"math/rand/v2"
	"net/netip"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"
)

type (
	celsius float64
	link    struct {
		value int
		next  *link
	}
	// These have the promoted methods of a self-coding type.
	stamped struct {
		time.Time
		count int
	}
	maybeStamped struct {
		*time.Time
		count int
	}
)

// everything is what testdata/format1 holds. No map has two entries, whose order would vary.
type everything struct {
	Flag    bool
	small   int8
	Large   uint64
	heat    celsius
	Wave    complex128
	Text    string
	Bytes   []byte
	Floats  []float64
	Grid    [2][]int32
	Latest  map[string]*link
	When    time.Time
	Nothing *int
}

var sample = everything{
	true, -128, math.MaxUint64, 21.5, 1 - 2i, "é\xff", []byte{0, 1}, []float64{math.Inf(-1), 0.1}, [2][]int32{{}, {7}},
	map[string]*link{"a": {1, &link{2, nil}}}, time.Unix(1e9, 5).UTC(), nil,
}

var only = []Field{{Name: "x", Index: []int{0}}}

func save[T any](value T) ([]byte, error) {
	return Append(nil, reflect.ValueOf(&struct{ x T }{value}).Elem(), only)
}

func restore[T any](data []byte) (value T, reset *Kept, err error) {
	var root struct{ x T }
	reset, err = Restore(reflect.ValueOf(&root).Elem(), only, data)
	return root.x, reset, err
}

// becomes checks what a saved value is restored as.
func becomes[From, To any](t *testing.T, value From, want To, wantReset bool) {
	t.Helper()
	data, err := save(value)
	if err != nil || Check(reflect.TypeFor[From]()) != nil {
		t.Fatalf("save %#v: %v", value, err)
	}
	got, reset, err := restore[To](data)
	if err != nil || !reflect.DeepEqual(got, want) || (reset != nil) != wantReset {
		t.Errorf("%#v came back as %#v, with %v reset and %v", value, got, reset, err)
	}
}

func survives[T any](t *testing.T, value T) {
	t.Helper()
	becomes(t, value, value, false)
}

func TestRoundTrips(t *testing.T) {
	survives(t, sample)
	survives(t, everything{})
	survives(t, everything{Bytes: []byte{}, Floats: []float64{}, Latest: map[string]*link{}, Nothing: new(0)})
	survives(t, int64(math.MinInt64))
	survives(t, []float32{math.MaxFloat32, float32(math.Inf(1))})
	survives(t, complex64(3i))
	survives(t, [3]byte{1, 2, 3})
	survives(t, []celsius{1, 2})
	survives(t, new(new(time.Minute)))
	survives(t, map[[2]int]struct{}{{1, 2}: {}, {3, 4}: {}})
	survives(t, map[netip.Addr][]string{netip.IPv6Loopback(): {"a", ""}, {}: nil})
	survives(t, new(big.Int).Lsh(big.NewInt(-3), 200))
	survives(t, *rand.NewPCG(1, 2))
	survives(t, stamped{sample.When, 3})
	survives(t, maybeStamped{&sample.When, 3})
	survives(t, maybeStamped{nil, 3})
}

func TestFloatsKeepEveryBit(t *testing.T) {
	for _, bits := range []uint64{1, 1 << 63, math.Float64bits(math.NaN()) + 6} {
		data, _ := save(math.Float64frombits(bits))
		if got, _, err := restore[float64](data); math.Float64bits(got) != bits {
			t.Errorf("%x came back as %v, %v", bits, got, err)
		}
	}
}

func TestChangedTypes(t *testing.T) {
	becomes(t, int8(-5), int64(-5), false)
	becomes(t, []uint{7}, []float64{7}, false)
	becomes(t, [2]int{1, 2}, []int{1, 2}, false)
	becomes(t, "a", []byte("a"), false)
	becomes(t, 0.1, float32(0.1), false)
	becomes(t, 0.1i, complex64(0.1i), false)
	becomes(t, math.Inf(-1), float32(math.Inf(-1)), false)
	becomes(t, struct{ gone, kept int }{1, 2}, struct{ kept, added int }{2, 0}, false)
	becomes(t, -7.0, int8(-7), false)
	becomes(t, float64(1<<63), uint64(1<<63), false)
	becomes(t, []float64{1, 2}, []int{1, 2}, false)
	becomes(t, []float64{0.5, 2}, [2]float32{0.5, 2}, false)
	becomes(t, []byte{1, 2}, [2]byte{1, 2}, false)
	becomes(t, 3, new(3.0), false)
	becomes(t, new(3.0), 3, false)
	becomes(t, sample.When, &sample.When, false)
	becomes(t, true, 1.0, false)
	becomes(t, 1, true, false)
	becomes(t, map[int]float64{1: 2}, map[float64]int{1: 2}, false)

	becomes(t, 2, false, true)
	becomes(t, 1e300i, complex64(0), true)
	becomes(t, map[float64]int{1: 1, 1 + 1e-12: 2}, map[float32]int(nil), true)
	becomes(t, float64(1<<63), int64(0), true)
	becomes(t, math.NaN(), 0, true)
	becomes(t, math.Inf(1), 0, true)
	becomes(t, []float64{1, 2.5}, []int(nil), true)
	becomes(t, 7, "", true)
	becomes(t, struct{ a int }{1}, struct{ b int }{}, true)
	becomes(t, 300, int8(0), true)
	becomes(t, -1, uint64(0), true)
	becomes(t, uint64(math.MaxUint64), int64(0), true)
	becomes(t, int64(1<<53+1), 0.0, true)
	becomes(t, 1e300, float32(0), true)
	becomes(t, 0.5, 0, true)
	becomes(t, "noon", time.Time{}, true)
	becomes(t, []int{1, 2, 3}, [2]int{}, true)
	becomes(t, struct{ a, b int }{1, 300}, struct{ a, b int8 }{}, true)
}

// runAs restores a field of type T, checks it, and saves it with another value.
func runAs[T comparable](t *testing.T, data []byte, want, next T) []byte {
	t.Helper()
	got, kept, err := restore[T](data)
	if err != nil || got != want {
		t.Fatalf("got %v, %v, want %v", got, err, want)
	}
	data, _ = save(next)
	return kept.Append(data)
}

func TestAValueThatDoesNotFitWaitsForItsType(t *testing.T) {
	data := runAs(t, nil, 0.0, 2.5)
	data = runAs(t, data, 0, 7)
	data = runAs(t, data, 7, 8)
	data = runAs(t, data, "", "a")
	data = runAs(t, data, 8, 9)
	data = runAs(t, data, 2.5, 3.5)
	data = runAs(t, data, 3.5, 4.5)
	runAs(t, data, "a", "b")
}

func TestKeptValuesAreBounded(t *testing.T) {
	var k Kept
	for i := range byte(10) {
		k = *keep(k.values, []savedValue{{"x", []byte{i}}})
	}
	if got := k.Append(nil); !bytes.Equal(got, []byte{0, 1, 2, 9}) {
		t.Errorf("it keeps %v", got)
	}
}

func TestFieldsAreMatchedByName(t *testing.T) {
	before, after := struct{ a, b int }{1, 2}, struct{ a, b int }{}
	data, _ := Append(nil, reflect.ValueOf(&before).Elem(), []Field{{"gone", []int{0}}, {"kept", []int{1}}})
	_, err := Restore(reflect.ValueOf(&after).Elem(), []Field{{"kept", []int{0}}, {"added", []int{1}}}, data)
	if err != nil || after.a != 2 || after.b != 0 {
		t.Errorf("got %v, %v", after, err)
	}
}

func TestCyclesAreRefused(t *testing.T) {
	type tree map[int]tree
	ring, knot := new(link), tree{}
	ring.next, knot[0], knot[1] = ring, knot, knot
	_, ofPointers := save(ring)
	_, ofMaps := save(knot)
	for _, err := range []error{ofPointers, ofMaps} {
		if err == nil || !strings.Contains(err.Error(), `"x": it holds a cycle`) {
			t.Errorf("got %v", err)
		}
	}
}

func TestCheckRefusesWhatCannotBeSaved(t *testing.T) {
	for _, typ := range []reflect.Type{
		reflect.TypeFor[error](), reflect.TypeFor[[]func()](), reflect.TypeFor[map[any]int](), reflect.TypeFor[*struct{ c chan int }](),
	} {
		if Check(typ) == nil {
			t.Errorf("%v passes", typ)
		}
	}
}

func stored(t testing.TB) []byte {
	data, err := os.ReadFile("testdata/format1")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestFormat1(t *testing.T) {
	data := stored(t)
	if got, _, err := restore[everything](data); err != nil || !reflect.DeepEqual(got, sample) {
		t.Errorf("got %+v, %v", got, err)
	}
	if written, _ := save(sample); !bytes.Equal(written, data) {
		t.Error("the format has changed, and needs a new version")
	}
	for size := 2; size < len(data); size++ {
		if _, _, err := restore[everything](data[:size]); err == nil {
			t.Errorf("the first %d bytes pass for the whole", size)
		}
	}
	data[0] = 2
	if _, _, err := restore[everything](data); err == nil || !strings.Contains(err.Error(), "version 2") {
		t.Errorf("a later format gives %v", err)
	}
}

func FuzzRestore(f *testing.F) {
	f.Add(stored(f))
	f.Fuzz(func(t *testing.T, data []byte) {
		var less struct{ x struct{ Flag bool } }
		if kept, err := RestoreAll(reflect.ValueOf(&less).Elem(), only, data, ""); err == nil {
			saved, _ := save(less.x)
			if _, err := RestoreAll(reflect.ValueOf(&less).Elem(), only, kept.Append(saved), ""); err != nil {
				t.Errorf("%+v does not come back: %v", less, err)
			}
		}
		value, _, err := restore[everything](data)
		if err != nil {
			return
		}
		// Some zone offsets can be read, but not written.
		value.When = value.When.UTC()
		if data, err = save(value); err != nil {
			t.Fatal(err)
		}
		if _, reset, err := restore[everything](data); err != nil || reset != nil {
			t.Errorf("%+v does not come back: %v, %v", value, reset, err)
		}
	})
}
