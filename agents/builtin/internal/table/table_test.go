package table

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/lines"
)

func TestFloatsAreExact(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		text := strconv.FormatFloat(random.NormFloat64()*math.Pow10(random.IntN(18)-6), 'f', random.IntN(18), 64)
		want, _ := strconv.ParseFloat(text, 64)
		for _, mark := range []string{".", ","} {
			if got, ok := parseFloat([]byte(strings.Replace(text, ".", mark, 1)), mark[0]); !ok || got != want {
				t.Fatalf("%s with %s: got %v, want %v", text, mark, got, want)
			}
		}
	}
}

func TestNotNumbers(t *testing.T) {
	for _, text := range []string{"-", ".", "1e", "e5", "0x10", "1_000", "1,23,4", "12 34", "1.2.3", "--1", "1e999", "12 kg", "(1"} {
		if isNumber([]byte(text)) {
			t.Errorf("%q counts as a number", text)
		}
	}
}

func TestSplitsWhatEncodingCSVWrites(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pieces := []string{"a", `"`, ",", "x\ny", "é", "1 2", ";"}
	want := make([][]string, 500)
	for i := range want {
		want[i] = make([]string, 3)
		for range 6 {
			want[i][random.IntN(3)] += pieces[random.IntN(len(pieces))]
		}
	}
	var text bytes.Buffer
	if err := csv.NewWriter(&text).WriteAll(want); err != nil {
		t.Fatal(err)
	}
	s := splitter{Dialect: Dialect{Separator: ','}, in: lines.NewReader(iotest.OneByteReader(&text), lines.Position{})}
	for _, row := range want {
		if err := s.next(); err != nil || s.malformed != nil || fmt.Sprintf("%q", s.cells) != fmt.Sprintf("%q", row) {
			t.Fatalf("got %q (%v, %v), want %q", s.cells, err, s.malformed, row)
		}
	}
}

// readFrom reads a file from a position on, and calls visit with each row.
func readFrom(t testing.TB, text []byte, l *Layout, at lines.Position, visit func(*Row)) {
	times, err := l.Dates.Reader()
	if err != nil {
		t.Fatal(err)
	}
	r := NewReader(lines.NewReader(bytes.NewReader(text[at.Offset:]), at), l, times, slices.Repeat([]Need{Needed}, len(l.Columns)))
	for row := (&Row{Values: make([]agents.Value, len(l.Columns))}); ; visit(row) {
		if err := r.Next(row); errors.Is(err, io.EOF) {
			return
		} else if err != nil {
			t.Fatal(err)
		}
	}
}

// FuzzRead checks that no file panics, that columns have distinct names, and that reading from a
// row's position gives the same rows as reading up to it.
func FuzzRead(f *testing.F) {
	f.Add([]byte("t,x\n2024-01-31 12:00:00,1.5\n2024-01-31 12:00:01,\"a\"\"\nb\"\n"), "t")
	f.Add([]byte("Title\r\n\r\nd;h;x\r\n;;°C\r\n31.01.24;12:00;1.234,5\r\n"), "d+h")
	f.Add([]byte("# t x\n2024-01-31 12:00 1\n2024-01-31 12:01 (2)\n"), "")
	f.Fuzz(func(t *testing.T, text []byte, timeColumn string) {
		l, err := Scan(lines.NewReader(bytes.NewReader(text), lines.Position{}), Options{Time: timeColumn})
		if err != nil {
			return
		}
		names := map[string]bool{"": true}
		for _, c := range l.Columns {
			if names[c.Name] {
				t.Fatalf("the name %q is empty or repeated", c.Name)
			}
			names[c.Name] = true
		}
		describe := func(at lines.Position) (rows []string, starts []lines.Position) {
			readFrom(t, text, l, at, func(row *Row) {
				description := fmt.Sprint(row.At, row.Faults)
				for _, v := range row.Values {
					if !row.Void && v.Type != agents.Unknown {
						description += " " + v.String()
					}
				}
				rows, starts = append(rows, description), append(starts, row.At)
			})
			return rows, starts
		}
		if all, starts := describe(l.Start); len(all) > 0 {
			if rest, _ := describe(starts[len(all)/2]); !slices.Equal(rest, all[len(all)/2:]) {
				t.Fatalf("resumed with %q, want the end of %q", rest, all)
			}
		}
	})
}

func BenchmarkRows(b *testing.B) {
	const rows = 500_000
	text := []byte("timestamp,value\n")
	for i := range rows {
		text = fmt.Appendf(text, "2013-12-%02d %02d:%02d:%02d,%.8f\n", 1+i/86400, i/3600%24, i/60%60, i%60, 70+math.Sin(float64(i)))
	}
	scan := func() *Layout {
		l, err := Scan(lines.NewReader(bytes.NewReader(text), lines.Position{}), Options{Time: "timestamp"})
		if err != nil {
			b.Fatal(err)
		}
		return l
	}
	l := scan()
	for name, pass := range map[string]func(){"scan": func() { scan() }, "read": func() { readFrom(b, text, l, l.Start, func(*Row) {}) }} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				pass()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/rows, "ns/row")
		})
	}
}
