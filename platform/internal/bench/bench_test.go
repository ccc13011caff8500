package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestPercentile(t *testing.T) {
	for p, want := range map[float64]float64{0: 1, 50: 3, 80: 4, 99: 5} {
		if got := percentile([]float64{5, 1, 4, 2, 3}, p); got != want {
			t.Errorf("percentile %v = %v, want %v", p, got, want)
		}
	}
	if got := median(nil); !math.IsNaN(got) {
		t.Errorf("median of nothing = %v", got)
	}
}

func TestMarkdown(t *testing.T) {
	got := markdown([]result{{"w", []row{{"m", grouped(1234567.8), grouped(-123), "t", met(false)}}, []string{"A note."}}})
	if want := "|\n| w | m | 1,234,568 | -123 | t | **no** |\n\n- w: A note.\n"; !strings.HasSuffix(got, want) {
		t.Errorf("got %q, want it to end in %q", got, want)
	}
}

func TestParseHistogram(t *testing.T) {
	got, err := parseHistogram("# Histogram\n000007 000000\n000010 000002\n# Total: 000000002\n# Histogram Overflows: 00001\n\n")
	if want := []float64{10, 10, histogramLimit}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func TestSearch(t *testing.T) {
	for _, stride := range []float64{2, 1.125} {
		for capacity, want := range map[float64]float64{0: 0, 13_000: 13_000, 57_000: 57_000, 1e6: highestRate} {
			got, err := search(20_000, stride, func(rate float64) (bool, error) { return rate <= capacity, nil })
			if err != nil || got > want || 1.07*got < want {
				t.Errorf("capacity %v in strides of %v: found %v, %v; want up to 7%% below %v", capacity, stride, got, err, want)
			}
		}
	}
}

func TestChecksTellRightFromWrong(t *testing.T) {
	outputs := func(payloads ...string) (err error) {
		l := ledger{times: []int64{7, 8}}
		for _, p := range payloads {
			err = l.enter([]byte(p), 9)
		}
		return err
	}
	means := func(mean float64, rows int) error {
		return checkMeans(strings.NewReader(fmt.Sprintf("time,mean\n2013-12-02T21:15:00Z,%v\n", mean)), rows)
	}
	watch := func(value string) error {
		var w watchStream
		fmt.Fprint(&w, `{"agent":"a1","attributes":`)
		fmt.Fprintf(&w, `{"value":{"value":%s}}}`+"\n", value)
		return w.err
	}
	lines := func(take func(map[string]float64) error, lines ...string) (err error) {
		fields := map[string]float64{}
		for _, line := range lines {
			parseFields(line, fields)
			err = take(fields)
		}
		return err
	}
	points := func(list ...string) error { return lines(new(pointCount).take, list...) }
	changes := func(list ...string) error { return lines((&changeCount{latest: []float64{0}}).take, list...) }
	const point, change = "m id=0,t=7,temp=50.25 9", `m,id=x v1=2,Quality="Good (0x0)" 9`
	const hot, tick = `{"id":0,"t":7,"temp":122.45}`, 10 * time.Millisecond
	const mixed = "time,mean,high\n0,0,false\n9,0.25,true\n"
	old := []sample{{0.02, chained(0.01, 5)}}
	for name, c := range map[string]struct{ right, wrong error }{
		"scaling":      {outputs(hot), outputs(`{"id":0,"t":7,"temp":50.25}`)},
		"filter":       {outputs(hot), outputs(`{"id":1,"t":8,"temp":121.1}`)},
		"duplicate":    {outputs(hot), outputs(hot, hot)},
		"point":        {points(point), points("m id=0,t=7,temp=50 9")},
		"point twice":  {points(point), points(point, point)},
		"change twice": {changes(change, "m plc.v1=3 9"), changes(change, change)},
		"mean":         {means(60, 1), means(60.001, 1)},
		"missing row":  {means(60, 1), means(60, 2)},
		"watch":        {watch("1000000.02"), watch("0.02")},
		"old value":    {checkChain(old, 5, tick), checkChain(old, 5, 0)},
		"mixed mean":   {checkResults(mixed, []float64{0.25, 1}), checkResults(mixed, []float64{0.250001, 1})},
		"mixed alarm":  {checkResults(mixed, []float64{0.25, 1}), checkResults(mixed, []float64{0.25, 0})},
		"lost stage":   {checkChain(old, 5, tick), checkChain(old, 6, tick)},
	} {
		if c.right != nil || c.wrong == nil {
			t.Errorf("%s: the right output gave %v, and the wrong one %v", name, c.right, c.wrong)
		}
	}
}
