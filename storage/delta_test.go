package storage

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/internal/wire"
)

// edit returns a copy of data in which a few ranges are replaced, inserted, removed or repeated.
func edit(random *rand.Rand, data []byte) []byte {
	data = append([]byte{}, data...)
	for range 1 + random.IntN(3) {
		from := random.IntN(len(data) + 1)
		to := min(from+random.IntN(100), len(data))
		other := noise(random.IntN(200))
		if random.IntN(4) == 0 {
			other = slices.Clone(data[from/2 : from])
		}
		data = slices.Replace(data, from, to, other...)
	}
	return data
}

// deltaSize also checks that the delta gives the value back.
func deltaSize(t *testing.T, base, value []byte) int {
	t.Helper()
	delta := appendDelta(nil, base, value)
	r := wire.Reader{Data: delta}
	if got := readDelta(&r, nil, base); r.Err != nil || len(r.Data) > 0 || !bytes.Equal(got, value) {
		t.Fatalf("a value of %d bytes, on a base of %d, came back with %d", len(value), len(base), len(got))
	}
	return len(delta)
}

func TestADeltaGivesItsValueBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		base := noise(random.IntN(1 << random.IntN(18)))
		if random.IntN(3) == 0 {
			clear(base[len(base)/3:])
		}
		deltaSize(t, base, edit(random, base))
	}
}

func TestTheDeltaOfASlidingWindowIsSmallForAnySignal(t *testing.T) {
	const samples = 50_000
	random := rand.New(rand.NewPCG(3, 4))
	level := 0.0
	for name, signal := range map[string]func(int) float64{
		"noise":    func(int) float64 { return random.Float64() },
		"constant": func(int) float64 { return 1 },
		"sawtooth": func(i int) float64 { return float64(i % 60) },
		"coin":     func(int) float64 { return float64(random.IntN(2)) },
		"switch": func(int) float64 {
			if random.IntN(100) == 0 {
				level = 1 - level
			}
			return level
		},
	} {
		w := newWindow(samples+5, signal)
		for i := range 5 {
			if size := deltaSize(t, w.record(i, samples), w.record(i+1, samples)); size > 2000 {
				t.Errorf("%s: one sample more takes %d bytes", name, size)
			}
		}
	}
}

func FuzzDelta(f *testing.F) {
	f.Add(noise(100), append(noise(7), noise(100)[20:]...))
	f.Fuzz(func(t *testing.T, base, value []byte) { deltaSize(t, base, value) })
}
