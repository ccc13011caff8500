package main

import (
	"cmp"
	"fmt"
	"time"
)

func pluginSteps(b *bench) error {
	path, err := b.plugin()
	if err != nil {
		return err
	}
	check := agent("check", "assert", 0, input(link(1), "value", "x"), parameter("that", "abs(x - (t * 1.0001 + 1)) < 1e-9"))
	if err := b.write("model.xml", model("plugin", pluginElement(path), chainOf(1, pluginStage, time.Millisecond, 0), check)); err != nil {
		return err
	}
	steps := sized[uint64](b, 4_000_000, 100_000)
	var rates []float64
	for range sized(b, 3, 1) {
		c, err := b.simulate("model.xml", "--for", fmt.Sprintf("%dms", steps), "--stats", statsFile)
		if err != nil {
			return err
		}
		t, err := b.stats()
		if err != nil {
			return err
		}
		if checked := t.agent("check").Steps; checked != steps {
			return fmt.Errorf("%d of the plugin's %d values arrived", checked, steps)
		}
		rates = append(rates, float64(steps)/c.wall.Seconds())
	}
	rate := median(rates)
	b.report(row{measure: "the plugin agent's steps a second, start included", figure: grouped(rate), target: "≥ 1,000,000", met: met(rate >= 1e6)})
	return nil
}

func pluginTicks(b *bench) error {
	path, err := b.plugin()
	if err != nil {
		return err
	}
	r, err := runCrowd(b, pluginStage, pluginElement(path))
	if err != nil {
		return err
	}
	b.report(append(r.slipRows(), r.coresRow())...)
	return nil
}

// pluginLoop has each side add one to the other's value, so the value counts the round trips.
func pluginLoop(b *bench) error {
	path, err := b.plugin()
	if err != nil {
		return err
	}
	r, err := runPaced(b, pluginElement(path),
		agent("here", "expr", fastPeriod, input("there", "value", "x"), parameter("value", "x + 1")),
		agent("there", pluginStage.class, fastPeriod, input("here", "value", "x"), parameter("gain", "1")),
		recorder("there", "out.csv", 0))
	if err != nil {
		return err
	}
	if err := cmp.Or(r.checkTicks("here", fastPeriod, r.length), r.checkTicks("there", fastPeriod, r.length)); err != nil {
		return err
	}
	got, want := r.samples[len(r.samples)-1].value, 2*float64(r.agent("there").Steps)
	if missed, late := r.slips(); got > want || got < want-2*float64(missed+late) {
		return fmt.Errorf("the loop counted to %v, want %v", got, want)
	}
	p50, p99 := r.latenessRows("here")
	b.report(append(r.slipRows(), p50, p99, r.coresRow())...)
	return nil
}
