package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"time"
)

var arimaOrders = []string{"1,0,0", "1,0,1", "0,1,1", "2,1,1"}

// statsmodelsScript prints its version, and then each order's CPU time and log-likelihood. Only the
// fit is timed. Its own likelihood starts a differenced model approximately, so the one printed is
// the exact likelihood of the differences, at the parameters that it found.
const statsmodelsScript = `import sys, time
import numpy, statsmodels
from statsmodels.tsa.arima.model import ARIMA

print(statsmodels.__version__)
y = numpy.loadtxt("series.csv", skiprows=1)
for order in sys.argv[1:]:
    p, d, q = map(int, order.split(","))
    trend = "n" if d else "c"
    began = time.process_time()
    fit = ARIMA(y, order=(p, d, q), trend=trend).fit()
    seconds = time.process_time() - began
    print(seconds, ARIMA(numpy.diff(y, d), order=(p, 0, q), trend=trend).loglike(fit.params))
`

// A drifter is a sensor that reads a slow swing about 80, through noise.
type drifter struct{ swing, trend float64 }

func (t *drifter) next(random *rand.Rand) float64 {
	t.trend = 0.87*t.trend + 0.2*random.NormFloat64()
	t.swing = 0.998*t.swing + t.trend + 0.5*random.NormFloat64()
	return 80 + t.swing + 0.6*random.NormFloat64()
}

func arima(b *bench) error {
	points, random := sized(b, 80_000, 2000), rand.New(rand.NewPCG(1, 2))
	var sensor drifter
	series := []byte("value\n")
	for range points {
		series = fmt.Appendf(series, "%.6f\n", sensor.next(random))
	}
	elements := []string{
		agent("log", "csv.read", time.Second, parameter("path", "series.csv")),
		agent("all", "window", 0, input("log", "value", "x"), parameter("size", strconv.Itoa(points)), parameter("mode", "tumbling")),
		agent("out", "csv.write", 0, `<input name="fit*" attribute="loglik"/>`, parameter("path", "out.csv"), parameter("time", "none")),
	}
	for i, order := range arimaOrders {
		elements = append(elements, agent(fmt.Sprint("fit", i), "arima", 0, input("all", "samples", "series"), parameter("orders", order)))
	}
	if err := cmp.Or(b.write("series.csv", string(series)), b.write("model.xml", model("arima", elements...))); err != nil {
		return err
	}
	cost, err := b.simulate("model.xml")
	if err != nil {
		return err
	}
	text, err := os.ReadFile(b.path("out.csv"))
	if err != nil {
		return err
	}
	var ours [4]float64
	_, results, _ := strings.Cut(string(text), "\n")
	if _, err := fmt.Sscanf(results, "%g,%g,%g,%g", &ours[0], &ours[1], &ours[2], &ours[3]); err != nil {
		return fmt.Errorf("the log-likelihoods are %q: %w", text, err)
	}
	cpu := row{
		measure: fmt.Sprintf("CPU time for four orders on %s points", grouped(points)),
		figure:  fmt.Sprintf("%.2f s", cost.cpu.Seconds()), target: "≤ 1/20 of statsmodels",
	}
	if _, err := b.output(b.python, "-c", "import statsmodels"); err != nil {
		b.report(cpu)
		b.note("There is no comparison, because " + b.python + " has no statsmodels; -python names another.")
		return nil
	}
	version, seconds, err := b.statsmodels(ours[:])
	if err != nil {
		return err
	}
	ratio := seconds / cost.cpu.Seconds()
	cpu.peer, cpu.met = fmt.Sprintf("statsmodels %s: %.1f s, %.0f times as much", version, seconds, ratio), met(ratio >= 20)
	b.report(cpu)
	b.note("Ours is the whole process, with its start and the reading of the file; statsmodels' is its fits alone, on one thread. " +
		"None of our log-likelihoods is lower than its.")
	return nil
}

// statsmodels returns its CPU time for the same fits. It is an error if any is more likely than ours.
func (b *bench) statsmodels(ours []float64) (version string, total float64, err error) {
	// Idle threads of the linear algebra library spin, which would count against it.
	args := []string{"OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1", b.python, "-c", statsmodelsScript}
	text, err := b.output("env", append(args, arimaOrders...)...)
	if err != nil {
		return "", 0, err
	}
	version, text, _ = strings.Cut(text, "\n")
	lines := strings.NewReader(text)
	for i, order := range arimaOrders {
		var seconds, theirs float64
		if _, err := fmt.Fscan(lines, &seconds, &theirs); err != nil {
			return "", 0, fmt.Errorf("statsmodels printed %q: %w", text, err)
		}
		if total += seconds; !(ours[i] >= theirs-0.01) {
			return "", 0, fmt.Errorf("the order %s has a log-likelihood of %v, but statsmodels reaches %v", order, ours[i], theirs)
		}
	}
	return version, total, nil
}
