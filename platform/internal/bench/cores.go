package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

const chains, chainLength = 8, 125

// twoCores runs chains that have nothing to do with each other, confined to one core and to two.
func twoCores(b *bench) error {
	cores, err := allowedCores()
	if err != nil {
		return err
	}
	if len(cores) < 2 {
		b.note("It was left out, because it needs two cores.")
		return nil
	}
	length := sized(b, 800*time.Second, 10*time.Second)
	var elements []string
	for i := range chains {
		// Each chain gets names of its own.
		rename := strings.NewReplacer(`name="a`, fmt.Sprintf(`name="c%da`, i), `name="out`, fmt.Sprintf(`name="out%d`, i))
		text := chainOf(chainLength, exprStage, time.Millisecond, 0) + recorder(link(chainLength), chainFile(i), length)
		elements = append(elements, rename.Replace(text))
	}
	if err := b.write("chains.xml", model("chains", elements...)); err != nil {
		return err
	}
	var seconds [2][]float64
	for i := range sized(b, 10, 2) {
		took, err := runChains(b, cores[:1+i%2], length)
		if err != nil {
			return err
		}
		seconds[i%2] = append(seconds[i%2], took.Seconds())
	}
	one, two := median(seconds[0]), median(seconds[1])
	b.report(row{
		measure: fmt.Sprintf("%d chains of %d agents on two cores, start included", chains, chainLength),
		figure:  fmt.Sprintf("%.2f s, %.2f times as fast", two, one/two), peer: fmt.Sprintf("one core %.2f s", one),
		target: "≥ 1.8 times", met: met(one/two >= 1.8),
	})
	return nil
}

func chainFile(i int) string { return "out" + strconv.Itoa(i) + ".csv" }

func runChains(b *bench, cores []int, length time.Duration) (time.Duration, error) {
	p, err := b.confine(cores, "run", "chains.xml", "--virtual", "--for", (length + time.Millisecond).String())
	if err != nil {
		return 0, err
	}
	if err := p.wait(); err != nil {
		return 0, err
	}
	for i := range chains {
		if err := b.checkChainEnd(chainFile(i), chainLength, length); err != nil {
			return 0, err
		}
	}
	return p.wall, nil
}

// confine starts the measured binary on the given cores alone.
func (b *bench) confine(cores []int, args ...string) (*process, error) {
	list := make([]string, len(cores))
	for i, core := range cores {
		list[i] = strconv.Itoa(core)
	}
	return b.start(nil, "taskset", append([]string{"--cpu-list", strings.Join(list, ","), b.binary}, args...)...)
}
