package fit

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
)

// simulate draws n values from a model.
func simulate(m Model, n int, seed uint64) []float64 {
	const warmup = 500
	random := rand.New(rand.NewPCG(seed, 7))
	w, shocks := make([]float64, warmup+n), make([]float64, warmup+n)
	for t := maxLag; t < len(w); t++ {
		shocks[t] = random.NormFloat64() * math.Sqrt(m.Variance)
		w[t] = shocks[t]
		for i, c := range m.AR {
			w[t] += c * w[t-1-i]
		}
		for i, c := range m.MA {
			w[t] += c * shocks[t-1-i]
		}
	}
	w = w[warmup:]
	floats.AddConst(m.Mean, w)
	for range m.Order.D {
		floats.CumSum(w, w)
	}
	return w
}

func mustFit(t testing.TB, values []float64, o Order) *Model {
	t.Helper()
	series, err := NewSeries(values)
	if err != nil {
		t.Fatal(err)
	}
	m, err := series.Fit(o)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// long leaves a test out of short runs: the race detector slows arithmetic down, and has nothing to find in it.
func long(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("it only calculates, and takes long")
	}
}

func TestKnownParametersAreRecovered(t *testing.T) {
	long(t)
	for _, want := range []Model{
		{Order: Order{0, 0, 0}, Mean: -3, Variance: 1},
		{Order: Order{1, 0, 0}, AR: []float64{0.9}, Mean: 1e9, Variance: 4},
		{Order: Order{1, 0, 1}, AR: []float64{-0.6}, MA: []float64{-0.4}, Mean: 20, Variance: 0.25},
		{Order: Order{0, 1, 1}, MA: []float64{-0.7}, Variance: 1e-6},
		{Order: Order{2, 1, 1}, AR: []float64{1.2, -0.6}, MA: []float64{0.5}, Variance: 9},
		{Order: Order{3, 2, 0}, AR: []float64{0.3, -0.2, 0.4}, Variance: 1},
	} {
		got := mustFit(t, simulate(want, 5000, 1), want.Order)
		if !floats.EqualApprox(got.AR, want.AR, 0.04) || !floats.EqualApprox(got.MA, want.MA, 0.04) ||
			math.Abs(got.Variance/want.Variance-1) > 0.06 || math.Abs(got.Mean-want.Mean) > 0.4*math.Sqrt(want.Variance) {
			t.Errorf("%v: got AR %v, MA %v, mean %v and variance %v", want.Order, got.AR, got.MA, got.Mean, got.Variance)
		}
	}
}

// Short series of almost white noise have the most peaks.
func TestNoPointOfAGridIsMoreLikely(t *testing.T) {
	long(t)
	for seed := range uint64(12) {
		o := Order{1, int(seed % 2), 1}
		values := simulate(Model{AR: []float64{0.5}, MA: []float64{-0.4}, Variance: 1}, 50, seed)
		got, s := mustFit(t, values, o), surface{o, values}
		if o.D == 1 {
			s.w = floats.SubTo(make([]float64, len(values)-1), values[1:], values[:len(values)-1])
		}
		for ar := -3.0; ar < 3; ar += 0.15 {
			for ma := -math.Pi / 2; ma < 1.6; ma += math.Pi / 30 {
				if logLik := s.at([]float64{ar, ma}).logLik; logLik > got.LogLik+1e-3 {
					t.Fatalf("seed %d: the fit has %v, but (%v, %v) has %v", seed, got.LogLik, ar, ma, logLik)
				}
			}
		}
	}
}

func TestForecastsUndoTheDifferences(t *testing.T) {
	got := mustFit(t, []float64{3, 1, 4, 1, 5, 9, 11}, Order{0, 2, 0}).Forecast(3)
	if want := []float64{13, 15, 17}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestTheUnitChangesNothing(t *testing.T) {
	o, values := Order{1, 0, 1}, simulate(Model{AR: []float64{0.7}, MA: []float64{0.3}, Mean: 5, Variance: 1}, 100, 1)
	want := mustFit(t, values, o)
	if again := mustFit(t, values, o); !reflect.DeepEqual(again, want) {
		t.Errorf("the same series gave %v, and then %v", want, again)
	}
	for _, unit := range []float64{1e-300, 1e300} {
		got := mustFit(t, floats.ScaleTo(make([]float64, 100), unit, values), o)
		if math.Abs(got.LogLik+100*math.Log(unit)-want.LogLik) > 1e-4 || math.Abs(got.Forecast(1)[0]/unit-want.Forecast(1)[0]) > 1e-3 {
			t.Errorf("in units of %v: log-likelihood %v, forecast %v", unit, got.LogLik, got.Forecast(1))
		}
	}
}

func TestSeriesWithoutNoiseAreContinued(t *testing.T) {
	long(t)
	for name, c := range map[string]struct {
		Order
		at func(t float64) float64
	}{
		"line":        {Order{2, 0, 1}, func(t float64) float64 { return t / 10 }},
		"parabola":    {Order{2, 1, 1}, func(t float64) float64 { return t * t / 1000 }},
		"sine":        {Order{3, 0, 2}, math.Sin},
		"alternation": {Order{1, 0, 1}, func(t float64) float64 { return math.Mod(t, 2) }},
	} {
		values := make([]float64, 60)
		for i := range values {
			values[i] = c.at(float64(i))
		}
		if got, want := mustFit(t, values, c.Order).Forecast(1)[0], c.at(60); !(math.Abs(got-want) < 0.01) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestFitsMatchStatsmodels(t *testing.T) {
	dir := os.Getenv("TSDL_DATA")
	if dir == "" && os.Getenv("CI") != "true" {
		t.Skip("TSDL_DATA is not set")
	}
	var reference struct {
		Series []struct {
			Name   string
			Values []float64
			Fits   []struct {
				Order    [3]int
				Polished struct {
					LogLik, AIC float64
					Forecast    []float64
				}
			}
		}
	}
	text, err := os.ReadFile(filepath.Join(dir, "reference", "arima.json"))
	if err == nil {
		err = json.Unmarshal(text, &reference)
	}
	if err != nil || len(reference.Series) == 0 {
		t.Fatalf("no reference series (%v)", err)
	}
	for _, series := range reference.Series {
		for _, f := range series.Fits {
			got, want := mustFit(t, series.Values, Order{f.Order[0], f.Order[1], f.Order[2]}), f.Polished
			forecast := got.Forecast(len(want.Forecast))
			worst := floats.Norm(floats.DivTo(make([]float64, len(forecast)), floats.SubTo(forecast, forecast, want.Forecast), want.Forecast), math.Inf(1))
			report := t.Logf
			if !(math.Abs(got.LogLik-want.LogLik) <= 0.01 && math.Abs(got.AIC-want.AIC) <= 0.02 && worst <= 0.001) {
				report = t.Errorf
			}
			report("%s %v: off by %.1e in log-likelihood, %.1e in AIC and a share of %.1e in the forecast",
				series.Name, got.Order, got.LogLik-want.LogLik, got.AIC-want.AIC, worst)
		}
	}
}

func BenchmarkFit(b *testing.B) {
	series := simulate(Model{Order: Order{D: 1}, AR: []float64{0.5, 0.35}, MA: []float64{-0.78}, Variance: 1}, 80_000, 1)
	for name, values := range map[string][]float64{"200": series[:200], "80000": series} {
		for _, o := range []Order{{1, 0, 0}, {1, 0, 1}, {0, 1, 1}, {2, 1, 1}} {
			b.Run(name+"/"+o.String(), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					mustFit(b, values, o)
				}
			})
		}
	}
}
