package main

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// A firstByte collects output, and notes when it began.
type firstByte struct {
	at   time.Time
	text strings.Builder
}

func (f *firstByte) Write(p []byte) (int, error) {
	if f.at.IsZero() {
		f.at = time.Now()
	}
	return f.text.Write(p)
}

func small(b *bench) error {
	const stages = 3
	if err := b.write("model.xml", model("small", chainOf(stages, exprStage, slowPeriod, 0), recorder(link(stages), "-", 0))); err != nil {
		return err
	}
	var waits, peaks []float64
	for range sized(b, 5, 1) {
		var out firstByte
		p, err := b.platform(&out, "run", "model.xml", "--for", "1s")
		if err != nil {
			return err
		}
		u, err := p.finish()
		if err != nil {
			return err
		}
		samples, err := parseSamples(out.text.String())
		if err != nil {
			return err
		}
		if err := checkChain(samples, stages, 0); err != nil {
			return err
		}
		waits, peaks = append(waits, out.at.Sub(p.began).Seconds()*1e3), append(peaks, u.peak)
	}
	steady, private, err := steadyMemory(b, "model.xml")
	if err != nil {
		return err
	}
	wait, peak := median(waits), median(peaks)
	b.report(
		row{measure: "from exec to the first byte of output", figure: fmt.Sprintf("%.0f ms", wait), target: "≤ 100 ms", met: met(wait <= 100)},
		row{measure: "peak memory", figure: mebibytes(peak), target: "≤ 30 MiB", met: met(peak <= 30*mib)},
		row{measure: "memory in the steady state", figure: mebibytes(steady), target: "≤ 30 MiB", met: met(steady <= 30*mib)},
		row{measure: "of that, not mapped from a file", figure: mebibytes(private)},
	)
	return nil
}

// steadyMemory measures a run once it has taken some checkpoints.
func steadyMemory(b *bench, model string) (resident, private float64, err error) {
	p, err := b.platform(nil, "run", model)
	if err != nil {
		return 0, 0, err
	}
	if err := b.sleep(sized(b, 10*time.Second, time.Second)); err != nil {
		return 0, 0, err
	}
	u, err := p.usage()
	if err != nil {
		return 0, 0, err
	}
	private, err = privateMemory(p.command.Process.Pid)
	return u.resident, private, errors.Join(err, p.stop())
}
